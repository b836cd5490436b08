"""Disocclusion fill: guessing what lies behind the depth edges, from their far sides only.

Each depth edge's far surface is carried on, along its row or column, for as long as it stays hidden and a
moved head could see it. The first surface to arrive at a pixel is the likeliest. If another passes well
behind that one, both are kept: a post may hide a chair that hides a wall.
"""

from dataclasses import dataclass

import numpy as np

from ....imaging.arrays import Bytes, Floats, Ints, Mask
from ....imaging.filters import dilate, erode
from ...sphere import latitudes
from .depth_edges import DepthEdges
from .matte import fringe_width
from .surface import SAME_SURFACE, STRIDE, Surface

# A surface is hidden by one that is nearer by this factor.
CLEARANCE = 1.02
# Rows and columns cross depth edges at a slant, and coarse triangles eat into the fill's far end.
SPARE_REACH = 1.7
# Horizons, skirting boards and table tops run level, so a guess along a row is the better one.
COLUMN_HANDICAP = 2.0
# What shows through a chink is tinted by its frame, so it counts as this many pixels further away.
NARROW_HANDICAP = 16
# Lengths in pixels: over which a slope is measured, and after which borrowed grain repeats.
SLOPE_BASELINE, GRAIN_PERIOD = 5, 24


@dataclass(frozen=True, eq=False)
class _Guesses:
    """One entry for each pixel that each depth edge reaches.

    `pixel` is a flat index on the strided grid. `source`, which gives the colour, is one on the full grid.
    The rest are as in `Surface`.
    """

    pixel: Ints
    disparity: Floats
    travelled: Floats
    source: Ints
    donor: Ints

    def __getitem__(self, chosen: Mask) -> "_Guesses":
        at = np.flatnonzero(chosen)
        return _Guesses(
            self.pixel[at], self.disparity[at], self.travelled[at], self.source[at], self.donor[at]
        )


def disocclusion_fill(
    disparity: Floats,
    color: Bytes,
    depth_edges: DepthEdges,
    is_object: Mask,
    head_travel: float,
    uncertainty: int,
) -> tuple[Surface, Surface]:
    """The middle surface, present only where two are hidden, and the back one.

    Floor and walls go on all the way behind an object.
    `uncertainty` is how unsure the depth edges are, in pixels: slopes are measured beyond it.
    """
    shape = disparity[::STRIDE, ::STRIDE].shape
    on_grid = np.where(depth_edges.down == 0, depth_edges.rows, depth_edges.columns) % STRIDE == 0
    guesses = _guesses(disparity, depth_edges[on_grid], is_object, head_travel, uncertainty)
    first, remaining = _first_surface(guesses, color, shape)
    second, _ = _first_surface(remaining, color, shape)
    # Unsure depth edges disagree about small things, which would float as scraps.
    has_two = dilate(erode(second.disparity > 0, uncertainty), uncertainty)
    return first.only(has_two).grown(1).softened(), second.where(has_two, first).grown(2).softened()


