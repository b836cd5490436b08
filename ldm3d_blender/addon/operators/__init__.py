"""The operators, bpy.ops.ldm3d.*. Each only gathers its settings and calls the API."""
