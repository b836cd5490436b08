"""The plain world: a UV sphere whose vertices sit at the panorama's distances."""

import math

import numpy as np

from ...imaging.arrays import PANORAMA
from ...imaging.resample import sample_keeping_steps
from ..shape.distances import Shape
from ..sphere import uv_direction
from .world_mesh import WorldMesh

# Pixels whose distances differ by this share lie on different surfaces; no vertex floats between.
EDGE_STEP = 0.13


def uv_sphere(distances: Shape, triangles: int) -> WorldMesh:
    """Inward quads with a fan at each pole, twice as many segments as rings, within `triangles`."""
    rings = max(2, (1 + math.isqrt(1 + triangles)) // 2)
    segments = 2 * rings
    u, v = np.meshgrid(np.linspace(0, 1, segments + 1), np.linspace(1, 0, rings + 1))
    grid_uv = np.stack([u, v], axis=-1).astype(np.float32)
    ring_uv = grid_uv[1:-1, :-1].reshape(-1, 2)
    directions = np.vstack([[0, 0, 1], uv_direction(ring_uv), [0, 0, -1]]) @ distances.tilt.T
    top, bottom = np.median(distances.distance[[0, -1]], axis=1)
    height, width = distances.distance.shape
    x, y = ring_uv[:, 0] * width, (1 - ring_uv[:, 1]) * height
    disparity = sample_keeping_steps(np.reciprocal(distances.distance), x, y, PANORAMA, EDGE_STEP)
    lengths = np.hstack([top, 1 / disparity, bottom])

    # The last column repeats the first, and each pole's row is one vertex.
    vertex = 1 + np.arange(-1, rings)[:, None] * segments + np.arange(segments + 1) % segments
    vertex = vertex.clip(0, len(directions) - 1)
    corners, uv = _quads(vertex), _quads(grid_uv)
    uv[0, :, 2, 0] = uv[-1, :, 0, 0] = (np.arange(segments) + 0.5) / segments
    is_corner = np.ones(corners.shape, bool)
    is_corner[0, :, 3] = is_corner[-1, :, 1] = False
    face_sizes = is_corner.sum(axis=-1, dtype=np.int32).ravel()
    return WorldMesh(
        directions=directions.astype(np.float32),
        distances=lengths.astype(np.float32),
        face_sizes=face_sizes,
        corners=corners[is_corner].astype(np.int32),
        uv=uv[is_corner],
        is_fill=np.zeros(len(face_sizes), bool),
        eye_height=distances.eye_height,
        tilt=distances.tilt,
        far=distances.far,
    )


def _quads(grid: np.ndarray) -> np.ndarray:
    """Each cell's corners, (rows, columns, 4, ...), anticlockwise from the bottom left."""
    return np.stack([grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:], grid[:-1, :-1]], axis=2)
