"""Enlarging depth along the edges of the enlarged colour, so that no pixel floats between two surfaces."""

from collections.abc import Callable

import numpy as np

from ....imaging.arrays import Floats, Ints, Mask, Size, Wrap
from ....imaging.filters import dilate, erode, padded
from ....imaging.parallel import parallel_map
from ....imaging.resample import BICUBIC, BILINEAR, BOX, resize, spaced_indices
from ....progress import Reporter
from ..normalised_depth import Depth, magnitude
from .detail import EDGE_STEP, depth_wrap, resize_times, shown, strips
from .pair import Pair

# Estimated depth has no scale, so a step in it is measured against its whole range.
ESTIMATED_STEP = 0.03
# The joint bilateral weights' standard deviations: in depth pixels, and in sRGB from 0 to 1.
SPACE_SIGMA, COLOR_SIGMA = 0.6, 0.1
# However unlike its colour, a pixel keeps this much of its say, so that noise cannot move an edge far.
LEAST_LIKENESS = 0.02
# Holes are one more surface, unlike any other.
HOLE = np.float32(-1)
_DOWN, _RIGHT = np.indices((3, 3)).reshape(2, 9)


def sharp_depth(pair: Pair, shape: Size, reporter: Reporter) -> Callable[[list[Floats]], Floats]:
    """Does the work that needs no colour. Given the colour at `shape`, the function that it returns gives
    the pair's depth at that size, in its own scale. Holes stay 0."""
    depth = pair.depth
    if depth.values.size >= shape[0] * shape[1]:
        return lambda _: depth.values * depth.known
    wrap = depth_wrap(depth, pair.wrap)
    if pair.is_height_map:
        return lambda _: _smooth(depth, shape, wrap)
    values, least_step = _surfaces(depth, wrap)
    guide = [shown(resize(channel, values.shape, pair.wrap, BOX)) for channel in pair.channels[:3]]

    def finish(color: list[Floats]) -> Floats:
        scale = shape[0] // len(values)
        is_whole = shape == (scale * values.shape[0], scale * values.shape[1])
        result = resize_times(values, scale, wrap) if is_whole else resize(values, shape, wrap, BILINEAR)
        _choose_sides(result, color, values, guide, least_step, wrap, reporter)
        return result

    return finish


def _smooth(depth: Depth, shape: Size, wrap: Wrap) -> Floats:
    """A height map is one continuous surface, whose slopes must not become steps."""
    smooth = resize(depth.values, shape, wrap, BICUBIC).clip(depth.values.min(), depth.values.max())
    known = resize(depth.known.astype(np.float32), shape, wrap, BILINEAR) >= 0.5
    return np.asarray(depth.in_range(smooth) * known)


def _surfaces(depth: Depth, wrap: Wrap) -> tuple[Floats, Floats]:
    """The values with sharp depth edges and marked holes, and the least step at each that is an edge."""
    values = depth.values
    if depth.meaning.kind == "estimated":
        least_step = np.full_like(values, ESTIMATED_STEP * depth.scale.span)
        values = _steepened(values, least_step, wrap)
    else:
        least_step = EDGE_STEP * magnitude(values, depth.meaning)
    return np.where(depth.known, values, HOLE), least_step


def _steepened(values: Floats, least_step: Floats, wrap: Wrap) -> Floats:
    """Toggle contrast: a pixel on an estimator's short, steep ramp joins the closer of its two ends."""
    (near_low, near_high), (low, high), (far_low, far_high) = (
        (erode(values, radius, wrap), dilate(values, radius, wrap)) for radius in (1, 3, 7)
    )
    step = high - low
    # The ramp must all but end inside the middle square, or it is a slope or a rounded thing.
    is_edge = (step > 2 * least_step) & (step > 0.85 * (far_high - far_low))
    is_on_ramp = dilate(is_edge, 2, wrap) & (np.minimum(values - near_low, near_high - values) > 0.03 * step)
    is_upper = values - far_low > far_high - values
    # The ends are the closest values off the ramp. The square's extremes would leave a ridge along it.
    upper = erode(np.where(is_upper & ~is_on_ramp, values, np.float32(2)), 4, wrap)
    lower = dilate(np.where(is_upper | is_on_ramp, HOLE, values), 4, wrap)
    ends = np.where(is_upper, upper.clip(values), lower.clip(max=values))
    return np.where(is_on_ramp & (upper <= 1) & (lower >= 0), ends, values)


