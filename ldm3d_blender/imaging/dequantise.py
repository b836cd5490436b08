"""Smoothing away the terraces that 8 bits leave in an equirectangular depth map."""

import numpy as np

from .arrays import Floats
from .filters import blur, neighbours
from .resample import subsample

BYTE_STEP = 1 / 255


def is_eight_bit(values: Floats) -> bool:
    levels = subsample(values) / BYTE_STEP
    return bool(np.nanmax(abs(levels - levels.round()), initial=0) < 0.001)


def dequantise(values: Floats) -> Floats:
    """8-bit values made smooth. Slopes and edges pass unchanged, and nothing moves by over one level."""
    smooth = values.copy()
    # The widest terraces, some 15° across, are at the poles; each pass reaches twice as far as the last.
    widest = int(np.log2(len(values) / 16))
    for step in (*2 ** np.arange(widest + 1), 3, 1):
        for axis in (0, 1):
            bend = np.add(*neighbours(smooth, axis, step)) * np.float32(0.5) - smooth
            # Rounding bends a surface by under a level, and JPEG noise by a little more, but only nearby.
            limit = np.float32(BYTE_STEP * (2 if step < 4 else 0.8))
            bend *= (1 - abs(bend) / limit).clip(0, 0.5)
            bend[np.isnan(bend)] = 0
            smooth += bend
    # Smoothing flattens curves a little. Rounding errors average to zero, so what is left is that loss.
    change = (smooth - values).clip(-BYTE_STEP, BYTE_STEP)
    loss = blur(np.nan_to_num(change), max(1, round(2.0**widest) - 1))
    return np.asarray(values + (change - loss).clip(-BYTE_STEP, BYTE_STEP))
