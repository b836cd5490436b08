"""Which picture, or which half of one, is the colour and which the depth."""

import numpy as np

from ...errors import UserError
from ...imaging.resample import nearest, subsample
from .depth.meaning import is_place
from .depth.palettes import find_palette
from .picture import Picture, srgb, to_bytes

# Generators and croppers miss 2:1 by a little; 16:9 and 21:9 are ordinary pictures.
PANORAMA_ASPECTS = 1.85, 2.25
# Levels out of 255 by which JPEG can tint a grey picture.
GREY_TINT = 6
# See `_detail`. Depth is smooth between depth edges; a photograph has texture nearly everywhere.
SMOOTH = 1.0
# The level, out of 255, that stray light and noise reach around a fisheye's image.
BLACK = 24


def is_panorama(aspect: float) -> bool:
    return PANORAMA_ASPECTS[0] <= aspect <= PANORAMA_ASPECTS[1]


def depth_palette(picture: Picture) -> str | None:
    """How the picture could hold depth: "grey", the name of a palette, or None if it is plain colour."""
    # Without the border, into which JPEG bleeds the colour of a stacked picture's other half.
    border = min(picture.values.shape[:2]) // 32
    inside = picture.channels[border : -border or None, border : -border or None]
    sample = picture.with_values(subsample(inside, 48))
    if sample.values.shape[2] == 1:
        return "grey"
    if sample.values.dtype.kind == "f":
        red, green, blue = np.moveaxis(np.nan_to_num(sample.values), -1, 0)
        # Renderers often put depth in the red channel alone.
        if (green == blue).all() and ((red == green).all() or not green.any()):
            return "grey"
    elif np.percentile(np.ptp(to_bytes(sample.values), axis=-1), 98) <= GREY_TINT:
        return "grey"
    return find_palette(srgb(sample) if picture.is_linear else to_bytes(sample.values))


def is_swapped(color: Picture, depth: Picture) -> bool:
    """Whether the content clearly contradicts the order in which two pictures were given."""
    first, second = depth_palette(color), depth_palette(depth)
    if not first or not second:
        could_be_depth = bool(first) and _is_varied(color)
        # Noise can make depth as rough as a photograph, but leaves its shape.
        return could_be_depth and (_detail(color) < max(SMOOTH, _detail(depth)) or _shows_place(color))
    if not _is_varied(color):
        return False
    if not _is_varied(depth):
        return _detail(color) < SMOOTH
    if first != second and "grey" in (first, second):
        return first != "grey" and _detail(color) < _detail(depth)
    # A clay render is grey, and smoother than noisy depth, but only depth has the shape of a place.
    if _shows_place(color) != _shows_place(depth):
        return _shows_place(color)
    is_deeper = color.values.itemsize > depth.values.itemsize
    is_shallower = color.values.itemsize < depth.values.itemsize
    return not is_shallower and _detail(color) * (1 if is_deeper else 2) < _detail(depth)


