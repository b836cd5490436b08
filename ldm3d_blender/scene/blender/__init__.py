"""Typed access to Blender's data, with no knowledge of worlds."""
