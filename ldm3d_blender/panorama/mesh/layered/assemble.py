"""Laying one triangulation over the three layers, and joining them into a mesh.

The back layer is whole and never cut, so no ray from inside can miss it. The front is added only where it
stands clear of the back, and shares the back's vertices elsewhere. Because all layers have the same
triangles, a front that is in order at the vertices is in order everywhere.
"""

from dataclasses import dataclass

import numpy as np

from ....imaging.arrays import Bytes, Floats, Ints
from ...shape.distances import SKY_DISTANCE, Shape
from ...sphere import uv_direction
from ..world_mesh import WorldMesh
from .cutting import Lips, Pieces, cut
from .depth_edges import WEAK_STEP
from .disocclusion import CLEARANCE
from .grid import pixel_at
from .stack import Stack
from .surface import SAME_SURFACE

# Where a vertex lies in its pixel, down and across. Just off the centre: rays cast from the eye through
# pixel centres would meet vertices and edges exactly, where a caster that is not watertight misses.
_IN_PIXEL = 0.513, 0.521


@dataclass(frozen=True, eq=False)
class _Points:
    """The grid points in use. `same` gives one index to all that coincide, at the seam or a pole."""

    rows: Ints
    columns: Ints
    pixels: Ints
    same: Ints
    uv: Floats
    directions: Floats


@dataclass(frozen=True, eq=False)
class _Layer:
    """`triangles` index the other arrays. Entries with equal `vertex`, in any layer, are one vertex."""

    triangles: Ints
    vertex: Ints
    directions: Floats
    disparity: Floats
    uv: Floats


def assemble(grid_triangles: Ints, stack: Stack, fill: Bytes, distances: Shape) -> WorldMesh:
    """`grid_triangles` are numbered as in `refine`."""
    points, triangles = _used_points(grid_triangles, stack.front.shape)
    pieces = cut(triangles, points.rows, points.columns, stack.front, stack.rim, WEAK_STEP)
    back = _back_disparity(points, stack, pieces.lips)
    is_over_fill = (back < _at(stack.front, points))[triangles].any(axis=1)
    back_layer = _Layer(triangles, points.same, points.directions, back, points.uv)
    front_layer = _front_layer(pieces, points, stack, back)
    middle_layer = _middle_layer(
        triangles[is_over_fill], points, stack, back, int(front_layer.vertex.max()) + 1
    )

    layers = back_layer, front_layer, middle_layer
    back_uv, front_uv, middle_uv = (each.uv[each.triangles] for each in layers)
    back_uv[is_over_fill, :, 1] = (1 + back_uv[is_over_fill, :, 1]) / 2
    middle_uv[..., 1] = (1 - middle_uv[..., 1]) / 2
    is_fill = np.concatenate([is_over_fill, np.zeros(len(front_uv), bool), np.ones(len(middle_uv), bool)])

    directions, disparity, corners = _vertices(layers)
    return WorldMesh(
        directions=directions @ distances.tilt.T.astype(np.float32),
        distances=np.where(disparity * distances.far > 1.001, 1 / disparity, np.float32(SKY_DISTANCE)),
        face_sizes=np.full(len(is_fill), 3, np.int32),
        corners=corners.astype(np.int32),
        uv=np.concatenate([back_uv, front_uv, middle_uv]).reshape(-1, 2),
        is_fill=is_fill,
        fill=fill,
        eye_height=distances.eye_height,
        tilt=distances.tilt,
        far=distances.far,
    )


def _used_points(grid_triangles: Ints, shape: tuple[int, ...]) -> tuple[_Points, Ints]:
    height, width = shape
    numbers, triangles = _renumbered(grid_triangles, (height + 1) * (width + 1))
    rows, columns = np.divmod(numbers, width + 1)
    is_pole = rows % height == 0
    true_columns = np.where(is_pole, 0, columns % width)
    same = np.searchsorted(numbers, rows * (width + 1) + true_columns)
    v = np.where(is_pole, rows == 0, 1 - (rows + _IN_PIXEL[0]) / height)
    uv = np.stack([(columns + _IN_PIXEL[1]) / width, v], axis=-1).astype(np.float32)
    points = _Points(rows, columns, pixel_at(shape, rows, true_columns), same, uv, uv_direction(uv)[same])
    return points, triangles[is_pole[triangles].sum(axis=1) < 2]


def _renumbered(indices: Ints, count: int) -> tuple[Ints, Ints]:
    """The values below `count` that occur, and `indices` as positions among them."""
    is_used = np.zeros(count, bool)
    is_used[indices] = True
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[indices]


