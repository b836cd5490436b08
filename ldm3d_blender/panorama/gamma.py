"""The sRGB curve, between linear light and the values in a picture. Both may exceed 1."""

import numpy as np

from .sphere import Floats


def to_srgb(linear: Floats) -> Floats:
    curve = 1.055 * np.maximum(linear, 0.0031308) ** (1 / 2.4) - 0.055
    return np.where(linear <= 0.0031308, linear * 12.92, curve).astype(np.float32, copy=False)


def to_linear(srgb: Floats) -> Floats:
    curve = ((np.maximum(srgb, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(srgb <= 0.04045, srgb / 12.92, curve).astype(np.float32, copy=False)
