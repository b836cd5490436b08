"""Exporting a scene in tests, with given meshes."""

from ldm3d_blender.scene.export.writer import export

__all__ = ["export"]
