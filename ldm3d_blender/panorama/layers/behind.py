"""Guessing what lies behind the outlines, from their far sides only.

Each outline's far surface is carried on, along its row or column, for as long as it stays hidden and a
moved head could see it. The first surface to arrive at a pixel is the likeliest. If another passes well
behind that one, both are kept: a post may hide a chair that hides a wall.
"""

from dataclasses import dataclass

import numpy as np

from ..rgbd import Bytes
from ..sphere import Floats, latitudes
from .grid import Ints, Mask, pixel_at, shifted
from .outlines import Outlines

# Guesses are smooth, so they are made for every second row and column only.
STRIDE = 2
# Surfaces whose nearness differs by less than this share are one surface.
SAME_SURFACE = 0.1
# A surface is hidden by one that is nearer by this factor.
CLEARANCE = 1.02
# Rows and columns cross outlines at a slant, and coarse triangles eat into the fill's far end.
SPARE_REACH = 1.7
# Horizons, skirting boards and table tops run level, so a guess along a row is the better one.
COLUMN_HANDICAP = 2.0
SLOPE_BASELINE = 5
# Pixels on the far side of an outline that may be tinted by the near side.
FRINGE = 2


@dataclass(frozen=True, eq=False)
class Surface:
    """A guessed surface at every STRIDE-th pixel: nearness, 0 where it is absent, and sRGB colour."""

    nearness: Floats
    color: Floats


@dataclass(frozen=True, eq=False)
class _Guesses:
    """Flat index on the strided grid, nearness, pixels travelled and the colour's pixel, for each."""

    pixel: Ints
    nearness: Floats
    travelled: Floats
    source: Ints

    def __getitem__(self, chosen: Mask) -> "_Guesses":
        return _Guesses(
            self.pixel[chosen], self.nearness[chosen], self.travelled[chosen], self.source[chosen]
        )


