"""Writes fields as files for other programs: VTK files for ParaView, and CSV tables."""
