"""Panoramas as arrays: reading, storing, depth in metres, and meshes. Needs numpy and Pillow only."""
