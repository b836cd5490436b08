"""Worlds as Blender data: objects, materials, lighting and export. bpy, but no interface."""
