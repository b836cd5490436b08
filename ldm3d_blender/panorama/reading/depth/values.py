"""From a depth picture to the values in [0, 1] that are stored, and what they mean."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ....errors import UserError
from ....imaging.arrays import Floats, Mask
from ....imaging.resample import subsample
from ....settings import ImportSettings
from ....settings.upscaling import MAX_UPSCALED_SIDE
from ...rgbd import LEAST_VALUE, DepthMeaning
from ..picture import Picture, srgb, to_bytes
from . import meaning as detect
from .palettes import palette_levels

# Nothing uses more: worlds are built from 2048 columns, and upscaling at least doubles the size.
MAX_DEPTH_SIDE = MAX_UPSCALED_SIDE // 2
# Metres. Nearer things would cost the far ones their precision.
NEAREST_STORED = 0.2


@dataclass(frozen=True, eq=False)
class StoredDepth:
    values: Floats
    meaning: DepthMeaning
    unit: str = "relative"


@dataclass(frozen=True, eq=False)
class _Numbers:
    """A file's own numbers. `white` is the top of their range, if their type has one."""

    values: Floats
    white: int | None
    is_blank: Mask
    is_huge: Mask


def panorama_depth(picture: Picture, palette: str, settings: ImportSettings) -> StoredDepth:
    detect.check_overrides(settings)
    numbers = _numbers(picture, palette)
    is_blank, is_huge = subsample(numbers.is_blank), subsample(numbers.is_huge)
    known = np.where(is_blank | is_huge, np.float32(np.nan), subsample(numbers.values))
    if np.isnan(known).all():
        raise UserError(f"{picture.name} holds no depth: it is blank all over.", "Export the depth again.")
    level = 1 if numbers.white == 255 else 0
    near_is = detect.find_polarity(known, level, settings)
    kind = detect.find_kind(known, near_is, level, palette == "grey", settings)
    zero = detect.find_zero(is_blank | is_huge, known, near_is, settings)
    is_distance = kind == "linear" and near_is == "dark"
    unit = "relative"
    if is_distance and (settings.unit != "auto" or numbers.white != 255):
        unit = detect.find_unit(known, bool(np.nanmax(known % 1) == 0), settings)
    scale = detect.METRES_PER_UNIT.get(unit)
    has_gaps = numbers.is_huge.any() or not np.isfinite(numbers.values).all()
    # Gaps too rare to show among the samples must still not be taken for the nearest things.
    if zero == "value" and settings.holes == "auto" and (has_gaps or (scale and numbers.is_blank.any())):
        zero = "missing"
    meaning = DepthMeaning(kind, near_is, None, zero)
    if numbers.white:
        metres = scale * numbers.white if scale else None
        return StoredDepth(numbers.values / np.float32(numbers.white), replace(meaning, metres=metres), unit)
    if scale:
        return _as_disparity(numbers, scale, meaning, unit, settings.holes == "auto")
    return StoredDepth(_fitted(numbers, keeps_zero=zero != "value"), meaning)


def flat_depth(picture: Picture, palette: str, settings: ImportSettings) -> StoredDepth:
    """An ordinary picture has no floor to judge by, so only the overrides change LDM3D's meaning."""
    numbers = _numbers(picture, palette)
    meaning = DepthMeaning(
        cast(detect.Kind, "estimated" if settings.depth_kind == "auto" else settings.depth_kind),
        "dark" if settings.polarity == "dark" else "bright",
    )
    if numbers.white:
        return StoredDepth(numbers.values / np.float32(numbers.white), meaning)
    return StoredDepth(np.where(numbers.is_huge, np.float32(1), _fitted(numbers, keeps_zero=False)), meaning)


def _numbers(picture: Picture, palette: str) -> _Numbers:
    stride = -(-max(picture.values.shape) // MAX_DEPTH_SIDE)
    picture = picture.with_values(picture.values[stride // 2 :: stride, stride // 2 :: stride])
    channels = picture.channels
    if palette != "grey":
        color = srgb(picture) if picture.is_linear else to_bytes(channels)
        levels = palette_levels(np.broadcast_to(color, (*color.shape[:2], 3)), palette)
    else:
        # JPEG keeps brightness best in green; renderers put floats in red.
        levels = channels[..., 1 if channels.shape[2] == 3 and channels.dtype.kind != "f" else 0]
    with np.errstate(over="ignore"):
        values = levels.astype(np.float32)
    if picture.alpha is not None and picture.alpha.any():
        values[picture.alpha == 0] = 0
    if levels.dtype.kind == "u" and levels.itemsize <= 2:
        return _Numbers(values, 256**levels.itemsize - 1, values == 0, np.zeros(values.shape, bool))
    is_blank = (values == 0) | np.isnan(values) | np.isneginf(values)
    negatives = values[(values < 0) & ~is_blank]
    if negatives.size and negatives.min() == negatives.max():  # A marker, such as -1.
        is_blank |= values < 0
    sample = abs(subsample(values)[~subsample(is_blank)])
    typical = np.percentile(sample[np.isfinite(sample)], 25) if np.isfinite(sample).any() else 0
    # Renderers mark the sky with infinity, 1e10, or 65504 in half floats.
    return _Numbers(values, None, is_blank, values > 10_000 * float(typical))


def _as_disparity(
    numbers: _Numbers, scale: float, meaning: DepthMeaning, unit: str, may_split: bool
) -> StoredDepth:
    """True distances of any range, stored as disparity so that 16 bits hold both near and far."""
    is_gap = numbers.is_blank | numbers.is_huge | (numbers.values < 0)
    distance = np.where(is_gap, np.float32(np.inf), numbers.values * np.float32(scale))
    nearest = max(float(distance.min()), NEAREST_STORED)
    values = np.where(is_gap, np.float32(0), (np.float32(nearest) / distance).clip(LEAST_VALUE, 1))
    zero = meaning.zero
    if may_split and numbers.is_blank.any() and detect.is_sky_like(subsample(numbers.is_huge)):
        # The file tells sky from holes, so keep both: the least value lies beyond SKY_DISTANCE.
        values[numbers.is_huge], zero = LEAST_VALUE, "missing"
    return StoredDepth(values, DepthMeaning("disparity", "bright", nearest, zero), unit)


def _fitted(numbers: _Numbers, keeps_zero: bool) -> Floats:
    """Numbers of no fixed range in [0, 1]: as they are if they fit, else stretched. Gaps become 0."""
    is_gap = numbers.is_huge | ~np.isfinite(numbers.values) | (numbers.is_blank & keeps_zero)
    if is_gap.all():
        return np.zeros(is_gap.shape, np.float32)
    known = numbers.values[~is_gap]
    low, high = float(known.min()), float(known.max())
    if low >= 0 and high <= 1:
        low, high = 0, 1
    else:
        # One stray value must not squeeze all the others into a few levels.
        bottom, top = np.percentile(known[:: known.size // 100_000 + 1], [0.1, 99.9])
        low, high = max(low, 2 * bottom - top), min(high, 2 * top - bottom)
    values = (numbers.values - np.float32(low)) / np.float32(high - low or 1)
    return np.where(is_gap, np.float32(0), values.clip(LEAST_VALUE if keeps_zero else 0, 1))
