"""The three layers, as maps that are in order at every pixel."""

from dataclasses import dataclass

import numpy as np

from ..sphere import Floats
from .behind import CLEARANCE, fringe_width
from .grid import Mask, enlarged
from .outlines import Outlines
from .surface import SAME_SURFACE, STRIDE, Surface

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
    front: Floats, outlines: Outlines, middle: Surface, back: Surface, head_travel: float, doubt: int
) -> Stack:
    guess = enlarged(back.nearness, STRIDE)
    has_guess = guess > 0
    guess = np.minimum(np.where(has_guess, guess, front), np.float32(1 / (HEADROOM * head_travel)))
    # A far side is the source of its own guess, and must not break into scraps afloat just above it.
    is_far_side = outlines.mask(front.shape, *range(-4 - fringe_width(doubt), 1)) & ~outlines.mask(
        front.shape, 1, 2
    )
    clearance = np.where(is_far_side, np.float32(1 + 2 * SAME_SURFACE), np.float32(CLEARANCE))
    behind = np.where(front > clearance * guess, guess, front)
    between = np.minimum(enlarged(middle.nearness, STRIDE), front) / np.float32(CLEARANCE)
    between *= between > CLEARANCE * behind
    fringe = outlines.mask(front.shape, *range(1 - fringe_width(doubt), 1)) & has_guess
    return Stack(front, between, behind, outlines.mask(front.shape, 1), fringe)
