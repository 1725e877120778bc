"""Minimisers that keep their path."""
