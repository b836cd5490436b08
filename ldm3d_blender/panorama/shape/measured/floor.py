"""Finding the floor: the lowest wide level surface, which need not be what is underfoot."""

from dataclasses import dataclass

import numpy as np

from ....imaging.arrays import Doubles, Floats
from ....imaging.filters import windows
from ....imaging.resample import nearest, spaced_indices
from ...sphere import EYE_HEIGHT, direction, latitudes, longitudes
from ..latitude_bands import band

# Beyond this, the ground is a slope or a wall, not a floor seen by a crooked camera.
MAX_TILT_DEGREES = 20
# The floor lies between these many times as far down as the top of a bed or table under the camera.
# Anything deeper is the ground beneath a balcony.
LOWEST_FURNITURE, TALLEST_FURNITURE = 1.15, 2.8
# The area of a top, in squares of the camera's height: about 8 m². Anything wider is a terrace or a stage.
WIDEST_FURNITURE = 3.5
ROWS = 80
UP = np.array([0, 0, 1], np.float32)


@dataclass(frozen=True)
class Plane:
    """The floor lies `drop` beneath the eye along the unit normal `up`.

    `roughness` is the typical distance from it of what is underfoot, as a share of `drop`.
    """

    up: Floats
    drop: float
    roughness: float


@dataclass(frozen=True)
class _Below:
    """Points beneath the horizon, (count, 3), each standing for an equal part of the view, and the
    `steps` from each to a point a little farther up its column."""

    points: Doubles
    steps: Doubles


def find_plane(distance: Floats) -> Plane | None:
    """The floor among distances in any unit; NaN and infinity are no data.

    RANSAC finds which way is up, from whatever level surface fills the view.
    """
    below = _below(distance)
    if len(points := below.points) < 30:
        return None
    a, b, c = points[np.random.default_rng(0).integers(len(points), size=(3, 400))]
    normals = np.cross(b - a, c - a)
    normals *= np.sign(normals[:, 2:]) / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    # Most cameras are level.
    normals[:100] = UP
    drops = -(normals * a).sum(axis=1)
    is_level = (normals[:, 2] > np.cos(np.radians(MAX_TILT_DEGREES))) & (drops > 0)
    normals, drops = normals[is_level], drops[is_level]
    support = (1 - ((points @ normals.T / drops + 1) / 0.025) ** 2).clip(0).mean(axis=0)
    if support[best := support.argmax()] < 0.1:
        return None
    widest = _refined(points, normals[best], drops[best])
    drop = _lowest_level(below, widest.up, widest.drop)
    return widest if drop == widest.drop else _refined(points, widest.up, drop)


def rough_ground(distance: Floats) -> Plane:
    """A level plane through the middle of the ground, for when no true plane can be trusted."""
    drops = band(distance[:, ::4] * np.sin(-latitudes(len(distance)))[:, None], -85, -50)
    drops = drops[np.isfinite(drops)]
    if not drops.size:
        return Plane(UP, EYE_HEIGHT, np.inf)
    drop = float(np.median(drops))
    floor = _lowest_level(_below(distance), UP, drop)
    # Rough ground that falls away further than a table is tall is a slope.
    return Plane(UP, floor if floor < 2 * drop else drop, float(np.median(abs(drops / drop - 1))))


def _below(distance: Floats) -> _Below:
    height, width = distance.shape
    small = nearest(distance, ROWS)
    directions = direction(
        longitudes(width)[spaced_indices(width, 2 * ROWS)],
        latitudes(height)[spaced_indices(height, ROWS), None],
    )
    points = directions * np.where(np.isfinite(small), small, np.nan)[..., None].astype(float)
    # Rows crowd together toward the nadir; keeping fewer of their pixels gives every direction one vote.
    is_kept = np.random.default_rng(0).random(small.shape) < np.hypot(directions[..., 0], directions[..., 1])
    is_kept &= np.isfinite(small) & (directions[..., 2] < -0.25)
    return _Below(points[is_kept], (np.roll(points, 2, axis=0) - points)[is_kept])


def _lowest_level(below: _Below, up: Floats, underfoot: float) -> float:
    """The drop to the lowest wide level surface, if the one that lies `underfoot` down is furniture."""
    drops = -below.points @ up
    # Where a sparse scan leaves no step, the point may still be level.
    is_level = ~(abs(below.steps @ up) > 0.25 * np.linalg.norm(below.steps, axis=1)) & (drops > 0)
    if not is_level.any():
        return underfoot
    # Each point stands for a solid angle, and so for this much of a level surface.
    solid_angle = (np.pi / ROWS) ** 2
    areas = solid_angle * np.linalg.norm(below.points[is_level], axis=1) ** 3 / drops[is_level]
    levels = underfoot * np.geomspace(1, TALLEST_FURNITURE, 100)
    misses = abs(drops[is_level] / levels[:, None] - 1)
    weights = (1 - (misses / 0.03) ** 2).clip(0)
    area, seen = weights @ areas, weights.sum(axis=1) * solid_angle / (2 * np.pi)
    is_peak = area >= windows(area, 10).max(axis=1)
    is_furniture = (levels > LOWEST_FURNITURE * underfoot) & (area[0] < WIDEST_FURNITURE * levels**2)
    floors = levels[is_peak & is_furniture & (area > 0.2 * area.max()) & (seen > 0.01)]
    return float(floors[-1]) if floors.size else underfoot


def _refined(points: np.ndarray, up: np.ndarray, drop: float) -> Plane:
    """Least squares on an ever thinner slab, which sheds the feet of walls."""
    misses = abs(points @ up + drop)
    is_floor = misses < 0.06 * drop
    for _ in range(3):
        is_on = misses <= 2 * np.median(misses[is_floor]) + 1e-6 * drop
        scaled_up = np.linalg.lstsq(points[is_on], -np.ones(is_on.sum()), rcond=None)[0]
        drop = float(1 / np.linalg.norm(scaled_up))
        up = scaled_up * drop
        misses = abs(points @ up + drop)
    return Plane(up.astype(np.float32), drop, float(np.median(misses[is_floor]) / drop))


def levelling(up: Floats) -> Floats:
    """The smallest rotation that turns `up` to +Z."""
    x, y, z = up
    turn = np.array([[0, 0, -x], [0, 0, -y], [x, y, 0]])
    return np.asarray(np.eye(3) + turn + turn @ turn / (1 + z), np.float32)
