"""Cutting triangles apart along a layer's outlines, so that outlines are finer than the triangles."""

from dataclasses import dataclass

import numpy as np

from ..sphere import Floats
from .grid import Ints, Mask, pixel_at

# How a triangle falls apart. 0, 1 and 2 are its corners; 3 + 2e and 4 + 2e are the two lips of the cut in
# the edge that leaves corner e. The cuts are in edge 0; in edges 0 and 2; in all three.
_PIECES = {
    1: [(0, 3, 2), (4, 1, 2)],
    2: [(0, 3, 8), (4, 1, 2), (4, 2, 7)],
    3: [(0, 3, 8), (1, 5, 4), (2, 7, 6), (3, 5, 7)],
}
# The corners whose surface each of those pieces is part of.
_OWNERS = {1: [(0, 2), (1, 2)], 2: [(0, 0), (1, 2), (1, 2)], 3: [(0, 0), (1, 1), (2, 2), (0, 1)]}


@dataclass(frozen=True, eq=False)
class Lips:
    """The two vertices of each cut edge, each array (lips,).

    A lip lies `share` of the way from the point `own`, whose surface it ends, to the point `other`.
    """

    own: Ints
    other: Ints
    share: Floats
    nearness: Floats


@dataclass(frozen=True, eq=False)
class Pieces:
    """`triangles` index the points and then the lips. `owners`, (triangles, 3), are points only."""

    triangles: Ints
    owners: Ints
    lips: Lips


def cut(triangles: Ints, rows: Ints, columns: Ints, nearness: Floats, rim: Mask, least_step: float) -> Pieces:
    """Cut wherever an edge steps down from a `rim` pixel by `least_step` of its nearness or more.

    `triangles` index `rows` and `columns`, which place the points on the grid.
    """
    count = len(rows)
    at_points = nearness.take(pixel_at(nearness.shape, rows, columns))
    starts, ends = triangles, np.roll(triangles, -1, axis=1)
    falls = at_points[starts] > at_points[ends]
    near, far = np.where(falls, starts, ends), np.where(falls, ends, starts)
    # Edges that meet at a pole are one edge in space but several on the grid, and could disagree.
    is_free = (rows > 0) & (rows < len(nearness))
    is_steep = (at_points[far] < (1 - least_step) * at_points[near]) & is_free[near] & is_free[far]
    keys, edge = np.unique(near[is_steep] * count + far[is_steep], return_inverse=True)
    is_cut, lips = _find_lips(keys // count, keys % count, rows, columns, nearness, rim, least_step)

    number = np.full(triangles.shape, -1)
    number[is_steep] = np.where(is_cut, np.cumsum(is_cut) - 1, -1)[edge]
    near_lip, far_lip = count + number, count + number + is_cut.sum()
    slots = np.stack([np.where(falls, near_lip, far_lip), np.where(falls, far_lip, near_lip)], axis=-1)
    return Pieces(*_pieces(triangles, slots, number >= 0), lips)


def _find_lips(
    near: Ints, far: Ints, rows: Ints, columns: Ints, nearness: Floats, rim: Mask, least_step: float
) -> tuple[Mask, Lips]:
    """Walk each edge from its near end to its deepest step. All near lips come before all far ones."""
    down, right = rows[far] - rows[near], columns[far] - columns[near]
    lengths = np.maximum(abs(down), abs(right))
    edge, firsts = np.repeat(np.arange(len(near)), lengths), np.cumsum(lengths) - lengths
    steps = np.arange(len(edge)) - firsts[edge]
    start_row, start_column, down, right = (
        rows[near][edge],
        columns[near][edge],
        np.sign(down)[edge],
        np.sign(right)[edge],
    )
    here, there = (
        pixel_at(nearness.shape, start_row + down * s, start_column + right * s) for s in (steps, steps + 1)
    )
    upper, lower = nearness.take(here), nearness.take(there)
    # A diagonal step may leave from a pixel that touches the outline with its corner only.
    beside = pixel_at(nearness.shape, start_row + down * steps, start_column + right * (steps + 1))
    drop = (upper - lower) * (rim.take(here) | rim.take(beside)) * (lower < (1 - least_step) * upper)
    deepest = np.lexsort((-drop, edge))[firsts]
    is_cut = drop[deepest] > 0
    deepest, near, far = deepest[is_cut], near[is_cut], far[is_cut]
    share = ((steps[deepest] + 0.5) / lengths[is_cut]).astype(np.float32)
    halves = (near, far), (far, near), (share, 1 - share), (upper[deepest], lower[deepest])
    return is_cut, Lips(*map(np.concatenate, halves))


def _pieces(triangles: Ints, lips: Ints, is_cut: Mask) -> tuple[Ints, Ints]:
    cuts = is_cut.sum(axis=1)
    pieces, owners = [triangles[cuts == 0]], [triangles[cuts == 0]]
    for number, table in _PIECES.items():
        chosen = np.flatnonzero(cuts == number)
        first = is_cut[chosen].argmin(axis=1) + 2 if number == 2 else is_cut[chosen].argmax(axis=1)
        turned = chosen[:, None], (first[:, None] + np.arange(3)) % 3
        slots = np.concatenate([triangles[turned], lips[turned].reshape(-1, 6)], axis=1)
        pieces += [slots[:, corners] for corners in table]
        owners += [slots[:, (one, two, two)] for one, two in _OWNERS[number]]
    return np.concatenate(pieces), np.concatenate(owners)
