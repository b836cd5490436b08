"""Where a moved eye may see the far sides of things, of which the panorama shows only the fronts."""

import numpy as np

from ...imaging.arrays import Doubles, Floats, Mask
from ...imaging.filters import closing, dilate
from ..mesh.layered.depth_edges import DepthEdges, find_depth_edges
from ..sphere import latitudes, pixel_directions, pixel_indices

# A thing is taken to reach this many times as far back as it is wide.
DEPTH_PER_WIDTH = 2.0
# An unseen side this close before a surface, as a share of its distance, hides nothing that matters.
_TOUCHING = 0.02
_WIDEST_SPLAT = 8


def occlusion_volumes(seen: Floats, move: Doubles, disparity: Floats) -> Mask:
    """The pixels of a view that a thing's unseen side may cover.

    `seen` and `disparity` are the views, on one grid, from the first eye and from `move` metres off. Each
    depth edge is extruded away from the first eye, like a shadow volume, and splatted into the second view.
    """
    height = len(seen)
    pixel = np.pi / height
    seen, edges = find_depth_edges(seen, np.ones(seen.shape, bool), pixel / np.linalg.norm(move))
    far, near = (edges.pixels(seen.shape, side) for side in (0, 1))
    front = seen.take(near)
    back = np.maximum(seen.take(far), front / (1 + DEPTH_PER_WIDTH * _widths(edges, height)))
    # Even steps in disparity are about even steps across the second view.
    counts = np.ceil(2 * (front - back) * np.linalg.norm(move) / pixel).astype(int).clip(1, 2 * height)
    edge = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge] + 1) / counts[edge]
    rays = pixel_directions(*seen.shape).reshape(-1, 3)[near[edge]]
    points = rays / (front[edge] + share * (back - front)[edge])[:, None] - move
    rows, columns = pixel_indices(points, seen.shape)
    distance = np.linalg.norm(points, axis=1)
    is_ahead = distance * disparity[rows, columns] < 1 - _TOUCHING
    # A pixel of the first view covers more of the second, the nearer it has come.
    radii = (np.linalg.norm(points + move, axis=1) / distance / 2).astype(int).clip(max=_WIDEST_SPLAT)
    marked = np.zeros(seen.shape, bool)
    for radius in range(_WIDEST_SPLAT, -1, -1):
        marked, chosen = dilate(marked), is_ahead & (radii == radius)
        marked[rows[chosen], columns[chosen]] = True
    return closing(marked, 2)


def _widths(edges: DepthEdges, height: int) -> Floats:
    """For each depth edge, the radians that the nearer thing spans, across or down, whichever is less."""
    shape = height, 2 * height
    runs = []
    for axis, steps in ((1, edges.right), (0, edges.down)):
        # The pixel after each edge starts a run.
        starts = edges[steps > 0].mask(shape, 1) | edges[steps < 0].mask(shape, 0)
        starts = starts if axis else starts.T
        labels = np.cumsum(starts.astype(np.intp), axis=1)
        if axis:
            labels %= np.maximum(labels[:, -1:], 1)
        labels += np.arange(len(labels))[:, None] * (labels.shape[1] + 1)
        runs.append(np.bincount(labels.ravel())[labels])
    across, down, near = runs[0], runs[1].T, edges.pixels(shape, 1)
    # Measured in its middle, as a round thing is narrow at its rim.
    middle = edges.pixels(shape, 1 + np.where(edges.right, across.take(near), down.take(near)) // 2)
    least = np.minimum(across * np.cos(latitudes(height))[:, None], down)
    return np.asarray(least.take(middle) * np.pi / height, np.float32)
