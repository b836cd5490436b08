"""Fitting a floor plan of flat walls to the reach of the walls in each column of a panorama."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from ....imaging.arrays import Floats, Ints
from ...sphere import longitudes

# The walls that are tried: these logs of the reach in metres, facing each of 120 ways.
REACH_STEP = 0.02
REACHES = np.arange(-1, 3.4, REACH_STEP, dtype=np.float32)
SECTORS, YAWS_PER_SECTOR = 8, 15
YAWS = np.radians(3 * (np.arange(SECTORS * YAWS_PER_SECTOR) - YAWS_PER_SECTOR // 2))
# A wall is not seen at a more grazing angle than this cosine.
GRAZING = 0.12

# Costs for each degree of longitude. A wall that fits costs 0, and one that is far off costs 1.
NO_WALL = 0.6
# For a wall that is off the room's axes at all, and in addition for one that is well off them.
SKEW, DIAGONAL = 0.04, 0.12
# A square corner costs this many degrees of misfit. Others, by eighths of a turn, cost these multiples.
CORNER = 6.0
TURNS = np.array([5, 3, 1, 1, 1, 1, 1, 3], np.float32)
# Two walls that cross within this many radians of where they change over meet in a corner.
CORNER_PLAY = np.radians(6)


@dataclass(frozen=True)
class Wall:
    """An upright plane whose nearest point is at longitude `yaw` and e ** `offset` metres off.

    It is seen from longitude `start` rightward to `end`, in radians.
    """

    yaw: float
    offset: float
    start: float
    end: float

    def log_reach(self, longitude: np.ndarray) -> Floats:
        return np.asarray(self.offset - np.log(np.cos(longitude - self.yaw).clip(GRAZING / 2)), np.float32)

    def columns(self, width: int) -> Ints:
        return np.flatnonzero(
            (longitudes(width) - self.start) % (2 * np.pi) < (self.end - self.start) % (2 * np.pi)
        )


def log_reaches(walls: list[Wall], width: int) -> Floats:
    """For each column; NaN where there is no wall."""
    reaches = np.full(width, np.nan, np.float32)
    for wall in walls:
        columns = wall.columns(width)
        reaches[columns] = wall.log_reach(longitudes(width)[columns])
    return reaches


def fit_walls(costs: Floats, turning: Floats, jumping: Floats, yaw: float, first: int) -> list[Wall]:
    """The cheapest floor plan, by the Viterbi algorithm.

    costs    (columns, REACHES): of a wall at each reach in each column
    turning  (columns,): what a corner costs there beyond the usual, in square corners
    jumping  (columns,): the same for one wall passing behind another
    yaw      the longitude of one of the room's axes
    first    a column in which one wall ends and another starts
    """
    longitude, half = longitudes(len(costs)), np.pi / len(costs)
    lap = np.roll(np.arange(len(costs)), -first)
    path = dict(zip(lap, _viterbi(costs, turning, jumping, yaw, lap), strict=True))
    # A wall one column wide is only a way from one wall to the next.
    for before, column, after in zip(lap, lap[1:], lap[2:], strict=False):
        if path[before] != path[column] != path[after]:
            path[column] = path[before]
    walls = []
    for state, run in groupby(lap, path.__getitem__):
        if state:
            columns = list(run)
            ends = float(longitude[columns[0]] - half), float(longitude[columns[-1]] + half)
            walls.append(Wall(yaw + float(YAWS[state[0]]), float(REACHES[0]) + state[1] * REACH_STEP, *ends))
    for index in range(len(walls)):
        walls[index - 1], walls[index] = _mitred(walls[index - 1], walls[index])
    return walls


def _viterbi(
    costs: Floats, turning: Floats, jumping: Floats, yaw: float, lap: Ints
) -> list[tuple[int, int] | None]:
    """Each column's wall, as its index in YAWS and its offset in steps; None for no wall.

    A state is a yaw and the reach in the present column, so that walls which meet share a reach. One more
    state, the last, is no wall.
    """
    count, size = len(costs), len(YAWS) * len(REACHES)
    facing = np.cos(longitudes(count)[:, None] - yaw - YAWS)
    receding = np.rint(-np.log(facing.clip(GRAZING)) / REACH_STEP).astype(int)
    off_axis = abs((YAWS + np.pi / 4) % (np.pi / 2) - np.pi / 4)
    skew = SKEW * (off_axis > 0.01) + DIAGONAL * (1 - np.exp(-((off_axis / 0.2) ** 2)))
    priors = np.where(facing > GRAZING, skew, 99).astype(np.float32)
    corner = np.float32(CORNER * count / 360)
    turns = corner * TURNS[np.subtract.outer(range(SECTORS), range(SECTORS))][..., None]
    reach, rows = np.arange(len(REACHES)), np.arange(0, size, len(REACHES))[:, None]
    totals, sources = np.zeros(size + 1, np.float32), []
    for column in lap:
        before = reach - (receding[column] - receding[column - 1])[:, None]
        stay = rows + before.clip(0, len(reach) - 1)
        staying = np.where(stay == rows + before, totals[stay], np.float32(np.inf))
        sectors = staying.reshape(SECTORS, YAWS_PER_SECTOR, -1)
        leaders = stay[sectors.argmin(axis=1) + YAWS_PER_SECTOR * np.arange(SECTORS)[:, None], reach]
        turned = sectors.min(axis=1) + turns + corner * np.float32(turning[column])
        enter, entering = leaders[turned.argmin(axis=1), reach], turned.min(axis=1)
        best = int(totals[:size].argmin())
        for source, price in (best, 1 + jumping[column]), (size, 2):
            jumped = totals[source] + corner * np.float32(price)
            enter, entering = np.where(jumped < entering, source, enter), np.minimum(jumped, entering)
        enter, entering = enter.repeat(YAWS_PER_SECTOR, axis=0), entering.repeat(YAWS_PER_SECTOR, axis=0)
        leaving = totals[best] + 2 * corner
        sources.append(
            np.append(
                np.where(entering < staying, enter, stay), best if leaving < totals[size] else size
            ).astype(np.int16)
        )
        walled = np.minimum(entering, staying) + costs[column] + priors[column, :, None]
        totals = np.append(walled, np.float32(min(leaving, totals[size]) + NO_WALL))
    path, state = [], int(totals.argmin())
    for column, came_from in zip(lap[::-1], sources[::-1], strict=True):
        way, steps = divmod(state, len(reach))
        path.append((way, steps - int(receding[column, way])) if state < size else None)
        state = int(came_from[state])
    return path[::-1]


def _mitred(left: Wall, right: Wall) -> tuple[Wall, Wall]:
    """Two neighbours, changing over exactly where their planes cross if that is close by."""
    normals = [
        np.exp(-wall.offset) * np.array([np.sin(wall.yaw), np.cos(wall.yaw)]) for wall in (left, right)
    ]
    x, y = normals[0] - normals[1]
    crossing = np.arctan2(x, y) + np.pi / 2
    moves = [(crossing - end + np.pi / 2) % np.pi - np.pi / 2 for end in (left.end, right.start)]
    room = min((wall.end - wall.start) % (2 * np.pi) for wall in (left, right)) / 2
    is_adjacent = np.cos(left.end - right.start) > 0.9999
    if not is_adjacent or abs(moves[0]) > min(CORNER_PLAY, room):
        return left, right
    return replace(left, end=left.end + moves[0]), replace(right, start=right.start + moves[1])
