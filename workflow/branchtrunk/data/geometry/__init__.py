"""Cells, the globe, and the sizes that points stand for."""
