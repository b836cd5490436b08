"""A world's corrections as Blender data: its guide objects, and its corrected regions."""
