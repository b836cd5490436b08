"""Finding the gaps in a depth map, with their rims, and whether they are sky or missing data."""

from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from ....imaging.arrays import Floats, Mask
from ....imaging.filters import closing, dilate, erode, neighbours
from ....imaging.resample import subsample
from ...shape.latitude_bands import degrees_up, share
from ...shape.measured.radial import far_plateau, is_under_ceiling

Zero = Literal["value", "sky", "missing"]
Places = tuple[np.ndarray, ...]

# JPEG rings this many pixels from an edge. Enlarging blurs one over up to this many degrees.
JPEG_BLOCK, WIDEST_BLUR = 8, 2.0
# JPEG leaves up to this many levels in a small gap.
JPEG_DIRT = 8
# Ringing reaches these shares of the step that caused it: in specks, and over a patch of 3×3 pixels.
RINGING, SOLID_RINGING = 0.2, 0.035
# A pixel is blended toward a gap if the one behind it differs by this share, beyond what slopes explain.
BLENDED = 0.04


@dataclass(frozen=True, eq=False)
class Gaps:
    """`values` are the map's own, with any blurred skyline made sharp."""

    mask: Mask
    zero: Zero
    values: Floats


@dataclass(frozen=True, eq=False)
class _End:
    """The pixels that hold `marker`, at one end of the range, and what they stand for."""

    mask: Mask
    marker: int
    is_far: bool
    kind: Zero


def find_gaps(
    values: Floats, is_blank: Mask, is_huge: Mask, white: int | None, near_is: str, holes: str
) -> Gaps:
    """`is_blank` marks 0, NaN and the like, and `is_huge` a float's sky. `white` is the top of an integer
    range. `holes` is "auto", or what the user says that gaps stand for."""
    is_odd = is_blank & (values != 0)
    finite = np.where(is_blank | is_huge, np.float32(0), values)
    ends = [_end(is_blank, finite, 0, near_is == "bright", bool(white), may_fade=not is_odd.any())]
    if white:
        ends.append(_end(values == white, finite, white, near_is == "dark", is_whole=True))
    ends = [end for end in ends if end.kind != "value"]
    # Beside gaps marked with 0, a far white is what was too far to store. The solve takes it for sky.
    if len(ends) == 2 and ends[1].is_far and holes == "auto" and "sky" in (end.kind for end in ends):
        ends.pop()
    mask = is_huge | is_odd
    # The larger first, as the other may be only its overshoot.
    for end in sorted(ends, key=lambda end: -end.mask.sum()):
        is_gap = end.mask & (finite == end.marker)
        # A blend toward a far sky is an ordinary soft depth edge.
        if not (end.is_far and end.kind == "sky"):
            wider, mended = _with_rim(finite, is_gap, end, 1 if white else 0)
            # Noise looks blended everywhere.
            if np.count_nonzero(~wider) > np.count_nonzero(~is_gap) / 2:
                is_gap, finite = wider, mended
        mask = mask | is_gap
    restored = np.where(is_huge, values, finite)
    if holes != "auto":
        mask = mask if mask.any() else far_plateau(finite, near_is)
        return Gaps(mask if mask.any() else is_blank, cast(Zero, holes), restored)
    kinds = {end.kind for end in ends}
    if is_huge.any():
        kinds.add("sky" if is_sky_like(subsample(is_huge)) else "missing")
    # Where there is both, filling holes leaves open what is mostly overhead.
    return Gaps(mask, "value" if not kinds else "sky" if kinds == {"sky"} else "missing", restored)


def _end(
    mask: Mask, values: Floats, marker: int, is_far: bool, is_whole: bool, may_fade: bool = True
) -> _End:
    # A few pixels at the far end are the map's own extreme, and would do no harm if they were not.
    if not mask.any() or (is_far and may_fade and mask.mean() < 1e-4):
        return _End(mask, marker, is_far, "value")
    small = subsample(values, 360)
    from_end = np.where((small == 0) | (small == marker), np.float32(np.nan), abs(small - marker))
    fades = may_fade and _fades_into(mask, from_end, is_whole)
    return _End(mask, marker, is_far, _kind(subsample(mask), marker, is_far, fades))


def _kind(is_end: Mask, marker: int, is_far: bool, fades: bool) -> Zero:
    """What the pixels at one end of the range stand for."""
    # Nothing as near as the near end fills so much of the view overhead.
    if fades and (is_far or share(is_end, 0, 90) < 0.2):
        return "sky" if is_far and not marker and not is_under_ceiling(is_end) else "value"
    # Something white and near, with sharp outlines, was clipped. Only a gap wraps round a pole.
    if marker and not is_far and not (is_end[0].all() or is_end[-1].all()):
        return "value"
    return "sky" if is_sky_like(is_end) else "missing"


def is_sky_like(mask: Mask) -> bool:
    """Sky comes in solid areas. A sensor's failures are scattered, underfoot, or in a blind cap."""
    is_solid = share(erode(mask)) > 0.4 * share(mask)
    is_cap = share(mask, 80, 90) > 0.9 and share(mask, 35, 50) < 0.05
    return share(mask) > 0.002 and share(mask, -90, -35) < 0.002 and is_solid and not is_cap


