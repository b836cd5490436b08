"""The GLB format, apart from Blender."""
