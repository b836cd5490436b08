"""Drawing flat triangles into a picture, to find what each pixel shows."""

import numpy as np
from PIL import Image, ImageDraw

from .arrays import Floats, Ints


def covered_pixels(flat: Floats, size: tuple[int, int]) -> tuple[Ints, Ints, Floats]:
    """The flat index of each pixel that is covered, the last triangle on it, and its barycentric weights.

    `flat` is (count, 3, 2), in pixels across and down a picture of `size`, which is width and height.
    """
    canvas = Image.new("I", size, -1)
    draw, cells = ImageDraw.Draw(canvas), np.floor(flat).astype(np.intp)
    # Most of a dense mesh's triangles cover no pixel but those of their corners, and need no drawing.
    large = np.flatnonzero((abs(cells - np.roll(cells, 1, axis=1)) > 1).any(axis=(1, 2)))
    for index, triangle in zip(large.tolist(), flat[large].reshape(-1, 6).tolist(), strict=True):
        draw.polygon(triangle, fill=index)
    drawn = np.array(canvas, np.intp).ravel()
    inside = ((cells >= 0) & (cells < size)).all(axis=2)
    np.maximum.at(drawn, (cells[..., 1] * size[0] + cells[..., 0])[inside], np.nonzero(inside)[0])
    pixels = np.flatnonzero(drawn >= 0)
    faces = drawn[pixels]
    centres = np.column_stack([pixels % size[0], pixels // size[0]]).astype(np.float32) + 0.5
    offsets = flat[faces] - centres[:, None]
    after, last = np.roll(offsets, -1, axis=1), np.roll(offsets, -2, axis=1)
    areas = after[..., 0] * last[..., 1] - after[..., 1] * last[..., 0]
    # A pixel on a triangle's rim may have its centre outside, and takes the rim.
    weights = (areas * np.sign(areas.sum(axis=1, keepdims=True))).clip(1e-9)
    return pixels, faces, weights / weights.sum(axis=1, keepdims=True)
