"""From a depth picture to the values in [0, 1] that are stored, and what they mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ....errors import UserError
from ....imaging.arrays import Bytes, Floats, Mask
from ....imaging.resample import subsample
from ....settings import ImportSettings
from ....settings.upscaling import MAX_UPSCALED_SIDE
from ...rgbd import LEAST_VALUE, DepthMeaning
from ...shape.measured.scene_fit import Fit
from ...sphere import EYE_HEIGHT
from .. import partial
from ..picture import Picture, srgb, to_bytes
from . import gaps
from . import meaning as detect
from .palettes import palette_levels

# Nothing uses more: worlds are built from 2048 columns, and upscaling at least doubles the size.
MAX_DEPTH_SIDE = MAX_UPSCALED_SIDE // 2
# Metres. Nearer things would cost the far ones their precision.
NEAREST_STORED = 0.2
# Rows enough to show a map's grain.
MEASURING_HEIGHT = 512


@dataclass(frozen=True, eq=False)
class StoredDepth:
    """`camera_height` is in metres, where there is a `unit`. `rival` is the runner-up, if in doubt."""

    values: Floats
    meaning: DepthMeaning
    unit: str = "relative"
    camera_height: float = EYE_HEIGHT
    rival: Fit | None = None


@dataclass(frozen=True, eq=False)
class _Numbers:
    """A file's own numbers. `white` is the top of their range, if their type has one."""

    values: Floats
    white: int | None
    is_blank: Mask
    is_huge: Mask

    def known(self, height: int = 180) -> Floats:
        """At most `height` rows, with NaN where there is no number."""
        is_gap = subsample(self.is_blank, height) | subsample(self.is_huge, height)
        return np.where(is_gap, np.float32(np.nan), subsample(self.values, height))


def panorama_depth(
    picture: Picture,
    palette: str,
    color: Bytes,
    settings: ImportSettings,
    covered: Sequence[float] | None = None,
) -> StoredDepth | None:
    """None if the depth is the same everywhere. `covered` is a partial panorama's place."""
    detect.check_overrides(settings)
    numbers = _numbers(picture, palette, covered)
    known = numbers.known(MEASURING_HEIGHT)
    if np.isnan(known).all():
        raise UserError(f"{picture.name} holds no depth: it is blank all over.", "Export the depth again.")
    if np.nanmin(known) == np.nanmax(known):
        return None
    # Keeping 0 where it is, since it may be the eye or infinity.
    low = min(float(np.nanmin(known)), 0)
    span = numbers.white or float(np.nanmax(known)) - low
    fit, rival = detect.best_fit(
        (known - low) / span, 1 / numbers.white if numbers.white else 0, color, settings
    )
    meaning = DepthMeaning(cast(detect.Kind, fit.kind), cast(detect.Polarity, fit.near_is))
    if settings.holes == "value":
        meaning = replace(meaning, far_end="surface")
    else:
        numbers, zero = _with_gaps(numbers, fit.near_is, settings.holes)
        meaning = replace(meaning, zero="missing" if covered else zero)
    unit, drop = "relative", EYE_HEIGHT
    if (fit.kind, fit.near_is) == ("linear", "dark") and (settings.unit != "auto" or numbers.white != 255):
        unit, drop = detect.find_unit(numbers.known(), low + fit.origin * span, settings)
    scale = detect.METRES_PER_UNIT.get(unit)
    if numbers.white:
        values = numbers.values / np.float32(numbers.white)
        meaning = replace(meaning, metres=scale * numbers.white if scale else None)
    elif scale:
        values, meaning = _as_disparity(numbers, scale, meaning, settings.holes == "auto")
    else:
        values = _fitted(numbers, keeps_zero=meaning.zero != "value")
    return StoredDepth(values, meaning, unit, drop * scale if scale else EYE_HEIGHT, rival)


def _with_gaps(numbers: _Numbers, near_is: str, holes: str) -> tuple[_Numbers, gaps.Zero]:
    """The numbers with 0 in every gap and its rim, and nowhere else; and what the gaps stand for."""
    values, is_huge = numbers.values, numbers.is_huge
    found = gaps.find_gaps(values, numbers.is_blank, is_huge, numbers.white, near_is, holes)
    if found.zero == "value":
        return numbers, found.zero
    least = 1 if numbers.white else np.finfo(np.float32).tiny
    values = np.where(found.mask & ~is_huge, 0, np.where(found.values == 0, least, found.values))
    return _Numbers(values.astype(np.float32), numbers.white, found.mask & ~is_huge, is_huge), found.zero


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


def _numbers(picture: Picture, palette: str, covered: Sequence[float] | None = None) -> _Numbers:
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
    if covered:
        values = partial.placed(values[..., None], covered, MAX_DEPTH_SIDE // 2)[..., 0]
    if levels.dtype.kind == "u" and levels.itemsize <= 2:
        return _Numbers(values, 256**levels.itemsize - 1, values == 0, np.zeros(values.shape, bool))
    is_blank = (values == 0) | np.isnan(values) | np.isneginf(values)
    negatives = values[(values < 0) & ~is_blank]
    # A marker such as -1, or the overshoot of resizing around gaps that are marked with 0.
    if negatives.size and (negatives.min() == negatives.max() or negatives.size < (values == 0).sum()):
        is_blank |= values < 0
    sample = abs(subsample(values)[~subsample(is_blank)])
    typical = np.percentile(sample[np.isfinite(sample)], 25) if np.isfinite(sample).any() else 0
    # Renderers mark the sky with infinity, 1e10, or 65504 in half floats.
    return _Numbers(values, None, is_blank, values > 10_000 * float(typical))


def _as_disparity(
    numbers: _Numbers, scale: float, meaning: DepthMeaning, may_split: bool
) -> tuple[Floats, DepthMeaning]:
    """True distances of any range, stored as disparity so that 16 bits hold both near and far."""
    is_gap = numbers.is_blank | numbers.is_huge | (numbers.values < 0)
    distance = np.where(is_gap, np.float32(np.inf), numbers.values * np.float32(scale))
    nearest = max(float(distance.min()), NEAREST_STORED)
    values = np.where(is_gap, np.float32(0), (np.float32(nearest) / distance).clip(LEAST_VALUE, 1))
    zero = meaning.zero
    if zero == "value":
        values[is_gap] = values[~is_gap].min(initial=1)
    if may_split and numbers.is_blank.any() and gaps.is_sky_like(subsample(numbers.is_huge)):
        # The file tells sky from holes, so keep both: the least value lies beyond SKY_DISTANCE.
        values[numbers.is_huge], zero = LEAST_VALUE, "missing"
    return values, replace(meaning, kind="disparity", near_is="bright", metres=nearest, zero=zero)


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