def _near_edges(values: Floats, least_step: Floats, wrap: Wrap) -> Mask:
    """Pixels within one of a step that, unlike a steep slope, differs from a step beside it."""
    wide, found = padded(values, wrap, 2), np.zeros(values.shape, bool)
    for lines, least, marks in ((wide, least_step, found), (wide.T, least_step.T, found.T)):
        steps = np.diff(lines[:, 2:-2], axis=0)
        step, bends = abs(steps[1:-1]), abs(np.diff(steps, axis=0))
        step[np.maximum(bends[:-1], bends[1:]) < 0.5 * step] = 0
        marks |= np.maximum(step[:-1], step[1:]) > least
    return dilate(found, 1, wrap)


def _choose_sides(
    result: Floats,
    color: list[Floats],
    values: Floats,
    guide: list[Floats],
    least_step: Floats,
    wrap: Wrap,
    reporter: Reporter,
) -> None:
    """Near depth edges, replace the bilinear `result` in place. `guide` is the colour of the `values`.

    The nine nearest values vote by joint bilateral weights (Kopf et al., 2007). Their weighted median
    names a surface, and the pixel is interpolated from that surface alone.
    """
    is_near, wide = _near_edges(values, least_step, wrap), padded(values, wrap)
    wide_guide, same_surface = [padded(channel, wrap) for channel in guide], erode(least_step, 1, wrap)
    (rows, off_y), (columns, off_x) = map(_places, values.shape, result.shape)
    bells = [np.exp(-0.5 * (off / SPACE_SIGMA) ** 2) for off in (off_y, off_x)]
    tents = [(1 - abs(off)).clip(1e-3) for off in (off_y, off_x)]

    def choose(strip: slice) -> None:
        reporter.check_cancelled()
        y, x = np.nonzero(is_near[rows[strip]][:, columns])
        y += strip.start
        # From here on, arrays are (9, pixels).
        around = rows[y] * wide.shape[1] + columns[x] + (_DOWN * wide.shape[1] + _RIGHT)[:, None]
        choices = wide.take(around)
        unlike = sum(
            np.square(old.take(around) - shown(new[y, x])) for old, new in zip(wide_guide, color, strict=True)
        )
        likeness = np.exp(unlike / np.float32(-2 * COLOR_SIGMA**2)) + np.float32(LEAST_LIKENESS)
        votes = likeness * _outer(bells, y, x)
        surface = _weighted_median(choices, votes)
        weights = _outer(tents, y, x) * (abs(choices - surface) <= same_surface[rows[y], columns[x]])
        result[y, x] = (weights * choices).sum(axis=0) / weights.sum(axis=0)
        result[strip].clip(0, 1, out=result[strip])

    parallel_map(choose, strips(len(result), reporter))


def _places(old: int, new: int) -> tuple[Ints, Floats]:
    """Each new pixel's old one, and (3, new): how far it lies from that and its two neighbours."""
    inside = spaced_indices(old, new)
    offset = (np.arange(new) + 0.5) * old / new - 0.5 - inside
    return inside, (offset - np.arange(-1, 2)[:, None]).astype(np.float32)


def _outer(weights: list[Floats], y: Ints, x: Ints) -> Floats:
    """(9, pixels), from weights down and across that are shaped as `_places` gives them."""
    down, across = weights
    return (down.take(y, axis=1)[:, None] * across.take(x, axis=1)).reshape(9, -1)


def _weighted_median(values: Floats, weights: Floats) -> Floats:
    """Along the first axis, which is too short for sorting to pay."""
    half = weights.sum(axis=0) / 2
    reaches_half = [np.einsum("ij,ij->j", weights, values <= each) >= half for each in values]
    return np.asarray(np.where(reaches_half, values, np.float32(np.inf)).min(axis=0))
