"""The shape of a world that stores none, as in format 1, recovered from what its mesh holds."""

import numpy as np
from bpy.types import Mesh, Object

from ...imaging.arrays import Doubles, Floats, Ints
from ...panorama.mesh.rasterise import rasterise
from ...panorama.shape.distances import SKY_DISTANCE, Shape, sky_mask
from ...panorama.shape.stored import StoredShape, on_grid
from ...panorama.sphere import pixel_indices
from ..blender import attributes
from ..blender.triangles import triangle_corners
from . import mesh_object
from .state import state

_LEAST_ROWS, _MOST_ROWS = 64, 1024
# A sphere's triangle whose corners differ by this factor in distance spans a depth edge.
_EDGE_RATIO = 1.15


def shape_from_mesh(world: Object, depth: Floats) -> StoredShape | None:
    """The distances that the mesh was built with, whatever the artist has moved since.

    Where they have cut it away, the shape is left unsolved. None if the mesh is wholly their own.
    """
    with mesh_object.readable(world) as mesh:
        triangles = _built_triangles(mesh)
        eye_height, tilt = mesh_object.eye_height(mesh), np.array(mesh_object.tilt(mesh), np.float32)
        is_sphere = mesh_object.settings_of(mesh).mesh == "sphere"
    if not len(triangles):
        return None
    triangles = triangles @ tilt
    basis = on_grid(depth, min(max(len(depth), _LEAST_ROWS), _MOST_ROWS))
    disparity, seen = rasterise(triangles, len(basis))
    if is_sphere:
        _restore_edges(disparity, seen, triangles, basis)
    distance = 1 / disparity.clip(1e-9)
    distance = np.where(sky_mask(distance), SKY_DISTANCE, distance) * (seen >= 0)
    return StoredShape(Shape(distance.astype(np.float32), eye_height, tilt, state(world)["far"]), basis)


def _built_triangles(mesh: Mesh) -> Doubles:
    """(count, corner, xyz) from the eye. Vertices that the artist added have no distance."""
    directions = attributes.read(mesh, mesh_object.DIRECTION, "vector", 3).astype(np.float64)
    distances = attributes.read(mesh, mesh_object.DISTANCE, "value", 1)
    if not len(directions) or len(directions) != len(distances):
        return np.empty((0, 3, 3))
    corners = triangle_corners(mesh)
    return np.asarray((directions * distances)[corners[(distances[corners, 0] > 0).all(axis=1)]])


def _restore_edges(disparity: Floats, seen: Ints, triangles: Doubles, depth: Floats) -> None:
    """Joint upsampling, in place: a sphere ramps over an edge that the depth map still places exactly."""
    corners = 1 / np.linalg.norm(triangles, axis=2)
    at = np.nonzero((corners.max(axis=1) > _EDGE_RATIO * corners.min(axis=1))[seen] & (seen >= 0))
    face = seen[at]
    ends = corners[face].argmin(axis=1), corners[face].argmax(axis=1)
    far, near = depth[
        pixel_indices(np.array([triangles[face, end] for end in ends], np.float32), depth.shape)
    ]
    share = ((depth[at] - far) / np.where(near == far, 1, near - far)).clip(0, 1)
    guided = (1 - share) * corners[face, ends[0]] + share * corners[face, ends[1]]
    disparity[at] = np.where(near == far, disparity[at], guided)
