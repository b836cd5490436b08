"""Checking an export against Blender's own render, in a second Blender."""
