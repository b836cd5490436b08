"""The UV map through which a mask is painted."""

from typing import Any

import numpy as np
from bpy.types import Mesh

from ...panorama.sphere import direction_uv
from ..blender import attributes
from ..world import mesh_object


def add(mesh: Mesh) -> None:
    """Make active a UV map that lays the panorama over every face. The fill's own UVs address another
    picture, so strokes on the fill that shows beside outlines would land elsewhere in a mask.
    """
    remove(mesh)
    points = mesh_object.transformed(mesh_object.positions(mesh), mesh_object.frame_of(mesh).inverted_safe())
    offsets = (points - (0, 0, mesh_object.eye_height(mesh))) @ np.array(mesh_object.tilt(mesh))
    uv = direction_uv(offsets)[mesh_object.corners(mesh)]
    sizes: Any = np.empty(len(mesh.polygons), np.int32)
    mesh.polygons.foreach_get("loop_total", sizes)
    # A face that touches the seam keeps all its corners on the side of its middle.
    starts, angles = np.cumsum(sizes) - sizes, 2 * np.pi * uv[:, 0]
    middles = (
        np.arctan2(*(np.add.reduceat(part(angles), starts) for part in (np.sin, np.cos))) / (2 * np.pi) % 1
    )
    uv[:, 0] += np.rint(np.repeat(middles, sizes) - uv[:, 0])
    mesh.uv_layers.active = mesh.uv_layers.new(name=mesh_object.PAINT_MAP, do_init=False)
    attributes.write(mesh, mesh_object.PAINT_MAP, "vector", uv)


def remove(mesh: Mesh) -> None:
    if layer := mesh.uv_layers.get(mesh_object.PAINT_MAP):
        mesh.uv_layers.remove(layer)
        mesh.uv_layers.active_index = 0
