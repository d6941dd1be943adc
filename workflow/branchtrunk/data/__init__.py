"""The dataset model and its readers."""