def surfaces_behind(
    nearness: Floats, color: Bytes, outlines: Outlines, head_travel: float, blur_radius: int
) -> tuple[Surface, Surface]:
    """The middle surface, present only where two are hidden, and the back one.

    `blur_radius` is how unsure the outlines are, in pixels: colour is taken from beyond it.
    """
    shape = nearness[::STRIDE, ::STRIDE].shape
    on_grid = np.where(outlines.down == 0, outlines.rows, outlines.columns) % STRIDE == 0
    guesses = _carry_on(nearness, outlines[on_grid], head_travel, FRINGE + blur_radius // 2)
    first, remaining = _first_surface(guesses, color, shape)
    second, _ = _first_surface(remaining, color, shape)
    has_two = second.nearness > 0
    middle = Surface(first.nearness * has_two, first.color)
    back = Surface(
        np.where(has_two, second.nearness, first.nearness),
        np.where(has_two[..., None], second.color, first.color),
    )
    return _softened(_grown(middle, 1)), _softened(_grown(back, 2))


def _carry_on(nearness: Floats, outlines: Outlines, head_travel: float, margin: int) -> _Guesses:
    height, width = shape = nearness.shape
    start, slope, source = _far_sides(nearness, outlines, margin)
    is_column = outlines.down != 0
    pixel_angle = 2 * np.pi / width * np.where(is_column, 1, np.cos(latitudes(height))[outlines.rows])
    reach_per_jump = SPARE_REACH * head_travel / pixel_angle
    # Nothing hidden lies beyond all that its row shows: this is what carries floors under furniture.
    row_limit = np.percentile(nearness[:, ::4], 1, axis=1).astype(np.float32)
    first_step = -FRINGE + np.where(is_column, outlines.rows, outlines.columns) % STRIDE

    found = []
    alive = np.arange(len(start))
    for advance in range(0, width // 4, STRIDE):
        steps = first_step[alive] + advance
        rows = outlines.rows[alive] + steps * outlines.down[alive]
        columns = (outlines.columns[alive] + steps * outlines.right[alive]) % width
        front = nearness.take(pixel_at(shape, rows, columns))
        limit = np.minimum(row_limit.take(rows, mode="clip"), front)
        guess = np.maximum(start[alive] + slope[alive] * steps, limit)
        is_hidden = (front > CLEARANCE * guess) & (steps < (front - guess) * reach_per_jump[alive] + 4)
        is_fringe = (steps <= 0) & (abs(front - guess) < SAME_SURFACE * front)
        kept = (is_hidden | is_fringe) & (rows >= 0) & (rows < height)
        pixel = rows // STRIDE * (width // STRIDE) + columns // STRIDE
        found.append((pixel[kept], guess[kept], steps[kept], alive[kept]))
        alive = alive[kept | (steps <= 0)]
        if not len(alive):
            break
    pixel, guess, steps, ray = map(np.concatenate, zip(*found, strict=True))
    travelled = (steps + FRINGE + 1) * np.where(is_column, COLUMN_HANDICAP, 1)[ray]
    return _Guesses(pixel, guess.astype(np.float32), travelled.astype(np.float32), source[ray])


def _far_sides(nearness: Floats, outlines: Outlines, margin: int) -> tuple[Floats, Floats, Ints]:
    """Each far surface's nearness at the outline, its slope per pixel, and a pixel that has its colour."""
    shape = nearness.shape
    edge, *samples = (
        nearness.take(outlines.pixels(shape, -steps))
        for steps in (0, margin, margin + SLOPE_BASELINE, margin + 2 * SLOPE_BASELINE)
    )
    # The gentler of two slopes, and none if they disagree: noise and other outlines upset only one.
    close, distant = samples[0] - samples[1], samples[1] - samples[2]
    slope = np.where(abs(close) < abs(distant), close, distant) * (close * distant > 0) / SLOPE_BASELINE
    is_wide = abs(samples[0] + slope * margin - edge) < SAME_SURFACE * edge
    return edge, slope * is_wide, outlines.pixels(shape, -margin * is_wide)


def _first_surface(guesses: _Guesses, color: Bytes, shape: tuple[int, ...]) -> tuple[Surface, _Guesses]:
    """The blend of each pixel's first guess with those that agree, and the guesses that lie behind it."""
    size = shape[0] * shape[1]
    shortest = np.full(size, np.inf, np.float32)
    np.minimum.at(shortest, guesses.pixel, guesses.travelled)
    winners = guesses[guesses.travelled == shortest[guesses.pixel]]
    first = np.zeros(size, np.float32)
    np.maximum.at(first, winners.pixel, winners.nearness)
    lead = guesses.nearness / first[guesses.pixel] - 1

    alike = guesses[abs(lead) <= SAME_SURFACE]
    weights = alike.travelled**-2
    total = np.maximum(np.bincount(alike.pixel, weights, size), 1e-12)
    channels = [alike.nearness, *color.reshape(-1, 3).take(alike.source, axis=0).T]
    nearness, *rgb = (
        (np.bincount(alike.pixel, weights * each, size) / total).astype(np.float32).reshape(shape)
        for each in channels
    )
    return Surface(nearness, np.stack(rgb, axis=-1)), guesses[lead < -SAME_SURFACE]


def _grown(surface: Surface, pixels: int) -> Surface:
    """Closes the gaps that rows and columns leave at corners and at breaks in an outline."""
    nearness, color = surface.nearness.copy(), surface.color.copy()
    for down, right in [(0, 1), (0, -1), (1, 0), (-1, 0)] * pixels:
        is_present = nearness > 0
        rows, columns = np.nonzero(shifted(is_present, down, right) & ~is_present)
        source = pixel_at(nearness.shape, rows + down, columns + right)
        nearness[rows, columns], color[rows, columns] = nearness.take(source), color.reshape(-1, 3)[source]
    return Surface(nearness, color)


def _softened(surface: Surface) -> Surface:
    """Blurs away the streaks that rows and columns draw, within each surface."""
    shape = surface.nearness.shape
    rows, columns = np.nonzero(surface.nearness)
    own = rows * shape[1] + columns
    values = np.concatenate([surface.nearness[..., None], surface.color], axis=-1).reshape(-1, 4)
    place = np.zeros(len(values), np.intp)
    place[own] = np.arange(len(own))
    nearness, present = surface.nearness.take(own), values[own]
    for down, right in (1, 0), (0, 1), (2, 0), (0, 2), (4, 0):
        before, after = (pixel_at(shape, rows + sign * down, columns + sign * right) for sign in (-1, 1))
        # Both neighbours or neither, so that slopes and borders stay where they are.
        gap = np.maximum(*(abs(surface.nearness.take(each) - nearness) for each in (before, after)))
        weight = (gap < SAME_SURFACE * nearness)[:, None] * np.float32(1 / 3)
        present += weight * (
            present.take(place[before], axis=0) + present.take(place[after], axis=0) - 2 * present
        )
    values[own] = present
    return Surface(values[:, 0].reshape(shape), values[:, 1:].reshape(*shape, 3))
