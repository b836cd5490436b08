"""Guessing what lies behind the outlines, from their far sides only.

Each outline's far surface is carried on, along its row or column, for as long as it stays hidden and a
moved head could see it. The first surface to arrive at a pixel is the likeliest. If another passes well
behind that one, both are kept: a post may hide a chair that hides a wall.
"""

from dataclasses import dataclass

import numpy as np

from ..planes import Mask
from ..rgbd import Bytes
from ..sphere import Floats, latitudes
from .grid import Ints, spread
from .outlines import Outlines
from .surface import SAME_SURFACE, STRIDE, Surface

# A surface is hidden by one that is nearer by this factor.
CLEARANCE = 1.02
# Rows and columns cross outlines at a slant, and coarse triangles eat into the fill's far end.
SPARE_REACH = 1.7
# Horizons, skirting boards and table tops run level, so a guess along a row is the better one.
COLUMN_HANDICAP = 2.0
# What shows through a chink is tinted by its frame, so it counts as this many pixels further away.
NARROW_HANDICAP = 16
# Lengths in pixels: over which a slope is measured, and after which borrowed grain repeats.
SLOPE_BASELINE, GRAIN_PERIOD = 5, 24
COLOR_SAMPLES = 5


@dataclass(frozen=True, eq=False)
class _Guesses:
    """One entry for each pixel that each outline reaches.

    `pixel` is a flat index on the strided grid. `source`, which gives the colour, is one on the full grid.
    The rest are as in `Surface`.
    """

    pixel: Ints
    nearness: Floats
    travelled: Floats
    source: Ints
    donor: Ints

    def __getitem__(self, chosen: Mask) -> "_Guesses":
        at = np.flatnonzero(chosen)
        return _Guesses(
            self.pixel[at], self.nearness[at], self.travelled[at], self.source[at], self.donor[at]
        )


def fringe_width(doubt: int) -> int:
    """Pixels on an outline's far side that the near side may have tinted."""
    return 2 + doubt // 4


def surfaces_behind(
    nearness: Floats, color: Bytes, outlines: Outlines, head_travel: float, doubt: int
) -> tuple[Surface, Surface]:
    """The middle surface, present only where two are hidden, and the back one.

    `doubt` is how unsure the outlines are, in pixels: colour is taken from beyond it.
    """
    shape = nearness[::STRIDE, ::STRIDE].shape
    on_grid = np.where(outlines.down == 0, outlines.rows, outlines.columns) % STRIDE == 0
    guesses = _guesses(nearness, color, outlines[on_grid], head_travel, doubt)
    first, remaining = _first_surface(guesses, color, shape)
    second, _ = _first_surface(remaining, color, shape)
    # Unsure outlines disagree about small things, which would float as scraps.
    has_two = spread(spread(second.nearness > 0, doubt, np.logical_and), doubt, np.logical_or)
    return first.only(has_two).grown(1).softened(), second.where(has_two, first).grown(2).softened()


