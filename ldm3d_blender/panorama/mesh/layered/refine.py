"""Deciding where triangles go: right triangles on the grid, halved wherever that shows most.

A triangle is halved at the middle of its long edge, together with its neighbour across that edge. Each
grid point is the middle of one such edge, and has a priority that is never below that of the halvings
which depend on it. So any threshold gives a mesh without cracks. Points are numbered
row * (width + 1) + column, with rows 0 and `height` at the poles and column `width` on column 0.
"""

import numpy as np

from ....imaging.arrays import Floats, Ints
from ....imaging.filters import shifted
from .depth_edges import DepthEdges
from .stack import Stack
from .surface import STRIDE

BASE_COLUMNS = 16
# Errors are angles, in pixels of the grid. Nobody sees one smaller than this.
NEGLIGIBLE = 0.06
# A guess is worth fewer triangles than something seen.
HIDDEN_WEIGHT = 0.1
# Even a straight depth edge is followed this closely, per pixel of a triangle's size.
EDGE_ERROR = 0.04
# How far the pixels of a straight line stray from it.
STAIRCASE = 0.3


def priorities(stack: Stack, depth_edges: DepthEdges, head_travel: float) -> Floats:
    """For each grid point, (height + 1, width): how much is gained by adding it."""
    width = stack.front.shape[1]
    parallax = head_travel * width / (2 * np.pi)
    front, middle, back = (
        np.concatenate([each, each[-1:]]) for each in (stack.front, stack.middle, stack.back)
    )
    priority = np.zeros_like(front)
    size = 1
    while size < width // BASE_COLUMNS:
        errors = _at_midpoints(front[::size, ::size], size, parallax)
        _set_edge_errors(errors, stack.front, depth_edges, size, parallax)
        if size >= STRIDE:
            layers = [each[::size, ::size] for each in (front, middle, back)]
            errors = np.maximum(errors, _hidden_errors(layers, size, parallax))
        # An error that covers more of the view matters more.
        _inherit(priority, errors * (errors > NEGLIGIBLE) * np.float32(size**0.5), size)
        size *= 2
    return priority


