"""Scaling, and distances between mixed rows with gaps."""
