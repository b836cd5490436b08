"""Turning the soft ramps of estimated or enlarged depth into steps that lie on the colour's depth edges.

A ramp becomes a step only where the colour confirms it. A cut through the middle of a thing tears it in
two, whereas stretching an even colour does not show.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from ....imaging.arrays import PANORAMA, Bytes, Floats, Mask
from ....imaging.filters import blur, closing, dilate, erode, shifted
from ....imaging.resample import repeat_pixels, resize_keeping_steps
from .depth_edges import STRONG_STEP, WEAK_STEP, find_depth_edges
from .grid import resized_map, resized_picture

# A ramp no wider than this, in pixels, is a step already.
SHARP_WIDTH = 1.25
# The least `_fit` at which such steps are taken as they are.
EXACT_FIT = 1.2
# Ramps are judged on a smaller grid, where they reach at most this many pixels from their middle.
WORKING_RADIUS = 6
# The least jump in disparity that is sharpened, as a share of the nearer side's.
LEAST_JUMP = 0.19
# Two sides whose colours differ by less than this, in sRGB levels, say little about where they meet.
COLOR_NOISE = 20.0
# A map that fits its picture loosely is cut only at clear, lone depth edges, and one that fits closely at
# nearly all. Each pair is for those two: the `_fit`, the colours' agreement, and radii to the next ramp.
FITS = 1.3, 1.8
LEAST_AGREEMENT = 0.62, 0.25
BERTH = 1.5, 0.0
# A rim of background on a thing shows less than a rim of the thing left behind on the background.
OUTWARD = 0.15
# Colour's weight in placing a depth edge, where depth's is 1.
COLOR_SAY = 0.75


@dataclass(frozen=True, eq=False)
class Sharpened:
    """`may_cut` marks where steps can be trusted, and `uncertainty` says to within how many pixels."""

    disparity: Floats
    may_cut: Mask
    uncertainty: int


def sharpened(disparity: Floats, color: Bytes, is_object: Mask, is_captured: bool = False) -> Sharpened:
    """The map at the size of `color`, with steps in place of its ramps. `is_object` has that size too."""
    width = color.shape[1]
    if 2 * disparity.shape[1] > width and (is_captured or _is_exact(disparity, color)):
        resized = resize_keeping_steps(disparity, color.shape[:2], PANORAMA, STRONG_STEP)
        return Sharpened(resized, np.ones(color.shape[:2], bool), 0)
    given, disparity = disparity, resized_map(disparity, width)
    uncertainty = radius = max(int(np.ceil(np.percentile(_ramp_widths(disparity), 60))), width // 512, 3)
    working_width = width
    while radius > WORKING_RADIUS:
        working_width, radius = working_width // 2, (radius + 1) // 2
    # JPEG rings beside every edge, in lines a pixel or two wide.
    small = closing(-closing(-resized_map(disparity, working_width), 1), 1)
    foot, top, middle, is_alone = _ramps(small, radius)
    lean = np.clip((2 * small - foot - top) / (top - foot), -1, 1)
    pixels = resized_picture(color, working_width).astype(np.float32)
    side, agreement = _sides(lean, middle, pixels, radius)
    is_trusted = _trusted(agreement, is_alone, middle, _fit(middle, pixels, radius), radius)
    strength = blur(is_trusted.astype(np.float32), 1) * _near(middle, radius + 3)

    smooth, foot, top, side, strength = (
        resized_map(each, width) for each in (blur(small, 1), foot, top, side, strength)
    )
    is_top = side > 0
    stepped = np.where(is_top, np.maximum(smooth, top), np.minimum(smooth, foot))
    may_cut = dilate(is_top, 1) & ~is_top & (strength > 0.5)
    smooth += strength * (stepped - smooth)
    if is_object.any():
        # The solve has cut objects out already, with the legs beneath them.
        stepped = resize_keeping_steps(given, smooth.shape, PANORAMA, WEAK_STEP)
        cuts = find_depth_edges(stepped, dilate(is_object, width // 64), 0)[1].mask(smooth.shape, 0)
        is_cut = dilate(cuts, 2 * uncertainty)
        smooth += blur(is_cut.astype(np.float32), uncertainty) * (stepped - smooth)
        may_cut = np.where(is_cut, dilate(cuts), may_cut)
    return Sharpened(smooth, may_cut, uncertainty)


def _is_exact(disparity: Floats, color: Bytes) -> bool:
    """Whether the map's edges are steps already and lie on the picture's, as a renderer's do."""
    if np.percentile(_ramp_widths(disparity), 80) > SHARP_WIDTH:
        return False
    steps = abs(shifted(disparity, 0, 1) - disparity) > LEAST_JUMP * disparity
    pixels = np.array(Image.fromarray(color).resize(disparity.shape[::-1]), np.float32)
    return not steps.any() or _fit(steps, pixels, 3) > EXACT_FIT


