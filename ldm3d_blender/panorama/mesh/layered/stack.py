"""The three layers, as maps that are in order at every pixel."""

from dataclasses import dataclass

import numpy as np

from ....imaging.arrays import Floats, Mask
from ....imaging.filters import dilate
from ....imaging.resample import repeat_pixels
from .depth_edges import DepthEdges
from .disocclusion import CLEARANCE
from .matte import fringe_width
from .surface import SAME_SURFACE, STRIDE, Surface

# The back layer keeps this many times the head's travel away, so that the head is always inside it.
HEADROOM = 1.15


@dataclass(frozen=True, eq=False)
class Stack:
    """Disparity maps of one size. `middle` is 0 where absent; `back` equals `front` where it hides nothing.

    `rim` marks the pixels at or beside the near side of a depth edge.
    """

    front: Floats
    middle: Floats
    back: Floats
    rim: Mask


def stack_layers(
    front: Floats,
    depth_edges: DepthEdges,
    middle: Surface,
    back: Surface,
    head_travel: float,
    uncertainty: int,
) -> Stack:
    guess = repeat_pixels(back.disparity, STRIDE)
    guess = np.minimum(np.where(guess > 0, guess, front), np.float32(1 / (HEADROOM * head_travel)))
    # A far side is the source of its own guess, and must not break into scraps afloat just above it.
    is_far_side = depth_edges.mask(
        front.shape, *range(-4 - fringe_width(uncertainty), 1)
    ) & ~depth_edges.mask(front.shape, 1, 2)
    clearance = np.where(is_far_side, np.float32(1 + 2 * SAME_SURFACE), np.float32(CLEARANCE))
    behind = np.where(front > clearance * guess, guess, front)
    between = np.minimum(repeat_pixels(middle.disparity, STRIDE), front)
    between /= CLEARANCE
    between *= between > CLEARANCE * behind
    rim = dilate(depth_edges.mask(front.shape, 1), 1)
    return Stack(front, between, behind, rim)
