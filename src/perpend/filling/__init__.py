"""The mathematics of `fill`."""