def _ramp_widths(disparity: Floats) -> Floats:
    """Rise over steepest slope, in pixels, for a sample of the map's edges; a single 1 if it has none."""
    reach = max(disparity.shape[1] // 128, 4)
    margin = len(disparity) // 6
    rows = disparity[margin : len(disparity) - margin : 4]
    slope = abs(shifted(rows, 0, 1) - rows)
    steepest = slope
    for offset in range(1, reach // 2 + 1):
        steepest = np.maximum(steepest, np.maximum(shifted(slope, 0, offset), shifted(slope, 0, -offset)))
    close, wide = (abs(shifted(rows, 0, each) - shifted(rows, 0, -each)) for each in (reach // 2, reach))
    jump = np.minimum(close, 2 * close - wide)
    is_edge = (slope == steepest) & (jump > LEAST_JUMP * rows) & (slope * reach > jump)
    return jump[is_edge] / slope[is_edge] if is_edge.any() else np.ones(1, np.float32)


def _ramps(disparity: Floats, radius: int) -> tuple[Floats, Floats, Mask, Mask]:
    """The disparity at the foot and the top of the closest ramp; the pixels halfway up one; and those that
    do not lie between two ramps of different levels, like a tread between risers.
    """
    foot, top = -_top(-disparity, radius), _top(disparity, radius)
    rise = dilate(disparity, 1) - erode(disparity, 1)
    middle = (top - foot > LEAST_JUMP * top) & (abs(2 * disparity - top - foot) <= rise)
    weights = middle + np.float32(1e-10)
    total = _bell(weights, radius)
    level = foot + top
    foot, top, square = (_bell(each * weights, radius) / total for each in (foot, top, level**2))
    top = np.maximum(top, foot * np.float32(1.001))
    return foot, top, middle, square - (foot + top) ** 2 < (0.4 * (top - foot)) ** 2


def _top(disparity: Floats, radius: int) -> Floats:
    """The greatest disparity within `radius`, less what is due to a steady slope such as a floor's."""
    close = dilate(disparity, radius)
    wide = dilate(close, radius)
    widest = dilate(wide, radius)
    top: Floats = np.maximum(close - np.minimum(wide - close, widest - wide), disparity)
    return top


def _bell(values: Floats, radius: int) -> Floats:
    """A blur that falls off so steeply that the closest ramp outweighs any other."""
    for reach in [1] * radius + [3, 3]:
        values = blur(values, reach)
    return values


def _sides(lean: Floats, middle: Mask, pixels: Floats, radius: int) -> tuple[Floats, Floats]:
    """Which side each pixel joins, positive for the top, and how well the colours thereabouts agree.

    `lean` runs from -1 at a ramp's foot to 1 at its top. Colour has less say toward both, so that a
    pattern on either surface cannot break a scrap off it.
    """
    on_ramp, around = _near(middle, radius), _near(middle, radius + 4)
    # Estimated depth often stops short of a thing's edge, so the far colour is taken from further out.
    weights = around * lean.clip(0, 1) ** 2, (around - 0.95 * on_ramp) * lean.clip(-1, 0) ** 2
    near, far = (_local_mean(pixels, each[..., None], 3 * radius) for each in weights)
    contrast = near - far
    vote = np.einsum("...c,...c", 2 * pixels - near - far, contrast)
    vote = np.clip(vote / (np.einsum("...c,...c", contrast, contrast) + COLOR_NOISE**2), -1, 1)
    side = blur((lean + blur(lean, radius + 2)) / 2 + (COLOR_SAY * vote + OUTWARD) * on_ramp, 2)
    is_top = side > 0
    beside = dilate(is_top, 3) & dilate(~is_top, 3)
    return side, _local_mean(vote * np.sign(side), around * beside, 2 * radius)


def _fit(middle: Mask, pixels: Floats, radius: int) -> float:
    """How much stronger the picture's edges are on the ramps than beside them, over the whole map."""
    step = max((radius + 2) // 4, 1)
    across, down = (shifted(pixels, y, x) - shifted(pixels, -y, -x) for y, x in ((0, step), (step, 0)))
    edges = abs(across) + abs(down)
    beside = dilate(middle, 2 * radius) & ~dilate(middle, step)
    on, off = (edges[each].sum() / max(each.sum(), 1) for each in (middle, beside))
    return float(on / (off + 1e-3))


def _trusted(agreement: Floats, is_alone: Mask, middle: Mask, fit: float, radius: int) -> Mask:
    """Long stretches of depth edge that agree throughout. A short cut looks like a bite."""
    reach = 8 * radius
    is_clear = erode(is_alone, round(radius * np.interp(fit, FITS, BERTH)))
    agrees = is_clear & (agreement > np.interp(fit, FITS, LEAST_AGREEMENT))
    share = _local_mean(agrees.astype(np.float32), _near(middle, 1), reach)
    # About 1 for a depth edge that runs right through the neighbourhood.
    length = blur(middle.astype(np.float32), reach) * (reach / 2)
    return dilate(middle & (length > 0.6) & (share > 0.8), reach) & is_clear & (share > 0.4)


def _near(middle: Mask, radius: int) -> Floats:
    """1 within `radius` of a ramp's middle, fading to 0."""
    return blur(dilate(middle, radius).astype(np.float32), 2)


def _local_mean(values: Floats, weights: Floats, radius: int) -> Floats:
    """So smooth that every second row and column is enough."""
    weights = weights[::2, ::2] + np.float32(1e-4)
    return repeat_pixels(blur(values[::2, ::2] * weights, radius // 2) / blur(weights, radius // 2), 2)
