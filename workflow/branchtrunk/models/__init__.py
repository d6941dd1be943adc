"""Models, one folder each, on the shared parts beside them."""
