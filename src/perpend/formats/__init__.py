"""Files to tables and networks."""