def _guesses(
    disparity: Floats, depth_edges: DepthEdges, is_object: Mask, head_travel: float, uncertainty: int
) -> _Guesses:
    shape, fringe = disparity.shape, fringe_width(uncertainty)
    start, slope, margin = _far_sides(disparity, depth_edges, 2 + uncertainty // 2)
    edge_index, steps, guess = _carry_on(disparity, depth_edges, is_object, start, slope, fringe, head_travel)
    reached = depth_edges[edge_index]
    rows, columns = np.divmod(reached.pixels(shape, steps), shape[1])
    travelled = (steps + fringe + 1) * np.where(reached.down, COLUMN_HANDICAP, 1)
    travelled += NARROW_HANDICAP * (margin == 0)[edge_index]
    # The colour at the cut itself, so that the fill joins without a seam even where a cut is misplaced.
    source = reached.pixels(shape, -np.minimum(margin, 1)[edge_index])
    donor = reached.pixels(shape, steps % GRAIN_PERIOD - GRAIN_PERIOD - margin[edge_index])
    # The depth edge itself has no grain, and stands in for a donor on some other surface.
    donor = np.where(
        abs(disparity.take(donor) - guess) < 3 * SAME_SURFACE * guess, donor, reached.pixels(shape, 0)
    )
    pixel = rows // STRIDE * (shape[1] // STRIDE) + columns // STRIDE
    return _Guesses(pixel, guess.astype(np.float32), travelled.astype(np.float32), source, donor)


def _far_sides(disparity: Floats, depth_edges: DepthEdges, margin: int) -> tuple[Floats, Floats, Ints]:
    """Each far surface's disparity at the edge, its slope per pixel, and how far back that was measured."""
    edge, *samples = (
        disparity.take(depth_edges.pixels(disparity.shape, -steps))
        for steps in (0, margin, margin + SLOPE_BASELINE, margin + 2 * SLOPE_BASELINE)
    )
    # The gentler of two slopes, and none if they disagree: noise and other depth edges upset only one.
    close, distant = samples[0] - samples[1], samples[1] - samples[2]
    slope = np.where(abs(close) < abs(distant), close, distant) * (close * distant > 0) / SLOPE_BASELINE
    is_wide = abs(samples[0] + slope * margin - edge) < SAME_SURFACE * edge
    is_clear = ~dilate(depth_edges.mask(disparity.shape, 1), 1)
    return (
        edge,
        slope * is_wide,
        margin * (is_wide & is_clear.take(depth_edges.pixels(disparity.shape, -margin))),
    )


def _carry_on(
    disparity: Floats,
    depth_edges: DepthEdges,
    is_object: Mask,
    start: Floats,
    slope: Floats,
    fringe: int,
    head_travel: float,
) -> tuple[Ints, Ints, Floats]:
    """For each strided pixel reached: by which depth edge, after how many steps, and at what disparity."""
    height, width = disparity.shape
    is_column = depth_edges.down != 0
    pixel_angle = 2 * np.pi / width * np.where(is_column, 1, np.cos(latitudes(height))[depth_edges.rows])
    reach_per_jump = SPARE_REACH * head_travel / pixel_angle
    # Nothing hidden lies beyond all that its row shows: this is what carries floors under furniture.
    row_limit = np.percentile(disparity[:, ::4], 1, axis=1).astype(np.float32)
    first_step = (np.where(is_column, depth_edges.rows, depth_edges.columns) + fringe) % STRIDE - fringe

    is_room = ~is_object.take(depth_edges.pixels(disparity.shape, -2 * fringe))

    found = []
    alive = np.arange(len(start))
    for advance in range(0, width // 4, STRIDE):
        steps = first_step[alive] + advance
        rows = depth_edges.rows[alive] + steps * depth_edges.down[alive]
        front = disparity.take(pixels := depth_edges[alive].pixels(disparity.shape, steps))
        limit = np.minimum(row_limit.take(rows, mode="clip"), front)
        guess = np.maximum(start[alive] + slope[alive] * steps, limit)
        may_show = (is_room[alive] & is_object.take(pixels)) | (
            steps < (front - guess) * reach_per_jump[alive] + 4
        )
        is_hidden = (front > CLEARANCE * guess) & may_show
        is_fringe = (steps <= 0) & (abs(front - guess) < SAME_SURFACE * front)
        kept = (is_hidden | is_fringe) & (rows >= 0) & (rows < height)
        found.append((alive[kept], steps[kept], guess[kept]))
        alive = alive[kept | (steps <= 0)]
        if not len(alive):
            break
    edge_index, steps, guess = map(np.concatenate, zip(*found, strict=True))
    return edge_index, steps, guess


def _first_surface(guesses: _Guesses, color: Bytes, shape: tuple[int, ...]) -> tuple[Surface, _Guesses]:
    """The blend of each pixel's first guess with those that agree, and the guesses that lie behind it."""
    size = shape[0] * shape[1]
    shortest = np.full(size, np.inf, np.float32)
    np.minimum.at(shortest, guesses.pixel, guesses.travelled)
    winners = guesses[guesses.travelled == shortest[guesses.pixel]]
    first, donor = np.zeros(size, np.float32), np.zeros(size, np.intp)
    np.maximum.at(first, winners.pixel, winners.disparity)
    donor[winners.pixel] = winners.donor
    lead = guesses.disparity / first[guesses.pixel] - 1

    alike = guesses[abs(lead) <= SAME_SURFACE]
    weights = alike.travelled**-2
    total = np.maximum(np.bincount(alike.pixel, weights, size), 1e-12)
    channels = [alike.disparity, *color.reshape(-1, 3).take(alike.source, axis=0).T]
    disparity, *rgb = (
        (np.bincount(alike.pixel, weights * each, size) / total).astype(np.float32).reshape(shape)
        for each in channels
    )
    surface = Surface(disparity, np.stack(rgb, axis=-1), shortest.reshape(shape), donor.reshape(shape))
    return surface, guesses[lead < -SAME_SURFACE]
