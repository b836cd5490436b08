"""Where a capture's hidden layers still hold. Comparing pictures catches edits, paint and guides alike."""

from dataclasses import replace

import numpy as np
from PIL import Image

from ...imaging.arrays import Bytes, Floats
from ...imaging.filters import dilate
from ...imaging.resample import BILINEAR
from ..shape.distances import Shape
from ..sphere import pixel_indices
from .layers import HiddenLayers

# Columns and rows. Cells of three degrees are so coarse that an upscale is no change.
_GRID = 120, 60
# In sRGB levels, and in the logarithm of distance.
_NOTICEABLE = 8, 8, 8, 0.02
# In a picture that is mostly new, a cell can keep its colour only by chance.
_MOSTLY = 0.75


def fingerprint(color: Bytes, shape: Shape) -> Floats:
    """The mean colour and mean log distance in each cell of a coarse grid, (rows, columns, 4)."""
    pictures = color, np.log(shape.distance)
    return np.dstack([np.asarray(Image.fromarray(each).resize(_GRID, BILINEAR)) for each in pictures])


def still_true(hidden: HiddenLayers, color: Bytes, shape: Shape) -> HiddenLayers | None:
    """Without the tiles behind whatever has changed since the capture, if any are left."""
    is_changed = dilate((abs(fingerprint(color, shape) - hidden.basis) / _NOTICEABLE).max(axis=-1)) > 1
    kept = ~is_changed[pixel_indices(hidden.points(), is_changed.shape)].any(axis=(1, 2))
    if is_changed.mean() > _MOSTLY or not kept.any():
        return None
    names = "tiles", "distance", "is_new", "color"
    return replace(hidden, **{name: getattr(hidden, name)[kept] for name in names})
