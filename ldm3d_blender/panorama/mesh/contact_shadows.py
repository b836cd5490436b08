"""The soft shadows that props cast on a world's picture, by shadow maps.

Light comes from the main light, and evenly from above. For each of its directions a prop's surface is
splatted into a small map of heights, against which the nearby pixels of the world are tested. Points are in
metres with +Y up, as in glTF.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...imaging.arrays import Floats, Mask
from ...imaging.triangles import covered_pixels
from ...progress import Reporter

_DIRECTIONS, _CELLS, _MOST_POINTS = 64, 64, 30_000
# How many of the directions are the main light's, and its radius in radians: about that of a window.
_MAIN_DIRECTIONS, _MAIN_RADIUS = 22, 0.2
# How far a prop's shadow reaches, in its radii, and the range of that in metres.
_REACH, _REACH_RANGE = 2.5, (0.3, 2.0)
# The share of light that is left in a full shadow: what bounces in.
_BOUNCE = 0.12
# Even light gives fainter shadows than any real place has, so they are deepened, as game engines do.
_POWER = 2
# Metres. What lies flat on the floor casts nothing.
_LEAST_RISE = 0.01


def light_left(
    corners: Floats,
    uv: Floats,
    size: tuple[int, int],
    props: Sequence[Floats],
    reporter: Reporter,
    toward: Sequence[float] = (0, 1, 0),
) -> Floats:
    """The share of linear light that each pixel of a (width, height) picture keeps, as (height, width).

    The picture lies on the triangles `corners` (n, 3, 3) by `uv` (n, 3, 2), whose v is 0 at its top.
    Each prop is (m, 3, 3) triangles. `toward` is the unit direction of the main light.
    """
    boxes = [_reached_box(prop) for prop in props]
    near, frames = reached(corners, props), _light_frames(toward)
    pixels, points, normals = _surface(corners[near], uv[near], size)
    # Sorted along x, so that each of many props looks at only a slab of the pixels.
    order = np.argsort(points[:, 0])
    pixels, points, normals = pixels[order], points[order], normals[order]
    x, y, z = points.T.copy()
    light = np.ones(size[0] * size[1], np.float32)
    for number, (prop, (low, high)) in enumerate(zip(props, boxes, strict=True)):
        reporter.progress("Casting contact shadows", number, len(props))
        start, end = np.searchsorted(x, (low[0], high[0]))
        ys, zs = y[start:end], z[start:end]
        inside = start + np.flatnonzero((ys > low[1]) & (ys < high[1]) & (zs > low[2]) & (zs < high[2]))
        if len(inside):
            light[pixels[inside]] *= 1 - _occlusion(prop, points[inside], normals[inside], frames)
    return np.asarray(_BOUNCE + (1 - _BOUNCE) * light.reshape(size[::-1]) ** _POWER, np.float32)


def reached(corners: Floats, props: Sequence[Floats]) -> Mask:
    """Which of the triangles `corners` a shadow may fall on."""
    boxes = np.array([_reached_box(prop) for prop in props])
    a, b, c = corners.swapaxes(0, 1)
    highs, lows = np.maximum(np.maximum(a, b), c), np.minimum(np.minimum(a, b), c)
    return np.asarray(((highs > boxes[:, 0].min(axis=0)) & (lows < boxes[:, 1].max(axis=0))).all(axis=1))


def _bounds(prop: Floats) -> tuple[Floats, Floats, float, float]:
    """The box's low and high corners, its radius, and the shadow's reach."""
    low, high = prop.min(axis=(0, 1)), prop.max(axis=(0, 1))
    radius = max(float(np.linalg.norm(high - low)) / 2, 1e-4)
    return low, high, radius, float(np.clip(_REACH * radius, *_REACH_RANGE))


def _reached_box(prop: Floats) -> tuple[Floats, Floats]:
    low, high, _, reach = _bounds(prop)
    return low - reach, high + reach


def _surface(corners: Floats, uv: Floats, size: tuple[int, int]) -> tuple[NDArray[Any], Floats, Floats]:
    """The flat index, place and unit normal of each pixel that the triangles cover."""
    pixels, faces, weights = covered_pixels(uv * np.array(size, np.float32), size)
    points = np.einsum("nk,nkj->nj", weights, corners[faces])
    normals = _area_vectors(corners)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-20)
    return pixels, points, normals[faces]


def _area_vectors(triangles: Floats) -> Floats:
    return np.asarray(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2)


def _occlusion(prop: Floats, points: Floats, normals: Floats, frames: Floats) -> NDArray[Any]:
    """The cosine-weighted share of the light that `prop` hides from each point, faded out with distance."""
    low, high, radius, reach = _bounds(prop)
    centre, cell = (low + high) / 2, 2 * radius / _CELLS
    splats, places = (_samples(prop, cell) - centre) / cell, (points - centre) / cell
    # Near the eye many pixels share one spot, which is tested once.
    spots = np.floor(places * 2).astype(np.int64) @ np.array([2**40, 2**20, 1])
    _, first, same = np.unique(spots, return_index=True, return_inverse=True)
    # A row for each axis, on which numpy is several times quicker than on columns.
    splats, places, facing = (each.T.copy() for each in (splats, places[first], normals[first]))
    hidden, whole = np.zeros((2, len(first)), np.float32)
    heights = places[1] + _LEAST_RISE / cell
    for frame in frames.swapaxes(1, 2):
        top = np.full((_CELLS + 3) ** 2, -np.inf, np.float32)
        np.maximum.at(top, _cell_index(frame[:2] @ splats), splats[1])
        weight = np.maximum(frame[2] @ facing, 0)
        hidden += weight * (top.take(_cell_index(frame[:2] @ places)) > heights)
        whole += weight
    # A wall gets half of the sky; what faces down gets less, and so has less to lose.
    share = (hidden / np.maximum(whole, _DIRECTIONS / 4))[same]
    gap = np.linalg.norm(points - points.clip(low, high), axis=1) / reach
    return np.asarray(share * (1 - gap.clip(0, 1) ** 2) ** 2)


def _cell_index(places: NDArray[Any]) -> NDArray[Any]:
    """Of (2, n) places. The map has an empty rim, which all that lies outside it falls on."""
    rows, columns = (places + (_CELLS / 2 + 1)).clip(0, _CELLS + 2).astype(np.int32)
    return np.asarray(rows * (_CELLS + 3) + columns)


def _samples(prop: Floats, cell: float) -> Floats:
    """Points spread over the surface, several to a cell."""
    areas = np.cumsum(np.linalg.norm(_area_vectors(prop), axis=1), dtype=np.float64)
    count = min(int(4 * areas[-1] / cell**2), _MOST_POINTS)
    faces = np.searchsorted(areas, (np.arange(count) + 0.5) / max(count, 1) * areas[-1])
    weights = np.random.default_rng(0).dirichlet((1, 1, 1), count).astype(np.float32)
    return np.asarray(np.einsum("nk,nkj->nj", weights, prop[faces]))


def _light_frames(toward: Sequence[float]) -> Floats:
    """(directions, 3, 3): columns across, across and toward the light."""
    sky = _cap(_DIRECTIONS - _MAIN_DIRECTIONS, np.pi / 2)[:, [0, 2, 1]]
    main = _cap(_MAIN_DIRECTIONS, _MAIN_RADIUS) @ _frames(np.array([toward], float))[0].T
    return _frames(np.concatenate([sky, main])).astype(np.float32)


def _cap(count: int, radius: float) -> NDArray[Any]:
    """Directions spread evenly within `radius` radians of +Z, on a Fibonacci spiral."""
    steps = np.arange(count) + 0.5
    along, turn = 1 - (1 - np.cos(radius)) * steps / count, steps * np.pi * (3 - np.sqrt(5))
    return np.column_stack(
        [np.sqrt(1 - along**2) * np.cos(turn), np.sqrt(1 - along**2) * np.sin(turn), along]
    )


def _frames(toward: NDArray[Any]) -> NDArray[Any]:
    turn = np.arctan2(toward[:, 2], toward[:, 0])
    across = np.column_stack([-np.sin(turn), 0 * turn, np.cos(turn)])
    return np.stack([across, np.cross(toward, across), toward], axis=2)
