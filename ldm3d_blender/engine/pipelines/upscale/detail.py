"""Enlarging the input's own colour and depth, and adding only as much of a model's detail as is safe.

A `detail` plane has the output's size and averages zero over a few input pixels.
"""

from collections.abc import Iterator
from typing import cast

import cv2
import numpy as np

from ....imaging.arrays import Floats, Size, Wrap
from ....imaging.fill import wrapping_edges
from ....imaging.filters import padded
from ....imaging.resample import BICUBIC, BILINEAR, local_range, low_pass, resize, resize_keeping_steps
from ....progress import Reporter
from ..normalised_depth import Depth, magnitude

# In input pixels: whatever is coarser than this is the input's, whatever is finer the model's.
KEPT_CELL = 2
# How far detail may move a smooth surface: a share of its distance, or of a height map's range.
ROUGHNESS, HEIGHT_ROUGHNESS = 0.003, 0.01
# How much of a soft depth edge's step detail may add or take, to sharpen it.
SHARPENING = 1 / 3
# Neighbours whose distances differ by this share may be different surfaces.
EDGE_STEP = 0.05


def shown(channel: Floats) -> Floats:
    """What a model is shown of a channel that may be HDR."""
    return channel.clip(0, 1)


def enlarged(channel: Floats, shape: Size, wrap: Wrap) -> Floats:
    """A colour or alpha channel. Values outside [0, 1] are kept."""
    plane = resize(channel, shape, wrap)
    # Lanczos would ring a sun with black.
    low, high = local_range(channel, shape, wrap) if _is_hdr(channel) else (0, 1)
    return np.clip(plane, low, high, out=plane)


def with_detail(base: Floats, detail: Floats) -> Floats:
    """`base`, in [0, 1], with less of the detail near black and white."""
    room = 2 * np.minimum(base, 1 - base) + 0.02
    return np.asarray(base + detail.clip(-room, room))


def finished_color(channel: Floats, drawn: Floats, faint: float, wrap: Wrap, reporter: Reporter) -> Floats:
    """`drawn`, a whole number of times larger, changed in place to keep the channel's colours.

    Iterative back-projection restores all that is coarser than KEPT_CELL, and finer texture up to the
    contrast `faint`. HDR values are put back.
    """
    wanted, scale = shown(channel), len(drawn) // len(channel)
    # Clipping at black or white moves the average again, which the second round gives back.
    for _ in range(2):
        reporter.check_cancelled()
        np.clip(drawn, 0, 1, out=drawn)
        error = wanted - cv2.resize(drawn, channel.shape[::-1], interpolation=cv2.INTER_AREA)
        coarse = low_pass(error, KEPT_CELL, wrap)
        kept = coarse + (error - coarse).clip(-faint / 2, faint / 2)
        drawn += resize_times(kept, scale, wrap, cv2.INTER_CUBIC)
    np.clip(drawn, 0, 1, out=drawn)
    if _is_hdr(channel):
        base = enlarged(channel, drawn.shape, wrap)
        drawn = np.where(base == shown(base), drawn, base)
    return drawn


def resize_times(plane: Floats, scale: int, wrap: Wrap, kernel: int = cv2.INTER_LINEAR) -> Floats:
    """A whole number of times larger, several times as fast as `resize` is."""
    large = cv2.resize(padded(plane, wrap, 2), None, fx=scale, fy=scale, interpolation=kernel)
    return cast(Floats, large[2 * scale : -2 * scale, 2 * scale : -2 * scale])


def _is_hdr(channel: Floats) -> bool:
    return bool(channel.min() < 0 or channel.max() > 1)


def depth_wrap(depth: Depth, wrap: Wrap) -> Wrap:
    """A step at the seam must stay exactly there, which is where solving a shape looks for it."""
    found = wrapping_edges([depth.values])
    return cast(Wrap, "".join(axis for axis in "xy" if axis in wrap and axis in found) or "none")


def detailed_depth(depth: Depth, detail: Floats, wrap: Wrap, is_flat: bool, reporter: Reporter) -> Floats:
    """Depth in its own scale, with `detail` given in normalised depth. Holes stay holes, with the value 0."""
    shape, meaning, wrap = detail.shape, depth.meaning, depth_wrap(depth, wrap)
    if meaning.kind == "estimated":
        result = resize(depth.values, shape, wrap, BICUBIC)
        lows, highs = local_range(depth.values, shape, wrap)
        for rows in strips(len(result), reporter):
            low, high = lows[rows], highs[rows]
            base = result[rows].clip(low, high)
            slack = HEIGHT_ROUGHNESS * depth.scale.span if is_flat else ROUGHNESS * magnitude(base, meaning)
            limit = np.asarray(slack + SHARPENING * (high - low), np.float32)
            change = _limited(_change(depth, base, detail[rows]), limit)
            result[rows] = (base + change).clip(low - slack, high + slack)
    else:
        # These depth edges are already sharper and better placed than the model would draw them.
        sizes = magnitude(depth.values, meaning)
        result = magnitude(resize_keeping_steps(sizes, shape, wrap, EDGE_STEP), meaning).copy()
        for rows in strips(len(result), reporter):
            base = result[rows]
            base += _limited(_change(depth, base, detail[rows]), ROUGHNESS * magnitude(base, meaning))
    result = depth.in_range(result)
    if not depth.known.all():
        result *= resize(depth.known.astype(np.float32), shape, wrap, BILINEAR) >= 0.5
    return result


def strips(height: int, reporter: Reporter) -> Iterator[slice]:
    """A few rows at a time, to keep an 8K picture's temporaries small and Cancel prompt."""
    for start in range(0, height, 128):
        reporter.check_cancelled()
        yield slice(start, start + 128)


def _change(depth: Depth, base: Floats, detail: Floats) -> Floats:
    return depth.scale.depth(depth.scale.normalised(base) + detail) - base


def _limited(change: Floats, limit: Floats) -> Floats:
    """Small changes pass; large ones level off at the limit."""
    return np.asarray(limit * np.tanh(change / np.maximum(limit, 1e-12)))
