"""The mathematics of `fit`."""
