"""Finds a file and opens it as a Dataset, with one of the readers."""
