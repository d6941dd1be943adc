"""The parts of the readers of mesh files."""
