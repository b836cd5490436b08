"""Lighting the artist's objects from a panorama. See docs/lighting.md."""
