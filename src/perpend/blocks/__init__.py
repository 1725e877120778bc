"""Tables that are read a part at a time: from large files, or from Dask."""
