"""Surveyors' tables, gama-local XML and digital levels' files, as networks."""
