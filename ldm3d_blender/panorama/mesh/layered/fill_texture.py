"""The picture that the hidden layers show."""

import numpy as np

from ....imaging.arrays import Bytes, Floats
from ....imaging.filters import blur, dilate, erode
from ....imaging.resample import repeat_pixels
from .grid import resized_picture
from .stack import Stack
from .surface import STRIDE, Surface

# Detail finer than this many pixels counts as grain.
GRAIN_SIZE = 5


def fill_picture(color: Bytes, stack: Stack, middle: Surface, back: Surface) -> Bytes:
    """A square picture: the back layer's panorama above the middle layer's, which is upside down.

    The two nadirs meet, so filtering never mixes unlike colours.
    """
    grain = _grain(color) * ~dilate(stack.rim, GRAIN_SIZE - 2)
    back_color = np.where(back.disparity[..., None] > 0, back.color, color[::STRIDE, ::STRIDE])
    middle_color = np.where(middle.disparity[..., None] > 0, middle.color, back_color)
    is_guessed = repeat_pixels(back.disparity > 0, STRIDE) & ((stack.back < stack.front) | stack.rim)
    upper = np.where(is_guessed[..., None], _with_grain(back_color, back, grain), color)
    return np.concatenate([upper, _with_grain(middle_color, middle, grain)[::-1]])


def _grain(color: Bytes) -> Floats:
    """Fine light and dark where it covers an area, as on gravel or leaves. Lone edges are left out."""
    brightness = color.astype(np.float32) @ np.array([0.3, 0.6, 0.1], np.float32)
    detail = brightness - blur(brightness, GRAIN_SIZE)
    calmest = erode(blur(abs(detail[::STRIDE, ::STRIDE]), 1), GRAIN_SIZE - 1)
    limit = repeat_pixels(4 * calmest, STRIDE)
    grain: Floats = np.clip(detail, -limit, limit)
    return grain


def _with_grain(smooth: Floats, surface: Surface, grain: Floats) -> Bytes:
    width = grain.shape[1]
    picture = resized_picture(smooth.round().astype(np.uint8), width).copy()
    rows, columns = np.nonzero(repeat_pixels(surface.disparity > 0, STRIDE))
    donor = surface.donor[rows // STRIDE, columns // STRIDE] + rows % STRIDE * width + columns % STRIDE
    picture[rows, columns] = np.clip(
        picture[rows, columns] + grain.take(donor, mode="clip")[:, None] + 0.5, 0, 255
    )
    return picture