def _fades_into(is_end: Mask, from_end: Floats, is_whole: bool) -> bool:
    """Whether the values run up to this end of the range, where a marker stands apart from them.

    `from_end` is a smaller map of how far each other pixel's value is from it.
    """
    scale = len(from_end) / len(is_end)
    # Shrunk so that even a lone pixel stays.
    small = subsample(dilate(is_end, int(0.5 / scale) + 1), len(from_end))
    inner = dilate(closing(small, max(1, round(JPEG_BLOCK / 2 * scale))), max(1, len(small) // 180))
    ring = from_end[dilate(inner) & ~inner & np.isfinite(from_end)]
    if not ring.size:
        return False
    return bool((ring <= max(0.15 * float(np.nanmedian(from_end)), 1.0 * is_whole)).mean() > 0.1)


def _with_rim(values: Floats, is_gap: Mask, end: _End, level: float) -> tuple[Mask, Floats]:
    """A gap with the pixels that resizing or JPEG blended toward its marker, and the values, in which a
    skyline is made sharp again. A gap with sharp edges is left as it is."""
    strength = np.where(is_gap, np.float32(0), abs(values - np.float32(end.marker)))
    reach = max(JPEG_BLOCK, round(WIDEST_BLUR * len(values) / 180))
    sample = subsample(strength)[~subsample(is_gap)]
    # JPEG leaves a gap a few levels off its marker, even where the edge itself stays sharp.
    dirt = min(JPEG_DIRT * level, RINGING * float(np.median(sample))) if sample.size else 0
    is_gap = is_gap | (dilate(is_gap, 2 * reach) & (strength <= dirt))
    if _blended(strength, is_gap, end.marker, level) is None:
        return is_gap, values
    step = dilate(strength, reach)
    # A near trunk is faint too, beside the far horizon, but it is solid.
    is_solid = dilate(erode(strength) > SOLID_RINGING * step)
    is_gap = is_gap | ((strength < RINGING * step) & ~is_solid & closing(is_gap, reach // 2))
    is_gap |= (strength < step / 2) & np.logical_and(*neighbours(is_gap, 0))
    covered, width = is_gap.copy(), 1
    while width <= reach and (ring := _blended(strength, covered, end.marker, level)) is not None:
        covered[ring], width = True, width + 1
    if end.kind == "missing":
        # Kernels overshoot beyond the blend. From white, the step is so high that their outer lobes matter.
        return dilate(covered, 2 * width if end.marker else max(1, width // 2)), values
    is_gap, strength = _sharpened(strength, is_gap, covered, width)
    return is_gap, abs(strength - np.float32(end.marker))


def _blended(strength: Floats, covered: Mask, marker: int, level: float) -> Places | None:
    """The pixels beside `covered` that are weaker than what lies behind them, if that is the rule.

    `strength`, here and below, is how far each value is from the gap's marker.
    """
    rows, columns = ring = np.nonzero(dilate(covered) & ~covered)
    # In a sparse scan every pixel is beside a gap, and none is blended.
    if len(rows) > (covered.size - np.count_nonzero(covered)) / 2:
        return None
    behind = _strongest_beside(strength, covered, ring)
    tolerance = BLENDED + 2 * np.pi / len(strength)
    is_weaker = behind - strength[ring] > tolerance * abs(behind - marker) + level
    # Open ground climbs to the horizon as steeply as any rim.
    is_telling = abs(degrees_up(len(strength)))[rows] > 4
    is_rule = (is_weaker & is_telling).sum() > 0.2 * is_telling.sum()
    return (rows[is_weaker], columns[is_weaker]) if is_rule else None


def _sharpened(strength: Floats, is_sky: Mask, covered: Mask, width: int) -> tuple[Mask, Floats]:
    """The sky and the strengths, once each `covered` pixel has gone to the side that it mostly was."""
    rim = np.nonzero(covered & ~is_sky)
    restored, is_sky, covered = strength.copy(), is_sky.copy(), covered.copy()
    for _ in range(width):
        rows, columns = (each[covered[rim]] for each in rim)
        beside = _strongest_beside(restored, covered, (rows, columns))
        reached = rows[beside > 0], columns[beside > 0]
        restored[reached], covered[reached] = beside[beside > 0], False
    # A thin thing is all rim, and its strongest pixel is the best guess.
    restored[rim] = np.where(covered[rim], dilate(strength, width)[rim], restored[rim])
    is_sky[rim] = strength[rim] < restored[rim] / 2
    # JPEG rings on the surface's side too. Dips are closed down each column, which spares thin uprights.
    rows, columns = np.nonzero(dilate(is_sky, JPEG_BLOCK) & ~is_sky)
    column = np.stack([restored[(rows + down).clip(0, len(restored) - 1), columns] for down in range(-2, 3)])
    restored[rows, columns] = np.min([column[top : top + 3].max(axis=0) for top in range(3)], axis=0)
    return is_sky, restored


def _strongest_beside(strength: Floats, covered: Mask, at: Places) -> Floats:
    """The greatest strength among the 3×3 pixels round each place, counting `covered` ones as 0."""
    height, width = strength.shape
    around = (
        ((at[0] + down - 1).clip(0, height - 1), (at[1] + right - 1) % width)
        for down, right in np.ndindex(3, 3)
    )
    return np.asarray(np.max([strength[each] * ~covered[each] for each in around], axis=0))
