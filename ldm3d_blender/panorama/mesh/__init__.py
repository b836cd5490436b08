"""Meshes of a shape: the UV sphere and the layered mesh."""
