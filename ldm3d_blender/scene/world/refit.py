"""Giving new depth to a sphere that the artist has edited."""

from typing import Any

import numpy as np
from bpy.types import Mesh
from numpy.typing import NDArray

from ...imaging.arrays import Floats
from ...panorama.mesh.world_mesh import WorldMesh
from ..blender import attributes
from . import mesh_object


def refit(mesh: Mesh, sphere: WorldMesh) -> None:
    """Move an edited sphere onto the distances of the plain `sphere`; each edit stays in proportion."""
    if mesh_object.REST not in mesh.attributes or not mesh.uv_layers or not mesh.polygons:
        return
    corners = mesh_object.corners(mesh)
    uv = np.zeros((len(mesh.vertices), 2), np.float32)
    # The artist may have renamed the map.
    uv[corners] = attributes.read(mesh, mesh.uv_layers[0].name, "vector", 2)
    rest = attributes.read(mesh, mesh_object.REST, "value", 1)[:, 0]
    # Vertices that the artist added from nothing have no distance, and stay where they are.
    ours = (rest > 0) & (np.bincount(corners, minlength=len(rest)) > 0)
    distances = np.where(ours, _grid_distances(sphere, uv), 0)
    stretch = mesh_object.pulled_in(distances, sphere.far) / np.where(ours, rest, 1)
    turn = sphere.tilt @ np.array(mesh_object.tilt(mesh)).T
    old_eye, new_eye = (0, 0, mesh_object.eye_height(mesh)), (0, 0, sphere.eye_height)
    applied = mesh_object.frame_of(mesh)
    undo = applied.inverted_safe()

    def moved(points: Floats) -> NDArray[Any]:
        fitted = (mesh_object.transformed(points, undo) - old_eye) @ turn.T * stretch[:, None] + new_eye
        return np.where(ours[:, None], mesh_object.transformed(fitted, applied), points)

    points = moved(mesh_object.positions(mesh))
    attributes.write(mesh, "position", "vector", points)
    keys: Any = mesh.shape_keys.key_blocks if mesh.shape_keys else ()
    for key in keys:
        shape = np.empty((len(rest), 3), np.float32)
        key.data.foreach_get("co", shape.ravel())
        key.data.foreach_set("co", moved(shape).astype(np.float32).ravel())
    offsets = mesh_object.transformed(points, undo) - new_eye
    directions = offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(1e-6)
    mesh_object.write_depth(mesh, directions, distances, sphere, applied)
    mesh.update()


def _grid_distances(sphere: WorldMesh, uv: Floats) -> NDArray[Any]:
    """The distance of the vertex of `sphere` nearest to each texture coordinate."""
    quads = np.repeat(sphere.face_sizes == 4, sphere.face_sizes)
    # The triangles at the poles have their tips between the columns.
    columns = np.unique(sphere.uv[quads, 0] if quads.any() else sphere.uv[:, 0])
    rows = np.unique(sphere.uv[:, 1])

    def cell(points: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
        row = np.searchsorted((rows[1:] + rows[:-1]) / 2, points[:, 1])
        return row, np.searchsorted((columns[1:] + columns[:-1]) / 2, points[:, 0])

    grid = np.zeros((len(rows), len(columns)), np.float32)
    grid[cell(sphere.uv)] = sphere.distances[sphere.corners]
    return np.asarray(np.where(grid > 0, grid, grid.max(axis=1, keepdims=True))[cell(uv)])
