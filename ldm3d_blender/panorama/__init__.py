"""Panoramas as arrays: reading, storing, solving their shape, and meshing it."""
