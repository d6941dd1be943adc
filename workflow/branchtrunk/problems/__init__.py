"""Built-in problems, one file for each equation."""
