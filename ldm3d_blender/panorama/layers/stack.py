"""The three layers as maps that are in order at every pixel, and the picture that the hidden two show."""

from dataclasses import dataclass

import numpy as np

from ..rgbd import Bytes
from ..sphere import Floats
from .behind import CLEARANCE, FRINGE, STRIDE, Surface
from .grid import Mask, enlarged, resized_picture
from .outlines import Outlines

# The back layer keeps this many times the head's travel away, so that the head is always inside it.
HEADROOM = 1.15


@dataclass(frozen=True, eq=False)
class Stack:
    """Nearness maps of one size. `middle` is 0 where absent; `back` equals `front` where it hides nothing.

    `rim` marks the near side of the front's outlines, and `fringe` the pixels along their far side.
    """

    front: Floats
    middle: Floats
    back: Floats
    rim: Mask
    fringe: Mask


def stack_layers(
    front: Floats, outlines: Outlines, middle: Surface, back: Surface, head_travel: float
) -> Stack:
    guess = enlarged(back.nearness, STRIDE)
    has_guess = guess > 0
    guess = np.minimum(np.where(has_guess, guess, front), np.float32(1 / (HEADROOM * head_travel)))
    behind = np.where(front > CLEARANCE * guess, guess, front)
    between = np.minimum(enlarged(middle.nearness, STRIDE), front) / np.float32(CLEARANCE)
    between *= between > CLEARANCE * behind
    fringe = outlines.mask(front.shape, *range(1 - FRINGE, 1)) & has_guess
    return Stack(front, between, behind, outlines.mask(front.shape, 1), fringe)


def fill_picture(color: Bytes, stack: Stack, middle: Surface, back: Surface) -> Bytes:
    """A square picture: the back layer's panorama above the middle layer's, which is upside down.

    The two nadirs meet, so filtering never mixes unlike colours.
    """
    own = color[::STRIDE, ::STRIDE]
    has_back, has_middle = back.nearness > 0, middle.nearness > 0
    back_color = np.where(has_back[..., None], back.color.round().astype(np.uint8), own)
    middle_color = np.where(has_middle[..., None], middle.color.round().astype(np.uint8), back_color)
    is_guessed = enlarged(has_back, STRIDE) & ((stack.back < stack.front) | stack.fringe | stack.rim)
    width = color.shape[1]
    upper = np.where(is_guessed[..., None], resized_picture(back_color, width), color)
    return np.concatenate([upper, resized_picture(middle_color, width)[::-1]])