def _at(layer: Floats, points: _Points) -> Floats:
    return layer.take(points.pixels)


def _back_disparity(points: _Points, stack: Stack, lips: Lips) -> Floats:
    """A triangle may be wider than the fill. The fill then reaches on to the triangle's near corners."""
    front, guessed = _at(stack.front, points), _at(stack.back, points)
    is_bare = (guessed == front)[lips.own] & (front[lips.own] > front[lips.other])
    back = guessed.copy()
    np.minimum.at(back, points.same[lips.own[is_bare]], guessed[lips.other[is_bare]])
    return back[points.same]


def _front_layer(pieces: Pieces, points: _Points, stack: Stack, back: Floats) -> _Layer:
    lips, count, front = pieces.lips, len(points.rows), _at(stack.front, points)
    is_covered = back < front
    lip_disparity = np.maximum(lips.disparity, _along(back, lips) * np.float32(CLEARANCE**0.5))
    return _Layer(
        # Far pieces too: from the eye, the panorama then hides all of the fill.
        pieces.triangles[is_covered[pieces.sources].any(axis=1)],
        np.concatenate([points.same + count * is_covered, 2 * count + np.arange(len(lips.own))]),
        np.concatenate([points.directions, _lip_directions(points, lips)]),
        np.concatenate([front, lip_disparity]),
        np.concatenate([points.uv, _lip_uv(points, lips, lips.share)]),
    )


def _middle_layer(triangles: Ints, points: _Points, stack: Stack, back: Floats, first_vertex: int) -> _Layer:
    middle = _at(stack.middle, points)
    triangles = triangles[(middle[triangles] > 0).any(axis=1)]
    anywhere = np.ones(stack.middle.shape, bool)
    pieces = cut(triangles, points.rows, points.columns, stack.middle, anywhere, SAME_SURFACE)
    lips = _joined(pieces.lips, middle, _at(stack.front, points), back)
    disparity = np.concatenate([middle, lips.disparity])
    return _Layer(
        pieces.triangles[(disparity[pieces.triangles] > 0).all(axis=1)],
        first_vertex + np.concatenate([points.same, len(middle) + np.arange(len(lips.own))]),
        np.concatenate([points.directions, _lip_directions(points, lips)]),
        disparity,
        np.concatenate([points.uv, _lip_uv(points, lips, lips.share * np.float32(0.9))]),
    )


def _joined(lips: Lips, middle: Floats, front: Floats, back: Floats) -> Lips:
    """Where the middle layer carries on another layer's surface, its lips close the gap between them."""
    disparity = np.minimum(lips.disparity, middle[lips.own])
    ahead, behind = front[lips.other] / np.float32(CLEARANCE), back[lips.other]
    gap = np.minimum(abs(ahead - disparity), abs(behind - disparity))
    joins = (middle[lips.other] == 0) & (gap < SAME_SURFACE * disparity)
    # Just short of the point, so that no triangle collapses.
    share = np.where(joins, np.float32(0.98), lips.share)
    return Lips(
        lips.own,
        lips.other,
        share,
        np.where(joins, np.maximum(np.minimum(disparity, ahead), behind), disparity),
    )


def _along(values: Floats, lips: Lips) -> Floats:
    """The points' values, (points,) or (points, n), interpolated at each lip."""
    return (values[lips.own].T * (1 - lips.share) + values[lips.other].T * lips.share).T


def _lip_directions(points: _Points, lips: Lips) -> Floats:
    """On the edge's great circle, so that the pieces cover exactly what their triangle did."""
    chord = _along(points.directions, lips)
    directions: Floats = chord / np.linalg.norm(chord, axis=1, keepdims=True)
    return directions


def _lip_uv(points: _Points, lips: Lips, share: Floats) -> Floats:
    own = points.uv[lips.own]
    return (own + (points.uv[lips.other] - own) * share[:, None]).astype(np.float32)


def _vertices(layers: tuple[_Layer, ...]) -> tuple[Floats, Floats, Ints]:
    """The direction and disparity of each vertex that is in use, and the vertex at each corner."""
    vertex = np.concatenate([each.vertex for each in layers])
    entry = np.zeros(vertex.max() + 1, np.intp)
    entry[vertex] = np.arange(len(vertex))
    used, corners = _renumbered(np.concatenate([each.vertex[each.triangles] for each in layers]), len(entry))
    directions = np.concatenate([each.directions for each in layers])[entry[used]]
    return directions, np.concatenate([each.disparity for each in layers])[entry[used]], corners.ravel()
