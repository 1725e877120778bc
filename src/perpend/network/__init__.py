"""The mathematics of `adjust`."""
