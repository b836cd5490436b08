"""Sides for the objects that the eye looks down on, so that they are solid when the head moves.

A plumb curtain hangs from the far edge of an object's top, as low as its front comes. For a box, that is its
true sides and back. It faces away from the eye, and lies wholly behind the object.
"""

from dataclasses import dataclass, replace

import numpy as np

from ....imaging.arrays import Bytes, Floats, Mask
from ....imaging.filters import dilate, erode, windows
from ...shape.distances import Shape
from ...sphere import direction, latitudes, longitudes
from ..world_mesh import WorldMesh

# Metres from front to back. Anything thinner is a picture or a leaf.
THINNEST = 0.1
# A curtain has this many pleats in a whole turn of the panorama.
PLEATS = 512
# Degrees either way over which legs and ragged outlines are smoothed out of a curtain.
SMOOTHING = 1.5


@dataclass(frozen=True, eq=False)
class Sides:
    """`corners` is (triangles, 3, xyz) from the eye. Each triangle has one `uv`, in the panorama."""

    corners: Floats
    uv: Floats

    @classmethod
    def of(cls, objects: np.ndarray, disparity: Floats, color: Bytes, shape: Shape, most: int) -> "Sides":
        """At most `most` triangles, for the largest objects first. The three maps are on one grid."""
        height, width = disparity.shape
        lower, step = np.s_[height // 2 :], max(1, width // PLEATS)
        # The rim of an object may have its background's depth.
        labels = np.where(erode(objects) == dilate(objects), objects, 0)[lower, ::step]
        reach = (np.cos(latitudes(height))[:, None] / disparity)[lower, ::step]
        # A shadow may be labelled with its object.
        is_raised = reach * np.tan(-latitudes(height)[lower, None]) < shape.eye_height - THINNEST
        corners, uv = [np.zeros((0, 3, 3), np.float32)], [np.zeros((0, 2), np.float32)]
        areas = np.bincount(labels.ravel())
        for label in 1 + np.argsort(-areas[1:])[: np.count_nonzero(areas[1:])]:
            is_object = labels == label
            corners.append(_curtain(is_object, is_raised, reach, longitudes(width)[::step]) @ shape.tilt.T)
            row, column = _plainest(is_object, color[lower, ::step])
            place = (column * step + 0.5) / width, 0.5 - (row + 0.5) / height
            uv.append(np.tile(np.array(place, np.float32), (len(corners[-1]), 1)))
        return cls(np.concatenate(corners)[:most], np.concatenate(uv)[:most])

    def added_to(self, mesh: WorldMesh) -> WorldMesh:
        points, corners = np.unique(self.corners.reshape(-1, 3), axis=0, return_inverse=True)
        distances, count = np.linalg.norm(points, axis=1), len(self.corners)
        return replace(
            mesh,
            directions=np.concatenate([mesh.directions, points / distances[:, None]]),
            distances=np.concatenate([mesh.distances, distances]),
            face_sizes=np.concatenate([mesh.face_sizes, np.full(count, 3, np.int32)]),
            corners=np.concatenate([mesh.corners, corners.ravel() + len(mesh.distances)]).astype(np.int32),
            uv=np.concatenate([mesh.uv, self.uv.repeat(3, axis=0)]),
            is_fill=np.concatenate([mesh.is_fill, np.zeros(count, bool)]),
        )


def _curtain(is_object: Mask, is_raised: Mask, reach: np.ndarray, longitude: Floats) -> Floats:
    """(triangles, 3, xyz). The maps are the half of a panorama that is below the horizon."""
    is_object = is_object & np.logical_or.accumulate(is_object & is_raised)
    if is_object.any(axis=0).sum() < 2:
        return np.zeros((0, 3, 3), np.float32)
    # So that the object does not cross the seam.
    order = np.roll(np.arange(len(longitude)), -int(is_object.any(axis=0).argmin()))
    columns = order[is_object[:, order].any(axis=0)]
    is_object, reach = is_object[:, columns], reach[:, columns]
    fall = np.tan(-latitudes(2 * len(reach))[len(reach) :, None])
    # Only the topmost stretch of each column, since the floor shows under a table.
    is_object &= ~np.logical_or.accumulate(np.logical_or.accumulate(is_object) & ~is_object)
    far, near = (reach * is_object).max(axis=0), np.where(is_object, reach, np.inf).min(axis=0)
    top, bottom = far * fall[is_object.argmax(axis=0), 0], (reach * fall * is_object).max(axis=0)
    radius = SMOOTHING * len(longitude) / 360
    bottom = np.maximum(np.median(windows(bottom, 2 * radius), axis=1), top)
    level = direction(longitude[columns], 0) * far[:, None]
    upper, under = (level - np.outer(drop, [0, 0, 1]) for drop in (top, bottom))
    is_pleat = np.diff(columns) % len(longitude) == 1
    is_pleat &= (np.maximum(far[1:], far[:-1]) - np.minimum(near[1:], near[:-1]) > THINNEST) & (bottom > top)[
        1:
    ]
    left, right = (np.flatnonzero(is_pleat) + side for side in (0, 1))
    halves = (upper[left], upper[right], under[right]), (upper[left], under[right], under[left])
    return np.concatenate([np.stack(each, axis=1) for each in halves]).astype(np.float32)


def _plainest(is_object: Mask, color: Bytes) -> tuple[int, int]:
    """The row and column of the pixel that is most like the object's lower half as a whole."""
    rows, columns = (each[len(each) // 2 :] for each in np.nonzero(is_object))
    colors = color[rows, columns].astype(np.float32)
    best = abs(colors - np.median(colors, axis=0)).sum(axis=1).argmin()
    return int(rows[best]), int(columns[best])
