"""Turning the soft ramps of estimated or enlarged depth into steps that lie on the colour's outlines."""

import numpy as np

from ..rgbd import Bytes
from ..sphere import Floats
from .grid import blurred, ramp, resized_map, resized_picture, shifted, spread

# A ramp no wider than this, in pixels, is a step already.
SHARP_WIDTH = 1.6
# Ramps are judged on a smaller grid, where they reach at most this many pixels from their middle.
WORKING_RADIUS = 4
# Jumps in nearness, as a share of the nearer side's, between which sharpening fades in.
FAINT_JUMP, CLEAR_JUMP = 0.12, 0.22
# Two sides whose colours differ by less than this, in sRGB levels, say little about where they meet.
COLOR_NOISE = 20.0


def ramp_radius(nearness: Floats) -> int:
    """How far, in pixels, the map's soft edges reach from their middle; 0 if its edges are sharp."""
    reach = max(nearness.shape[1] // 128, 4)
    rows = nearness[len(nearness) // 6 : -len(nearness) // 6 : 4]
    slope = abs(shifted(rows, 0, 1) - rows)
    steepest = slope
    for offset in range(1, reach // 2 + 1):
        steepest = np.maximum(steepest, np.maximum(shifted(slope, 0, offset), shifted(slope, 0, -offset)))
    left, right = shifted(rows, 0, -reach), shifted(rows, 0, reach)
    jump = abs(right - left)
    is_edge = (slope == steepest) & (jump > CLEAR_JUMP * np.maximum(left, right)) & (slope * reach > jump)
    widths = jump[is_edge] / slope[is_edge]
    soft = widths[widths > SHARP_WIDTH]
    return int(np.ceil(np.median(soft))) if len(soft) > 0.3 * len(widths) else 0


def sharpened(nearness: Floats, color: Bytes, radius: int) -> Floats:
    """Each pixel on a ramp takes the nearness of its top or its foot. `color` has the map's size."""
    full_width = width = nearness.shape[1]
    while radius > WORKING_RADIUS:
        width, radius = width // 2, (radius + 1) // 2
    small = resized_map(nearness, width)
    foot, top = spread(small, radius, np.minimum), spread(small, radius, np.maximum)
    jump = np.maximum(top - foot, 1e-6)
    # Over twice the distance a slope rises twice as much, but a step no more.
    wider_jump = spread(top, radius, np.maximum) - spread(foot, radius, np.minimum)
    is_ramp = ramp((2 * jump - wider_jump) / top, FAINT_JUMP, CLEAR_JUMP)
    strength = blurred(spread(is_ramp, radius, np.maximum), radius) * ramp(
        jump / top, FAINT_JUMP / 4, FAINT_JUMP
    )
    height = (small - foot) / jump
    side = blurred(height + _color_vote(height, resized_picture(color, width), radius), 1)

    foot, top = blurred(foot, 1), blurred(top, 1)
    foot, top, side, strength = (resized_map(each, full_width) for each in (foot, top, side, strength))
    return nearness + strength * (np.where(side > 0.5, top, foot) - nearness)


def _color_vote(height: Floats, color: Bytes, radius: int) -> Floats:
    """From -0.5 where a pixel has the colour of the ramp's foot, to 0.5 where it has that of its top.

    `height` runs from 0 at the foot to 1 at the top. The vote fades toward both, so that a pattern on
    either surface cannot break a scrap off it.
    """
    pixels = color.astype(np.float32)
    near, far = (_mean_color(pixels, ramp(height, 0.5, end), 2 * radius) for end in (1, 0))
    contrast = near - far
    lean = np.einsum("...c,...c", pixels - (near + far) / 2, contrast)
    vote = lean / (np.einsum("...c,...c", contrast, contrast) + COLOR_NOISE**2)
    faded: Floats = np.clip(vote, -0.5, 0.5) * ramp(abs(height - 0.5), 0.5, 0.3)
    return faded


def _mean_color(pixels: Floats, weights: Floats, radius: int) -> Floats:
    weights = weights[..., None] ** 2 + np.float32(1e-4)
    return blurred(pixels * weights, radius) / blurred(weights, radius)
