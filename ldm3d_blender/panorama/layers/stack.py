"""The three layers, as maps that are in order at every pixel."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..planes import Mask
from ..sphere import Floats
from .behind import CLEARANCE, fringe_width
from .grid import enlarged, spread
from .outlines import Outlines
from .surface import SAME_SURFACE, STRIDE, Surface

# The back layer keeps this many times the head's travel away, so that the head is always inside it.
HEADROOM = 1.15


@dataclass(frozen=True, eq=False)
class Stack:
    """Nearness maps of one size. `middle` is 0 where absent; `back` equals `front` where it hides nothing.

    `rim` marks the pixels at or beside the near side of an outline, and `fringe` those along its far side.
    `nudge`, (height, width, 2), leads right and down from a fringe pixel to one that is not tinted.
    """

    front: Floats
    middle: Floats
    back: Floats
    rim: Mask
    fringe: Mask
    nudge: NDArray[np.int8]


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
    between = np.minimum(enlarged(middle.nearness, STRIDE), front)
    between /= CLEARANCE
    between *= between > CLEARANCE * behind
    fringe = outlines.mask(front.shape, *range(1 - fringe_width(doubt), 1)) & has_guess
    rim = spread(outlines.mask(front.shape, 1), 1, np.logical_or)
    return Stack(front, between, behind, rim, fringe, _nudges(front, outlines, fringe_width(doubt)))


def _nudges(front: Floats, outlines: Outlines, fringe: int) -> NDArray[np.int8]:
    edge, clean = (front.take(outlines.pixels(front.shape, steps)) for steps in (0, -fringe))
    wide = outlines[abs(clean - edge) < SAME_SURFACE * edge]
    nudge = np.zeros((front.size, 2), np.int8)
    for steps in range(1 - fringe, 1):
        pixels = wide.pixels(front.shape, steps)
        nudge[pixels, abs(wide.down)] = -(wide.down + wide.right) * (fringe + steps)
    return nudge.reshape(*front.shape, 2)
