"""A summary and its pictures as HTML: a whole page, or a compact block for a notebook."""
