"""The mathematics of `embed`."""
