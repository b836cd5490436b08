"""Cutting triangles apart along a layer's depth edges, so that depth edges are finer than the triangles."""

from dataclasses import dataclass

import numpy as np

from ....imaging.arrays import Floats, Ints, Mask
from .depth_edges import STRONG_STEP
from .grid import pixel_at

# Pixels past the centre of a near side's last one. Texture filtering spreads that pixel's colour up to the
# next centre, and what the cut leaves of it on the far side stays behind as a ghost.
CUT_PAST = 0.9

# How a triangle falls apart. 0, 1 and 2 are its corners; 3 + 2e and 4 + 2e are the two lips of the cut in
# the edge that leaves corner e. The cuts are in edge 0; in edges 0 and 2; in all three, where the centre
# goes to corner 0 by way of 9, a lip of that corner's surface in the opposite edge.
_PIECES = {
    1: [(0, 3, 2), (4, 1, 2)],
    2: [(0, 3, 8), (4, 1, 2), (4, 2, 7)],
    3: [(0, 3, 8), (1, 5, 4), (2, 7, 6), (3, 9, 8)],
}


@dataclass(frozen=True, eq=False)
class Lips:
    """The two vertices of each cut edge, each array (lips,).

    A lip lies `share` of the way from the point `own`, whose surface it ends, to the point `other`.
    """

    own: Ints
    other: Ints
    share: Floats
    disparity: Floats

    def with_copies(self, place: Ints, depth: Ints) -> "Lips":
        """These and more, which lie in the direction of the lips `place` and as near as the lips `depth`."""
        place, depth = (np.concatenate([np.arange(len(self.own)), each]) for each in (place, depth))
        return Lips(self.own[place], self.other[place], self.share[place], self.disparity[depth])


@dataclass(frozen=True, eq=False)
class Pieces:
    """`triangles` index the points and then the lips. `sources` are the triangles that were cut."""

    triangles: Ints
    sources: Ints
    lips: Lips


def cut(
    triangles: Ints, rows: Ints, columns: Ints, disparity: Floats, rim: Mask, least_step: float
) -> Pieces:
    """Cut wherever an edge steps down from a `rim` pixel by `least_step` of its disparity or more.

    `triangles` index `rows` and `columns`, which place the points on the grid.
    """
    count = len(rows)
    at_points = disparity.take(pixel_at(disparity.shape, rows, columns))
    starts, ends = triangles, np.roll(triangles, -1, axis=1)
    falls = at_points[starts] > at_points[ends]
    near, far = np.where(falls, starts, ends), np.where(falls, ends, starts)
    # Edges that meet at a pole are one edge in space but several on the grid, and could disagree.
    is_free = (rows > 0) & (rows < len(disparity))
    is_steep = (at_points[far] < (1 - least_step) * at_points[near]) & is_free[near] & is_free[far]
    keys, edge = np.unique(near[is_steep] * count + far[is_steep], return_inverse=True)
    is_cut, lips = _find_lips(keys // count, keys % count, rows, columns, disparity, rim, least_step)

    number = np.full(triangles.shape, -1)
    number[is_steep] = np.where(is_cut, np.cumsum(is_cut) - 1, -1)[edge]
    near_lip, far_lip = count + number, count + number + is_cut.sum()
    slots = np.stack([np.where(falls, near_lip, far_lip), np.where(falls, far_lip, near_lip)], axis=-1)
    return _pieces(triangles, slots, number >= 0, at_points, lips)


def _find_lips(
    near: Ints, far: Ints, rows: Ints, columns: Ints, disparity: Floats, rim: Mask, least_step: float
) -> tuple[Mask, Lips]:
    """Walk each edge from its near end to its deepest step. All near lips come before all far ones."""
    lengths = np.maximum(abs(rows[far] - rows[near]), abs(columns[far] - columns[near]))
    edge, firsts = np.repeat(np.arange(len(near)), lengths), np.cumsum(lengths) - lengths
    steps = np.arange(len(edge)) - firsts[edge]
    y, x = (
        each[near][edge] + np.sign(each[far] - each[near])[edge] * np.stack([steps, steps + 1])
        for each in (rows, columns)
    )
    pixels = pixel_at(disparity.shape, y, x)
    upper, lower = disparity.take(pixels)
    drop = (upper - lower) * rim.take(pixels[0]) * (lower < (1 - least_step) * upper)
    deepest = np.lexsort((-drop, edge))[firsts]
    # A lip with another depth edge between it and its own point keeps to that point's surface.
    is_other = abs(upper - lower) > STRONG_STEP * np.maximum(upper, lower)
    before, after = (
        np.bincount(edge, is_other & side, len(near)) > 0
        for side in (steps < steps[deepest][edge], steps > steps[deepest][edge])
    )
    top = upper[np.where(before, firsts, deepest)]
    foot = lower[np.where(after, firsts + lengths - 1, deepest)]
    share = ((steps[deepest] + CUT_PAST) / lengths).astype(np.float32)
    is_cut = drop[deepest] > 0
    halves = (near, far), (far, near), (share, 1 - share), (top, foot)
    return is_cut, Lips(*(np.concatenate([one[is_cut], other[is_cut]]) for one, other in halves))


def _pieces(triangles: Ints, edge_lips: Ints, is_cut: Mask, at_points: Floats, lips: Lips) -> Pieces:
    cuts, count = is_cut.sum(axis=1), len(at_points)
    pieces, sources = [triangles[cuts == 0]], [triangles[cuts == 0]]
    for number, table in _PIECES.items():
        chosen = np.flatnonzero(cuts == number)
        first = {
            1: is_cut[chosen].argmax(axis=1),
            2: is_cut[chosen].argmin(axis=1) + 2,
            3: at_points[triangles[chosen]].argmax(axis=1),
        }[number]
        turned = chosen[:, None], (first[:, None] + np.arange(3)) % 3
        spare = count + len(lips.own) + np.arange(len(chosen))
        slots = np.column_stack([triangles[turned], edge_lips[turned].reshape(-1, 6), spare])
        pieces += [slots[:, corners] for corners in table]
        sources += [triangles[chosen]] * len(table)
        if number == 3:
            lips = lips.with_copies(place=slots[:, 5] - count, depth=slots[:, 3] - count)
    return Pieces(np.concatenate(pieces), np.concatenate(sources), lips)
