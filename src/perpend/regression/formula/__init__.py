"""Formulas: their syntax, their terms, and the columns that they make of any block of rows."""
