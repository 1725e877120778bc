"""Results to text, JSON, tables, pages and pictures."""