def triangulate(priority: Floats, threshold: float) -> Ints:
    """Point numbers, (triangles, 3), anticlockwise from inside, with every point above `threshold`."""
    stride = priority.shape[1] + 1
    is_wanted = np.pad(priority > threshold, ((0, 0), (0, 1)), "wrap").ravel()
    size = priority.shape[1] // BASE_COLUMNS
    rows, columns = np.indices((BASE_COLUMNS // 2, BASE_COLUMNS)).reshape(2, -1)
    ring = (rows * stride + columns)[:, None] * size + np.array([0, stride, stride + 1, 1]) * size
    ring = np.where((rows + columns)[:, None] % 2, np.roll(ring, 1, axis=1), ring)
    # The long edge runs from the first corner to the second.
    triangles = np.concatenate([ring[:, [2, 0, 1]], ring[:, [0, 2, 3]]])
    leaves = []
    for _ in range(2 * (size.bit_length() - 1)):
        middle = (triangles[:, 0] + triangles[:, 1]) // 2
        halve = is_wanted[middle]
        leaves.append(triangles[~halve])
        (start, end, apex), middle = triangles[halve].T, middle[halve]
        triangles = np.concatenate([np.stack([apex, start, middle], 1), np.stack([end, apex, middle], 1)])
    return np.concatenate([*leaves, triangles])


def _edges(level: Floats) -> list[tuple[tuple[slice, slice], Floats, Floats]]:
    """Where the midpoints of level, upright and both slanting edges are, with the values at their ends."""
    even, odd = slice(0, None, 2), slice(1, None, 2)
    left = level[::2, ::2]
    right = shifted(left, 0, 1)
    return [
        ((even, odd), left, right),
        ((odd, even), left[:-1], left[1:]),
        ((odd, odd), left[:-1], right[1:]),
        ((odd, odd), right[:-1], left[1:]),
    ]


def _at_midpoints(level: Floats, size: int, parallax: float) -> Floats:
    """How far off the picture is at each edge's middle: from wrong depth, and from straight UVs."""
    angle = 2 * np.pi / level.shape[1]
    latitude = np.linspace(np.pi / 2, -np.pi / 2, len(level), dtype=np.float32)[:, None]
    sine, cosine = abs(np.sin(latitude)), abs(np.cos(latitude))
    slant = np.hypot(1, cosine)
    # Half of each edge's length, and how far it bows from the straight line in the picture.
    shapes = [(cosine, sine * cosine / 2), (np.ones_like(sine), 0 * sine), (slant, sine), (slant, sine)]
    errors = np.zeros_like(level)
    for (where, start, end), (length, bow) in zip(_edges(level), shapes, strict=True):
        length, bow = length[where[0]], bow[where[0]]
        depth = abs((start + end) * (0.5 / np.cos(length * angle)) - level[where]) * parallax
        # UVs are linear in space, so an edge that recedes slides the picture toward its far end.
        slide = abs(start - end) / (start + end) * (length * size)
        errors[where] = np.maximum(errors[where], np.minimum(depth, size) + slide + bow * (angle * size))
    return errors


def _hidden_errors(layers: list[Floats], size: int, parallax: float) -> Floats:
    """The same for the hidden layers' depth. `layers` are the front, the middle and the back."""
    front, middle, back = layers
    is_hidden = back < front
    errors = np.zeros_like(front)
    for layer in middle, back:
        for where, start, end in _edges(layer):
            errors[where] = np.maximum(errors[where], abs((start + end) / 2 - layer[where]))
    # Where the fill stops, the back layer climbs to the front. That is out of sight and may be coarse.
    is_inside = is_hidden.copy()
    for where, start, end in _edges(is_hidden.astype(np.float32)):
        is_inside[where] &= start * end > 0
    limit = np.where(is_inside, np.float32(size), np.float32(size / 8))
    weighted: Floats = HIDDEN_WEIGHT * np.minimum(errors * parallax, limit) * is_hidden
    return weighted


def _set_edge_errors(
    errors: Floats, front: Floats, depth_edges: DepthEdges, size: int, parallax: float
) -> None:
    """A triangle is cut along one straight line, so near a depth edge the error is how much that bends."""
    jump = front.take(depth_edges.pixels(front.shape, 1)) - front.take(depth_edges.pixels(front.shape, 0))
    # Two points for each pair of pixels, one either side, so that none lies on a triangle's edge.
    aside = np.array([[-0.25], [0.25]])
    y = np.clip(depth_edges.rows + depth_edges.down / 2 + aside * depth_edges.right, 0, None).ravel() / size
    x = (depth_edges.columns + depth_edges.right / 2 + aside * depth_edges.down).ravel() / size
    square_y, square_x = y // 2 * 2 + 1, x // 2 * 2 + 1
    is_upright = abs(x - square_x) > abs(y - square_y)
    edge_y = square_y + np.sign(y - square_y) * ~is_upright
    edge_x = square_x + np.sign(x - square_x) * is_upright
    for rows, columns in (square_y, square_x), (edge_y, edge_x):
        points, group = np.unique(
            (rows * errors.shape[1] + columns % errors.shape[1]).astype(np.intp), return_inverse=True
        )
        dy, dx = (y - rows) * size, (x - columns) * size
        count = np.bincount(group)
        mean_y, mean_x, yy, xx, xy, mean_jump = (
            np.bincount(group, each) / count for each in (dy, dx, dy * dy, dx * dx, dy * dx, np.tile(jump, 2))
        )
        yy, xx, xy = yy - mean_y**2, xx - mean_x**2, xy - mean_y * mean_x
        stray = np.sqrt(np.maximum((yy + xx) / 2 - np.hypot((yy - xx) / 2, xy) - STAIRCASE**2, 0))
        errors.flat[points] = (stray + EDGE_ERROR * size) * np.minimum(mean_jump * parallax / 4, 1)


def _inherit(priority: Floats, errors: Floats, size: int) -> None:
    """Enter one level's errors, each raised to the priorities of the points that need it."""
    if size > 1:
        finer = priority[size // 2 :: size, size // 2 :: size]
        finer = np.pad(np.maximum(finer, shifted(finer, 0, -1)), ((1, 1), (0, 0)))
        errors = np.maximum(errors, np.maximum(finer[:-1], finer[1:]))
    level_edges, upright_edges = errors[::2, 1::2], errors[1::2, ::2]
    sides = [level_edges[:-1], level_edges[1:], upright_edges, shifted(upright_edges, 0, 1)]
    level = priority[::size, ::size]
    level[::2, 1::2], level[1::2, ::2] = level_edges, upright_edges
    level[1::2, 1::2] = np.maximum.reduce([errors[1::2, 1::2], *sides])