def halves(picture: Picture, is_beside: bool = False) -> tuple[Picture, Picture]:
    """Top and bottom, or left and right; the middle line of an odd size belongs to neither."""
    values = picture.values.swapaxes(0, int(is_beside))
    half = max(1, len(values) // 2)
    first, second = (each.swapaxes(0, int(is_beside)) for each in (values[:half], values[-half:]))
    return picture.with_values(first), picture.with_values(second)


def find_stacking(picture: Picture) -> str:
    """One of the Stacking setting's choices. The halves may be squeezed into a 2:1 video frame."""
    is_squeezed = is_panorama(picture.aspect)
    for place, is_beside in (("top", False), ("left", True)):
        first, second = halves(picture, is_beside)
        if not (is_squeezed or is_panorama(first.aspect)) or not _breaks_between(first, second, is_beside):
            continue
        is_depth_first = is_swapped(first, second)
        color, depth = (second, first) if is_depth_first else (first, second)
        if _are_alike(first, second) or not (depth_palette(depth) and _is_varied(depth)):
            continue
        # A grey studio floor also breaks from the rest at the horizon, but has no shape as depth.
        if _detail(depth) < max(SMOOTH, _detail(color)) and (
            is_beside or not is_squeezed or _shows_place(depth)
        ):
            return f"{'depth' if is_depth_first else 'color'}-{place}"
    return "none"


def is_dual_fisheye(picture: Picture) -> bool:
    """Whether the picture is two lit discs side by side on black, as a 360° camera records them."""
    if not 1.7 < picture.aspect <= PANORAMA_ASPECTS[1]:
        return False
    is_lit = srgb(picture.with_values(nearest(picture.values, 64))).max(axis=-1) > BLACK
    # In radii. In a 16:9 frame the discs sit at the top.
    across = (np.arange(128) % 64 + 0.5) / 32 - 1
    down = (np.arange(64)[:, None] + 0.5) / 32 * max(1, 2 / picture.aspect) - 1
    radius = np.hypot(across, down)
    # Within the same rows, so that a night sky over dark ground does not pass.
    inside, outside = ((abs(abs(down) - 0.7) < 0.15) & each for each in (radius < 0.9, radius > 1.08))
    return bool(is_lit[outside].mean() < 0.03 and is_lit[inside].mean() > 0.5)


def not_a_panorama(picture: Picture) -> UserError:
    """Says what the picture is instead."""
    if is_dual_fisheye(picture):
        return UserError(
            f"{picture.name} is a dual fisheye picture: the two circles that a 360° camera records.",
            "Stitch it in the camera's own app, and export it as equirectangular.",
        )
    sides = halves(picture, is_beside=True)
    if (is_panorama(2 * picture.aspect) and _are_alike(*halves(picture))) or (
        is_panorama(picture.aspect / 2) and _are_alike(*sides)
    ):
        return UserError(
            f"{picture.name} is a stereo pair: its halves are the views of two eyes, not colour and depth.",
            "Crop it to one half and import that.",
        )
    return UserError(
        f"{picture.name} is not a panorama: it is {picture.size}, and a full 360° picture is twice as wide "
        "as it is tall.",
        "Choose an equirectangular picture or a cube map. A partial panorama needs its GPano tags.",
    )


def _grey(picture: Picture, height: int) -> np.ndarray:
    """Brightness with the darkest and brightest hundredths at 0 and 255, and NaN for no data."""
    sample = subsample(picture.channels, height).astype(float)
    grey = np.where(np.isfinite(sample) & (abs(sample) < 1e9), sample, 0).mean(axis=-1)
    if not grey.any():
        return np.asarray(grey)
    low, high = np.percentile(grey[grey != 0], [1, 99])
    return np.where(grey == 0, np.nan, (grey - low) * 255 / ((high - low) or 1))


def _is_varied(picture: Picture) -> bool:
    return bool(np.ptp(np.nan_to_num(_grey(picture, 64))) > 0)


def _shows_place(picture: Picture) -> bool:
    return picture.aspect >= PANORAMA_ASPECTS[0] and is_place((_grey(picture, 180) / 255).astype(np.float32))


def _detail(picture: Picture) -> float:
    """How much brightness bends from one pixel to the next, in levels, with depth edges counting little."""
    bends = abs(np.diff(_grey(picture, 256), n=2, axis=1))
    return float(np.nanmean(bends.clip(0, 4))) if np.isfinite(bends).any() else 0


def _are_alike(first: Picture, second: Picture) -> bool:
    """Whether two pictures have the same colours in the same places, as the views of two eyes do."""
    a, b = (_blocks(each) for each in (first, second))
    return bool(abs(a - b).mean() < 0.3 * (abs(a - a.mean(axis=(0, 1))).mean()))


def _blocks(picture: Picture) -> np.ndarray:
    """Mean colours of blocks wide enough to hide the shift between two eyes."""
    sample = srgb(picture.with_values(nearest(picture.values, 128)))
    return np.asarray(sample.reshape(16, 8, 32, 8, 3).mean(axis=(1, 3)))


def _breaks_between(first: Picture, second: Picture, is_beside: bool) -> bool:
    """Whether the picture changes across its middle far more than from one line to the next."""
    before, after = (each.values.swapaxes(0, int(is_beside)) for each in (first, second))
    rows = np.vstack([before[-4:], after[:4]])
    changes = abs(np.diff(srgb(first.with_values(rows)).astype(int), axis=0)).mean(axis=(1, 2))
    return bool(len(changes) == 7 and changes[2:5].sum() > 4 * changes[[0, 1, 5, 6]].mean() + 2)
