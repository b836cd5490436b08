"""Finding the outlines: the places where one surface ends in front of another."""

from dataclasses import dataclass

import numpy as np

from ..planes import Mask
from ..sphere import Floats
from .grid import Ints, closed, enlarged, pixel_at, shifted, spread

# Steps in nearness, as a share of the nearer side's. A weak step counts only beside a strong one.
WEAK_STEP = 0.04
STRONG_STEP = 0.1
# Outlines are counted in windows of 3 x 3 blocks.
BLOCK = 8
FEWEST_IN_WINDOW = 4
MOST_IN_WINDOW = 170


@dataclass(frozen=True, eq=False)
class Outlines:
    """Pairs of neighbouring pixels on different surfaces, each array (pairs,).

    `rows` and `columns` give the farther pixel; the nearer one is `down` and `right` (-1, 0 or 1) of it.
    """

    rows: Ints
    columns: Ints
    down: Ints
    right: Ints

    def __getitem__(self, chosen: Mask | Ints) -> "Outlines":
        return Outlines(self.rows[chosen], self.columns[chosen], self.down[chosen], self.right[chosen])

    def pixels(self, shape: tuple[int, ...], steps: int | Ints) -> Ints:
        """Flat indices `steps` across each outline: 0 is the farther pixel, 1 the nearer."""
        return pixel_at(shape, self.rows + steps * self.down, self.columns + steps * self.right)

    def mask(self, shape: tuple[int, ...], *steps: int) -> Mask:
        marked = np.zeros(shape, bool)
        for each in steps:
            marked.flat[self.pixels(shape, each)] = True
        return marked


def find_outlines(nearness: Floats, may_cut: Mask, least_jump: float) -> tuple[Floats, Outlines]:
    """The map without in-between pixels and clutter, and its outlines that jump by `least_jump` or more."""
    nearness = _without_mixed_pixels(nearness, _steps(nearness, least_jump))
    steps = _steps(nearness, least_jump)
    # Leaves and noise have more outlines than triangles could follow. They become one solid thing.
    clutter = _count_in_windows(steps, nearness.shape) > MOST_IN_WINDOW
    if clutter.any():
        is_cluttered = enlarged(spread(clutter, 1, np.logical_or), BLOCK)
        nearness = np.where(is_cluttered, closed(nearness, BLOCK // 2), nearness)
        steps = _steps(nearness, least_jump)
    far, near = (nearness.take(steps.pixels(nearness.shape, side)) for side in (0, 1))
    strong = _count_in_windows(steps[near - far > STRONG_STEP * near], nearness.shape)
    is_supported = enlarged(spread(strong >= FEWEST_IN_WINDOW, 1, np.logical_or), BLOCK)
    return nearness, steps[(is_supported & may_cut)[steps.rows, steps.columns]]


def _steps(nearness: Floats, least_jump: float) -> Outlines:
    """Steps that the slope on neither side explains, which spares floors seen at a grazing angle."""
    found = []
    for down, right in (0, 1), (1, 0):
        following = shifted(nearness, down, right)
        is_step = abs(following - nearness) > np.maximum(
            WEAK_STEP * np.maximum(nearness, following), least_jump
        )
        rows, columns = np.nonzero(is_step)
        falls = nearness[rows, columns] > following[rows, columns]
        sign = np.where(falls, -1, 1)
        found.append(
            [rows + falls * down, (columns + falls * right) % nearness.shape[1], sign * down, sign * right]
        )
    steps = Outlines(*np.concatenate(found, axis=1))
    rises = np.diff([nearness.take(steps.pixels(nearness.shape, each)) for each in range(-2, 4)], axis=0)
    # A second outline one or two pixels away is not a slope.
    slope = np.minimum(np.maximum(rises[1], rises[3]), np.maximum(rises[0], rises[4]))
    return steps[rises[2] > 2 * slope]


def _without_mixed_pixels(nearness: Floats, steps: Outlines) -> Floats:
    """Anti-aliasing leaves a pixel afloat between two surfaces. It joins the one that it is closer to."""
    shape = nearness.shape
    behind, mixed, ahead = (nearness.take(steps.pixels(shape, side)) for side in (0, 1, 2))
    beyond = nearness.take(steps.pixels(shape, 3))
    afloat = (ahead - mixed > WEAK_STEP * ahead) & (ahead - mixed > 4 * abs(beyond - ahead))
    cleaned = nearness.copy()
    cleaned.flat[steps.pixels(shape, 1)[afloat]] = np.where(ahead - mixed < mixed - behind, ahead, behind)[
        afloat
    ]
    return cleaned


def _count_in_windows(steps: Outlines, shape: tuple[int, ...]) -> Ints:
    height, width = shape[0] // BLOCK, shape[1] // BLOCK
    blocks = steps.rows // BLOCK * width + steps.columns // BLOCK
    counts = np.bincount(blocks, minlength=height * width).reshape(height, width)
    return spread(counts, 1, np.add)
