"""Handing the pixels that a near thing tints to that thing, so that it leaves no ghost when the head moves.

Painting them out of the background would do that too, but would change the picture seen from the eye.
"""

import numpy as np

from ....imaging.arrays import Bytes, Floats
from .depth_edges import DepthEdges
from .surface import SAME_SURFACE

# In sRGB levels. A fainter line is not noticed on the background.
VISIBLE_TINT = 10.0


def fringe_width(uncertainty: int) -> int:
    """Pixels on a depth edge's far side that the near side may have tinted."""
    return 2 + uncertainty // 4


def with_fringes(disparity: Floats, edges: DepthEdges, color: Bytes, uncertainty: int) -> Floats:
    """The map with each near surface grown over the far pixels whose colour leans toward its own."""
    steps = -np.arange(fringe_width(uncertainty) + 1)[:, None]
    far, near = edges.pixels(disparity.shape, steps), edges.pixels(disparity.shape, 1)
    colors = color.reshape(-1, 3)
    clean = colors[far[-1]].astype(np.float32)
    contrast = colors[near] - clean
    toward_near = contrast / np.linalg.norm(contrast, axis=1, keepdims=True).clip(1)
    is_tinted = ((colors[far] - clean) * toward_near).sum(axis=2) > VISIBLE_TINT
    # A chink narrower than the fringe has no clean colour to go by, and must stay open.
    is_wide = (abs(disparity.take(far) / disparity.take(far[0]) - 1) < SAME_SURFACE).all(axis=0)
    step, edge = np.nonzero(np.logical_and.accumulate(is_tinted) & is_wide)
    grown = disparity.copy()
    np.maximum.at(grown.ravel(), far[step, edge], disparity.take(near[edge]))
    return grown
