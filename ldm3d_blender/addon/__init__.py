"""The interface in Blender: properties, preferences, operators and panels."""
