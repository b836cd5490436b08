"""The plain world: a UV sphere whose vertices sit at the panorama's distances."""

import math

import numpy as np

from .geometry import DistanceMap, WorldMesh
from .sphere import Floats, uv_direction

# Neighbouring pixels whose distances differ by more than this factor lie on different surfaces.
OUTLINE_RATIO = 1.15


def uv_sphere(distances: DistanceMap, triangles: int = 262_144) -> WorldMesh:
    """Inward quads with a fan at each pole, twice as many segments as rings, within `triangles`."""
    rings = max(2, (1 + math.isqrt(1 + triangles)) // 2)
    segments = 2 * rings
    u, v = np.meshgrid(np.linspace(0, 1, segments + 1), np.linspace(1, 0, rings + 1))
    grid_uv = np.stack([u, v], axis=-1).astype(np.float32)
    ring_uv = grid_uv[1:-1, :-1].reshape(-1, 2)
    directions = np.vstack([[0, 0, 1], uv_direction(ring_uv), [0, 0, -1]]) @ distances.tilt.T
    top, bottom = np.median(distances.distance[[0, -1]], axis=1)
    lengths = np.hstack([top, _distances_at(distances.distance, ring_uv), bottom])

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


def _distances_at(distance: Floats, uv: Floats) -> Floats:
    """Interpolated within a surface; at an outline, one side's own, so that no vertex floats between."""
    height, width = distance.shape
    x, y = uv[:, 0] * width - 0.5, ((1 - uv[:, 1]) * height - 0.5).clip(0, height - 1)
    left, top = np.floor(x).astype(int), np.floor(y).astype(int)
    rows, columns = np.stack([top, top, top + 1, top + 1]), np.stack([left, left + 1, left, left + 1])
    around = distance[rows.clip(0, height - 1), columns % width]
    across, down = x - left, y - top
    weights = np.stack([(1 - across) * (1 - down), across * (1 - down), (1 - across) * down, across * down])
    closest = np.take_along_axis(around, weights.argmax(axis=0)[None], axis=0)[0]
    is_outline = around.max(axis=0) > OUTLINE_RATIO * around.min(axis=0)
    return np.asarray(np.where(is_outline, closest, 1 / (weights / around).sum(axis=0)), np.float32)
