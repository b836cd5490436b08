"""Making a shape's outlines show in a picture, so that the model does not paint the floor over a bed."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...imaging.arrays import Floats, Ints, Size
from ...imaging.resample import nearest
from ...panorama.mesh.layered.depth_edges import find_depth_edges
from ...panorama.shape.distances import Shape
from ...panorama.sphere import pixel_directions
from ..sampling.tiling import LATENT

# A surface is concave where its neighbours' middle stands this many pixels' widths before it.
_CREASE = 0.15
# The mean step over red, green and blue that plainly sets a thing off, and the share of its outline that
# should have it.
_CONTRAST, _SHOWN = 0.2, 0.8


@dataclass(frozen=True, eq=False)
class Thing:
    """Flat indices: of its own pixels, and of pairs a latent's width either side of its outline."""

    pixels: Ints
    inside: Ints
    outside: Ints


def find_things(shape: Shape, size: Size) -> list[Thing]:
    """The locally convex patches of a shape that stand before something else, the farthest first."""
    distance = nearest(np.minimum(shape.distance, np.float32(shape.far)), size[0])
    labels = _convex_patches(distance)
    _, edges = find_depth_edges(np.reciprocal(distance), np.ones(size, bool), 0)
    inside, outside = (edges.pixels(size, steps) for steps in (LATENT // 2, -LATENT // 2))
    owners = np.where(labels.take(inside) == labels.take(outside), 0, labels.take(inside))
    found, lengths = np.unique(owners[owners > 0], return_counts=True)
    things = [
        Thing(np.flatnonzero(labels == each), inside[owners == each], outside[owners == each])
        for each in found[lengths > 2 * LATENT]
    ]
    # A wall with a doorway has little outline for its size, and must keep what is painted on it.
    things = [thing for thing in things if len(thing.inside) > len(thing.pixels) ** 0.5]
    return sorted(things, key=lambda thing: -distance.take(thing.pixels).mean())


def set_off(color: Floats, things: Sequence[Thing]) -> Floats:
    """`color`, (3, height, width), with each thing changed as little as makes its outline show.

    What is painted across a thing is evened out, and its colour moves away from its background's.
    """
    pixels = color.reshape(3, -1).T.copy()
    amounts = np.linspace(0, 1, 11)[:, None, None]
    for thing in things:
        mean, near, far = pixels[thing.pixels].mean(axis=0), pixels[thing.inside], pixels[thing.outside]
        away = mean - far.mean(axis=0)
        ways = np.array([away / max(abs(away).mean(), 1e-6), (1, 1, 1), (-1, -1, -1)])
        targets = (mean + 2 * _CONTRAST * ways).clip(0, 1)
        tried = near + amounts * (targets[:, None, None] - near)
        shown = (abs(tried - far).mean(axis=-1) > _CONTRAST).mean(axis=-1)
        cost = amounts[:, 0, 0] + 10 * np.maximum(_SHOWN - shown, 0)
        way, amount = np.unravel_index(cost.argmin(), cost.shape)
        pixels[thing.pixels] += amounts[amount] * (targets[way] - pixels[thing.pixels])
    return pixels.T.reshape(color.shape)


def _convex_patches(distance: Floats) -> Ints:
    """Labels from 1, and 0 along concave creases and depth edges, which part them."""
    height, width = distance.shape
    points = np.pad(pixel_directions(height, width) * distance[..., None], ((1, 1), (0, 0), (0, 0)), "edge")
    middle = points[1:-1]
    pairs = (points[:-2], points[2:]), (np.roll(middle, 1, axis=1), np.roll(middle, -1, axis=1))
    down, across = (after - before for before, after in pairs)
    normals = np.cross(down, across)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True).clip(1e-20)
    rises = [(((before + after) / 2 - middle) * normals).sum(axis=-1) for before, after in pairs]
    is_step = [abs(np.linalg.norm(after, axis=-1) / distance - 1) > 0.1 for _, after in pairs]
    is_smooth = (np.maximum(*rises) < _CREASE * distance * np.pi / height) & ~np.logical_or(*is_step)
    labels = cv2.connectedComponents(is_smooth.astype(np.uint8), connectivity=4)[1]
    for left, right in {(a, b) for a, b in labels[:, [0, -1]].tolist() if a and b}:
        labels[labels == right] = left
    return np.asarray(labels, np.intp)
