"""The floor plan and ceiling of a solved shape, for Fit Room."""

import cmath

import numpy as np

from ...errors import UserError
from ...imaging.arrays import Doubles
from ..shape.distances import Shape
from ..shape.structure.walls import REACHES, Wall, fit_walls
from .description import RoomPlan
from .fitting import LEAST_SAMPLES, Samples, refined, weighted_median

# Metres above the floor: lower down, upright things are mostly furniture.
ABOVE_FURNITURE = 1.0
# The log of the reach within which a sample lies on a wall.
ON_WALL = 0.05
# The share of the view straight up that a ceiling fills.
LEAST_CEILING = 0.3
# Walls whose lines cross within this angle of where they change over meet there.
CORNER_PLAY = np.radians(8)


def room_plan(shape: Shape, may_be_roofless: bool = False) -> RoomPlan:
    """The ceiling of a roofless room, such as a courtyard, is the top of its walls."""
    samples = Samples.of(shape.distance)
    points, normals = (
        (samples.rays * samples.distance[..., None]) @ shape.tilt.T,
        samples.normals @ shape.tilt.T,
    )
    heights, is_overhead = points[..., 2] + shape.eye_height, samples.rays @ shape.tilt[2] > 0.6
    level = samples.areas * (abs(normals[..., 2]) > 0.9) * is_overhead
    is_wall = (abs(normals[..., 2]) < 0.4) & (heights > ABOVE_FURNITURE) & (samples.areas > 0)
    if level.sum() >= LEAST_CEILING * np.hypot(*samples.rays[is_overhead, :2].T).sum():
        ceiling = weighted_median(heights.ravel(), level.ravel())
    elif may_be_roofless and (top := np.median((heights * is_wall).max(axis=0))) > shape.eye_height:
        ceiling = float(top)
    else:
        raise UserError("There is no ceiling to fit a room under.", "Press Indoor, or use planes as guides.")
    is_wall &= heights < ceiling
    feet = points[is_wall, :2].astype(np.float64)
    walls = _walls(feet, normals[is_wall], len(heights) * 2) if len(feet) >= LEAST_SAMPLES else []
    if len(walls) < 3:
        raise UserError("No flat walls were found.", "Use your own meshes as guides.")
    lines = [_line(wall, feet) for wall in walls]
    ends = zip(walls, lines, np.roll(np.array(walls), -1), np.roll(lines, -1, axis=0), strict=True)
    return RoomPlan([corner.tolist() for each in ends for corner in _corners(*each)], ceiling)


def squared(plan: RoomPlan) -> RoomPlan:
    """With each wall turned about its middle to the nearer of the room's two axes.

    Neighbours that become parallel are one wall, at their mean place.
    """
    corners = np.array(plan.corners) @ (1, 1j)
    sides = np.roll(corners, -1) - corners
    turn = cmath.rect(1, cmath.phase((sides**4 / abs(sides).clip(1e-9) ** 2).sum()) / 4)
    middles, sides = (corners + sides / 2) / turn, sides / turn
    is_across = abs(sides.real) > abs(sides.imag)
    starts = is_across != np.roll(is_across, 1)
    if (count := int(starts.sum())) < 4:
        raise UserError("This room has no four walls to make square.", "Turn Square Corners off.")
    walls = (starts.cumsum() - 1) % count
    places = np.where(is_across, middles.imag, middles.real)
    places = np.bincount(walls, places * abs(sides)) / np.bincount(walls, abs(sides))
    before = np.roll(places, 1)
    corners = np.where(is_across[starts], before + 1j * places, places + 1j * before) * turn
    return RoomPlan(np.stack([corners.real, corners.imag], axis=1).tolist(), plan.ceiling)


def _walls(feet: Doubles, normals: np.ndarray, width: int) -> list[Wall]:
    """`feet` are where the upright samples stand on the floor plan."""
    columns = ((np.arctan2(*feet.T) / (2 * np.pi) + 0.5) * width).astype(int) % width
    reach = np.log(np.hypot(*feet.T).clip(0.01))
    votes = np.zeros((width, len(REACHES)), np.float32)
    np.add.at(votes, columns, np.exp(-(((REACHES - reach[:, None]) / ON_WALL) ** 2)))
    costs = np.where(
        votes.any(axis=1, keepdims=True), 1 - votes / votes.max(axis=1, keepdims=True).clip(1), 0.4
    )
    fourfold = 4 * np.arctan2(normals[:, 0], normals[:, 1])
    yaw = float(np.arctan2(np.sin(fourfold).sum(), np.cos(fourfold).sum()) / 4)
    # The farthest point of a room is a corner.
    first, usual = int(REACHES[votes.argmax(axis=1)].argmax()), np.zeros(width, np.float32)
    return fit_walls(costs.astype(np.float32), usual, usual + 1, yaw, first)


def _line(wall: Wall, feet: Doubles) -> Doubles:
    """The vector whose product with a point of the wall is 1, fitted more finely than `fit_walls` can."""
    start = _heading(wall.yaw) * np.exp(-wall.offset)
    own = feet[(np.arctan2(*feet.T) - wall.start) % (2 * np.pi) < (wall.end - wall.start) % (2 * np.pi)]
    return (
        refined(own, np.ones(len(own)), np.ones(len(own)), start)[0] if len(own) >= LEAST_SAMPLES else start
    )


def _corners(left: Wall, left_line: Doubles, right: Wall, right_line: Doubles) -> list[Doubles]:
    """Where two neighbours cross; or the end of each, if one passes behind the other."""
    crossing = np.linalg.lstsq([left_line, right_line], np.ones(2), rcond=None)[0]
    ends = _heading(left.end), _heading(right.start)
    if min(crossing @ end for end in ends) > np.cos(CORNER_PLAY) * np.linalg.norm(crossing):
        return [crossing.astype(np.float64)]
    return [
        end / max(float(end @ line), 0.02) for end, line in zip(ends, (left_line, right_line), strict=True)
    ]


def _heading(longitude: float) -> Doubles:
    return np.array([np.sin(longitude), np.cos(longitude)])
