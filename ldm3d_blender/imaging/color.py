"""The sRGB curve, on either side of which values may exceed 1, and rounding to a file's levels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats


def to_srgb(linear: Floats) -> Floats:
    curve = 1.055 * np.maximum(linear, 0.0031308) ** (1 / 2.4) - 0.055
    return np.where(linear <= 0.0031308, linear * 12.92, curve).astype(np.float32, copy=False)


def to_linear(srgb: Floats) -> Floats:
    curve = ((np.maximum(srgb, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(srgb <= 0.04045, srgb / 12.92, curve).astype(np.float32, copy=False)


def quantise(values: NDArray[Any], kind: type[np.uint8 | np.uint16] = np.uint8) -> NDArray[Any]:
    """Values in [0, 1] as 8 or 16 bits."""
    levels = np.asarray(values.clip(0, 1) * np.iinfo(kind).max)
    return np.asarray(np.rint(levels, out=levels), kind)
