"""A picture of the distances that a world is built from."""

import numpy as np

from ...imaging.arrays import Bytes
from ...imaging.resample import nearest
from .distances import Shape, sky_mask

# Keeps the farthest surface visibly apart from the black sky.
DARKEST_SURFACE = 32


def depth_picture(distances: Shape, width: int) -> Bytes:
    """Grey sRGB, (width / 2, width, 3): near is white, each doubling of distance is equally darker,
    and the sky is black."""
    distance = nearest(distances.distance, max(1, width // 2))
    is_surface = ~sky_mask(distance)
    grey = np.zeros(distance.shape, np.uint8)
    if is_surface.any():
        level = np.log2(np.minimum(distance[is_surface], distances.far))
        near, far = np.percentile(level, [0.5, 99.5])
        grey[is_surface] = np.interp(level, [near, max(far, near + 1)], [255, DARKEST_SURFACE]).round()
    return np.repeat(grey[..., None], 3, axis=-1)
