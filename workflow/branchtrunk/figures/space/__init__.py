"""Pictures of a field in three dimensions: a shaded surface, or slices."""
