"""The picture that the hidden layers show: smooth colour, with grain borrowed from beside each depth edge."""

import numpy as np

from ....imaging.arrays import Bytes, Floats
from ....imaging.filters import blur, dilate, erode
from ....imaging.resample import repeat_pixels
from .grid import resized_picture
from .stack import Stack
from .surface import STRIDE, Surface

# Detail finer than this many pixels of the grid counts as grain.
GRAIN_SIZE = 5
# A fill of twice the grid's width takes four times the texture memory, so it must add this much detail,
# as a standard deviation in sRGB levels.
VISIBLE_GRAIN = 1.5


def fill_picture(color: Bytes, stack: Stack, middle: Surface, back: Surface) -> Bytes:
    """A square picture: the back layer's panorama above the middle layer's, which is upside down.

    The two nadirs meet, so filtering never mixes unlike colours. `color` may be larger than the grid.
    """
    color = _at_useful_size(color, back)
    zoom = color.shape[1] // stack.front.shape[1]
    grain = _grain(color, zoom) * repeat_pixels(~dilate(stack.rim, GRAIN_SIZE - 2), zoom)
    seen = color[:: STRIDE * zoom, :: STRIDE * zoom]
    back_color = np.where(back.disparity[..., None] > 0, back.color, seen)
    middle_color = np.where(middle.disparity[..., None] > 0, middle.color, back_color)
    is_guessed = repeat_pixels(back.disparity > 0, STRIDE) & ((stack.back < stack.front) | stack.rim)
    upper = _with_grain(back_color, back, grain, zoom)
    np.copyto(upper, color, where=repeat_pixels(~is_guessed, zoom)[..., None])
    return np.concatenate([upper, _with_grain(middle_color, middle, grain, zoom)[::-1]])


def _at_useful_size(color: Bytes, back: Surface) -> Bytes:
    """As wide as the grid; or twice that, if the surfaces that lend their grain have any that fine."""
    width = back.donor.shape[1] * STRIDE
    if color.shape[1] >= 1.5 * width and (donors := back.donor[back.disparity > 0]).size:
        fine = resized_picture(color, 2 * width)
        rows, columns = np.divmod(donors, width)
        within_pixel = fine[..., 1].reshape(width // 2, 2, width, 2)[rows, :, columns]
        if np.median(within_pixel.std(axis=(1, 2))) > VISIBLE_GRAIN:
            return fine
    return resized_picture(color, width)


def _grain(color: Bytes, zoom: int) -> Floats:
    """Fine light and dark where it covers an area, as on gravel or leaves. Lone edges are left out."""
    brightness = color.astype(np.float32) @ np.array([0.3, 0.6, 0.1], np.float32)
    detail = brightness - blur(brightness, GRAIN_SIZE * zoom)
    stride = STRIDE * zoom
    calmest = erode(blur(abs(detail[::stride, ::stride]), 1), GRAIN_SIZE - 1)
    limit = repeat_pixels(4 * calmest, stride)
    grain: Floats = np.clip(detail, -limit, limit)
    return grain


def _with_grain(smooth: Floats, surface: Surface, grain: Floats, zoom: int) -> Bytes:
    width, stride = grain.shape[1], STRIDE * zoom
    picture = resized_picture(smooth.round().astype(np.uint8), width).copy()
    rows, columns = np.nonzero(repeat_pixels(surface.disparity > 0, stride))
    down, across = np.divmod(surface.donor[rows // stride, columns // stride], width // zoom)
    donor = (down * zoom + rows % stride) * width + across * zoom + columns % stride
    picture[rows, columns] = np.clip(
        picture[rows, columns] + grain.take(donor, mode="clip")[:, None] + 0.5, 0, 255
    )
    return picture
