"""A world's layered mesh as triangles in metres, and what its own eye sees of them. Axes are in `sphere`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...imaging.arrays import Doubles, Floats
from ..mesh.rasterise import rasterise
from ..mesh.world_mesh import WorldMesh
from ..sampling import sample

# Rows. The model paints no finer than the second.
LEAST_HEIGHT, SEEN_HEIGHT = 64, 512


class RaycastMesh:
    """`triangles` is (count, corner, xyz). `seen` is the disparity from `eye`, on a level grid."""

    def __init__(self, mesh: WorldMesh, color_height: int) -> None:
        self.mesh, self.eye = mesh, np.array([0, 0, mesh.eye_height])
        from_eye = (mesh.directions * mesh.distances[:, None].astype(float))[mesh.corners.reshape(-1, 3)]
        self.triangles: Doubles = from_eye + self.eye
        self.seen: Floats = rasterise(from_eye, min(max(color_height, LEAST_HEIGHT), SEEN_HEIGHT))[0]

    def seen_toward(self, offsets: NDArray[Any]) -> Floats:
        """Metres to the first surface along vectors from the eye, (..., 3)."""
        return np.asarray(1 / sample(self.seen, offsets).clip(1e-6))

    def height_under(self, point: Doubles) -> float:
        """Of the first surface straight down; minus infinity if there is none."""
        corners = self.triangles - point
        is_near = ((corners[..., :2].min(axis=1) <= 0) & (corners[..., :2].max(axis=1) >= 0)).all(axis=1)
        weights = ray_weights(corners[is_near], np.array([0, 0, -1]))
        disparity = weights.sum(axis=1)[(weights >= 0).all(axis=1)].max(initial=0)
        return float(point[2] - 1 / disparity) if disparity else -np.inf


def ray_weights(corners: Doubles, rays: NDArray[Any]) -> Doubles:
    """For each triangle and its ray from the origin: the hit's barycentric coordinates over its distance."""
    edges = np.cross(np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1))
    volumes = np.einsum("ij,ij->i", edges[:, 0], corners[:, 0])
    return np.asarray((edges * rays[..., None, :]).sum(axis=-1) / np.where(volumes, volumes, np.inf)[:, None])