def _guesses(nearness: Floats, color: Bytes, outlines: Outlines, head_travel: float, doubt: int) -> _Guesses:
    shape, fringe = nearness.shape, fringe_width(doubt)
    start, slope, margin = _far_sides(nearness, outlines, 2 + doubt // 2)
    outline, steps, guess = _carry_on(nearness, outlines, start, slope, fringe, head_travel)
    reached = outlines[outline]
    rows, columns = np.divmod(reached.pixels(shape, steps), shape[1])
    travelled = (steps + fringe + 1) * np.where(reached.down, COLUMN_HANDICAP, 1)
    travelled += NARROW_HANDICAP * (margin == 0)[outline]
    source = _color_sources(nearness, color, outlines, margin, doubt)[outline]
    donor = reached.pixels(shape, steps % GRAIN_PERIOD - GRAIN_PERIOD - margin[outline])
    # The outline itself has no grain, and stands in for a donor on some other surface.
    donor = np.where(
        abs(nearness.take(donor) - guess) < 3 * SAME_SURFACE * guess, donor, reached.pixels(shape, 0)
    )
    pixel = rows // STRIDE * (shape[1] // STRIDE) + columns // STRIDE
    return _Guesses(pixel, guess.astype(np.float32), travelled.astype(np.float32), source, donor)


def _far_sides(nearness: Floats, outlines: Outlines, margin: int) -> tuple[Floats, Floats, Ints]:
    """Each far surface's nearness at the outline, its slope per pixel, and how far back to take colour."""
    edge, *samples = (
        nearness.take(outlines.pixels(nearness.shape, -steps))
        for steps in (0, margin, margin + SLOPE_BASELINE, margin + 2 * SLOPE_BASELINE)
    )
    # The gentler of two slopes, and none if they disagree: noise and other outlines upset only one.
    close, distant = samples[0] - samples[1], samples[1] - samples[2]
    slope = np.where(abs(close) < abs(distant), close, distant) * (close * distant > 0) / SLOPE_BASELINE
    is_wide = abs(samples[0] + slope * margin - edge) < SAME_SURFACE * edge
    is_clear = ~spread(outlines.mask(nearness.shape, 1), 1, np.logical_or)
    return edge, slope * is_wide, margin * (is_wide & is_clear.take(outlines.pixels(nearness.shape, -margin)))


def _color_sources(nearness: Floats, color: Bytes, outlines: Outlines, margin: Ints, doubt: int) -> Ints:
    """The pixel whose colour each far surface is carried on in: of several, the most typical.

    An unsure outline may leave a strip of the near thing, such as a door's frame, on its far side.
    """
    steps = margin + doubt * np.arange(COLOR_SAMPLES)[:, None]
    samples = outlines.pixels(nearness.shape, -steps)
    edge = nearness.take(outlines.pixels(nearness.shape, 0))
    is_far = np.logical_and.accumulate(nearness.take(samples) < (1 + 3 * SAME_SURFACE) * edge)
    samples = np.where(is_far, samples, samples[0])
    colors = color.reshape(-1, 3)[samples].astype(np.int16)
    unlikeness = abs(colors[:, None] - colors).sum(axis=(1, 3))
    return np.asarray(np.take_along_axis(samples, unlikeness.argmin(axis=0)[None], axis=0)[0])


def _carry_on(
    nearness: Floats, outlines: Outlines, start: Floats, slope: Floats, fringe: int, head_travel: float
) -> tuple[Ints, Ints, Floats]:
    """For each strided pixel reached: by which outline, after how many steps, and at what nearness."""
    height, width = nearness.shape
    is_column = outlines.down != 0
    pixel_angle = 2 * np.pi / width * np.where(is_column, 1, np.cos(latitudes(height))[outlines.rows])
    reach_per_jump = SPARE_REACH * head_travel / pixel_angle
    # Nothing hidden lies beyond all that its row shows: this is what carries floors under furniture.
    row_limit = np.percentile(nearness[:, ::4], 1, axis=1).astype(np.float32)
    first_step = (np.where(is_column, outlines.rows, outlines.columns) + fringe) % STRIDE - fringe

    found = []
    alive = np.arange(len(start))
    for advance in range(0, width // 4, STRIDE):
        steps = first_step[alive] + advance
        rows = outlines.rows[alive] + steps * outlines.down[alive]
        front = nearness.take(outlines[alive].pixels(nearness.shape, steps))
        limit = np.minimum(row_limit.take(rows, mode="clip"), front)
        guess = np.maximum(start[alive] + slope[alive] * steps, limit)
        is_hidden = (front > CLEARANCE * guess) & (steps < (front - guess) * reach_per_jump[alive] + 4)
        is_fringe = (steps <= 0) & (abs(front - guess) < SAME_SURFACE * front)
        kept = (is_hidden | is_fringe) & (rows >= 0) & (rows < height)
        found.append((alive[kept], steps[kept], guess[kept]))
        alive = alive[kept | (steps <= 0)]
        if not len(alive):
            break
    outline, steps, guess = map(np.concatenate, zip(*found, strict=True))
    return outline, steps, guess


def _first_surface(guesses: _Guesses, color: Bytes, shape: tuple[int, ...]) -> tuple[Surface, _Guesses]:
    """The blend of each pixel's first guess with those that agree, and the guesses that lie behind it."""
    size = shape[0] * shape[1]
    shortest = np.full(size, np.inf, np.float32)
    np.minimum.at(shortest, guesses.pixel, guesses.travelled)
    winners = guesses[guesses.travelled == shortest[guesses.pixel]]
    first, donor = np.zeros(size, np.float32), np.zeros(size, np.intp)
    np.maximum.at(first, winners.pixel, winners.nearness)
    donor[winners.pixel] = winners.donor
    lead = guesses.nearness / first[guesses.pixel] - 1

    alike = guesses[abs(lead) <= SAME_SURFACE]
    weights = alike.travelled**-2
    total = np.maximum(np.bincount(alike.pixel, weights, size), 1e-12)
    channels = [alike.nearness, *color.reshape(-1, 3).take(alike.source, axis=0).T]
    nearness, *rgb = (
        (np.bincount(alike.pixel, weights * each, size) / total).astype(np.float32).reshape(shape)
        for each in channels
    )
    surface = Surface(nearness, np.stack(rgb, axis=-1), shortest.reshape(shape), donor.reshape(shape))
    return surface, guesses[lead < -SAME_SURFACE]
