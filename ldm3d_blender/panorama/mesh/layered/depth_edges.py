"""Finding the depth edges: the places where one surface ends in front of another."""

from dataclasses import dataclass

import numpy as np

from ....imaging.arrays import Floats, Ints, Mask
from ....imaging.filters import closing, dilate, neighbours, shifted
from ....imaging.resample import repeat_pixels
from .grid import pixel_at

# Steps in disparity, as a share of the nearer side's. A weak step counts only beside a strong one.
WEAK_STEP = 0.04
STRONG_STEP = 0.1
# Depth edges are counted in windows of 3 x 3 blocks.
BLOCK = 8
FEWEST_IN_WINDOW = 4
MOST_IN_WINDOW = 170


@dataclass(frozen=True, eq=False)
class DepthEdges:
    """Pairs of neighbouring pixels on different surfaces, each array (pairs,).

    `rows` and `columns` give the farther pixel; the nearer one is `down` and `right` (-1, 0 or 1) of it.
    """

    rows: Ints
    columns: Ints
    down: Ints
    right: Ints

    def __getitem__(self, chosen: Mask | Ints) -> "DepthEdges":
        return DepthEdges(self.rows[chosen], self.columns[chosen], self.down[chosen], self.right[chosen])

    def pixels(self, shape: tuple[int, ...], steps: int | Ints) -> Ints:
        """Flat indices `steps` across each depth edge: 0 is the farther pixel, 1 the nearer."""
        return pixel_at(shape, self.rows + steps * self.down, self.columns + steps * self.right)

    def mask(self, shape: tuple[int, ...], *steps: int) -> Mask:
        marked = np.zeros(shape, bool)
        for each in steps:
            marked.flat[self.pixels(shape, each)] = True
        return marked


def find_depth_edges(
    disparity: Floats, may_cut: Mask, least_jump: float, keeps_clutter: bool = False
) -> tuple[Floats, DepthEdges]:
    """The map without flying pixels and clutter, and its edges that jump by `least_jump` or more."""
    disparity = _without_mixed_pixels(disparity, _steps(disparity, least_jump))
    steps = _steps(disparity, least_jump)
    # Leaves and noise have more depth edges than triangles could follow. They become one solid thing.
    clutter = _count_in_windows(steps, disparity.shape) > MOST_IN_WINDOW
    if clutter.any() and not keeps_clutter:
        is_cluttered = repeat_pixels(dilate(clutter, 1), BLOCK)
        disparity = np.where(is_cluttered, closing(disparity, BLOCK // 2), disparity)
        steps = _steps(disparity, least_jump)
    far, near = (disparity.take(steps.pixels(disparity.shape, side)) for side in (0, 1))
    strong = _count_in_windows(steps[near - far > STRONG_STEP * near], disparity.shape)
    is_supported = repeat_pixels(dilate(strong >= FEWEST_IN_WINDOW, 1), BLOCK)
    return disparity, steps[(is_supported & may_cut)[steps.rows, steps.columns]]


def _steps(disparity: Floats, least_jump: float) -> DepthEdges:
    """Steps that the slope on neither side explains, which spares floors seen at a grazing angle."""
    found = []
    for down, right in (0, 1), (1, 0):
        following = shifted(disparity, down, right)
        is_step = abs(following - disparity) > np.maximum(
            WEAK_STEP * np.maximum(disparity, following), least_jump
        )
        rows, columns = np.nonzero(is_step)
        falls = disparity[rows, columns] > following[rows, columns]
        sign = np.where(falls, -1, 1)
        found.append(
            [rows + falls * down, (columns + falls * right) % disparity.shape[1], sign * down, sign * right]
        )
    steps = DepthEdges(*np.concatenate(found, axis=1))
    rises = np.diff([disparity.take(steps.pixels(disparity.shape, each)) for each in range(-2, 4)], axis=0)
    # A second depth edge one or two pixels away is not a slope.
    slope = np.minimum(np.maximum(rises[1], rises[3]), np.maximum(rises[0], rises[4]))
    return steps[rises[2] > 2 * slope]


def _without_mixed_pixels(disparity: Floats, steps: DepthEdges) -> Floats:
    """Anti-aliasing leaves a pixel afloat between two surfaces. It joins the one that it is closer to."""
    shape = disparity.shape
    behind, mixed, ahead = (disparity.take(steps.pixels(shape, side)) for side in (0, 1, 2))
    beyond = disparity.take(steps.pixels(shape, 3))
    afloat = (ahead - mixed > WEAK_STEP * ahead) & (ahead - mixed > 4 * abs(beyond - ahead))
    cleaned = disparity.copy()
    cleaned.flat[steps.pixels(shape, 1)[afloat]] = np.where(ahead - mixed < mixed - behind, ahead, behind)[
        afloat
    ]
    return cleaned


def _count_in_windows(steps: DepthEdges, shape: tuple[int, ...]) -> Ints:
    height, width = shape[0] // BLOCK, shape[1] // BLOCK
    blocks = steps.rows // BLOCK * width + steps.columns // BLOCK
    counts = np.bincount(blocks, minlength=height * width).reshape(height, width)
    rows = counts + np.add(*neighbours(counts, 0))
    return np.asarray(rows + np.add(*neighbours(rows, 1)))
