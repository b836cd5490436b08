"""Capturing the artist's scene: a copy of it is rendered in another Blender, and the worlds come back."""
