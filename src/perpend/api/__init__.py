"""The public verbs and results: labels, input conversion and display."""
