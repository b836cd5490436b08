"""Working out what depth values mean, from the one thing that every panorama has: a floor."""

from typing import Literal, cast, get_args

import numpy as np

from ....errors import UserError
from ....imaging.arrays import Floats, Mask
from ....imaging.filters import dilate
from ....imaging.resample import subsample
from ....settings import ImportSettings
from ...shape.latitude_bands import band, share
from ...shape.measured.floor import FAR_SIDE, fit_profile, row_levels
from ...shape.measured.radial import is_believable
from ...sphere import latitudes

Kind = Literal["estimated", "disparity", "linear"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Polarity = Literal["bright", "dark"]
Zero = Literal["value", "sky", "missing"]

METRES_PER_UNIT = {"m": 1.0, "mm": 0.001}
# An unusual reading must explain this many more degrees of floor than the usual one.
CLEAR_LEAD = 8
# Of the 67° over which a floor is fitted: half, and enough to be beyond doubt.
HALF_FLOOR, CLEAR_FLOOR = 34, 45


def check_overrides(settings: ImportSettings) -> None:
    if settings.unit in METRES_PER_UNIT and (
        settings.depth_kind not in ("auto", "linear") or settings.polarity == "bright"
    ):
        raise UserError(
            "Only linear depth in which near is dark can have a unit.",
            "Set Unit, or else Kind and Near Is, back to Automatic.",
        )


def find_polarity(values: Floats, level: float, settings: ImportSettings) -> Polarity:
    """Which end is near: that of the floor rather than the horizon, unless the floor clearly says otherwise.

    Here and below, `values` are the file's own numbers, with NaN wherever it has none, and `level` is the
    step to which they were rounded.
    """
    if settings.polarity != "auto":
        return cast(Polarity, settings.polarity)
    if settings.unit in METRES_PER_UNIT:
        return "dark"
    floor, horizon = (each[np.isfinite(each)] for each in (band(values, -90, -45), band(values, -25, 10)))
    if not floor.size or not horizon.size:
        return "dark" if settings.depth_kind == "linear" else "bright"
    # In a corridor the walls are nearer than the floor, but the floor still recedes from the nadir.
    bright, dark = (max(_support(kind, values, end, level) for kind in KINDS) for end in ("bright", "dark"))
    if max(bright, dark) > HALF_FLOOR and abs(bright - dark) > CLEAR_LEAD:
        return "bright" if bright > dark else "dark"
    return "bright" if np.median(floor) >= np.median(horizon) else "dark"


def find_kind(
    values: Floats, near_is: Polarity, level: float, is_grey: bool, settings: ImportSettings
) -> Kind:
    """The kind whose flat floor fits best."""
    if settings.depth_kind != "auto":
        return cast(Kind, settings.depth_kind)
    if settings.unit in METRES_PER_UNIT:
        return "linear"
    kinds: tuple[Kind, Kind] = ("disparity", "linear") if near_is == "bright" else ("linear", "disparity")
    usual, other = (_support(kind, values, near_is, level) for kind in kinds)
    if max(usual, other) < CLEAR_FLOOR and _runs_straight_to_nadir(values, near_is):
        return "estimated"
    # Grey maps follow a convention; a colour map may run either way.
    if other > (max(usual + CLEAR_LEAD, HALF_FLOOR) if is_grey else usual):
        return kinds[1]
    # With no floor at all to go by, the reading that builds its own is the safe one.
    has_floor = near_is == "dark" or fit_profile("disparity", values, far_is_high=False, level=level)
    return kinds[0] if has_floor else "estimated"


def has_clear_floor(values: Floats) -> bool:
    return any(_support(kind, values, end, 0) > HALF_FLOOR for kind in KINDS for end in get_args(Polarity))


def _support(kind: Kind, values: Floats, near_is: Polarity, level: float) -> float:
    """Over how many degrees this reading gives a flat floor, if it makes sense of the rest."""
    fit = fit_profile(kind, values, near_is == "dark", level)
    if fit and (kind == "estimated" or is_believable(fit, *np.nanpercentile(values, [0.1, 99.9]))):
        return fit.support
    return 0


def _runs_straight_to_nadir(values: Floats, near_is: Polarity) -> bool:
    """Over the 15° next to the nadir, true depth changes under half as much as over the 15° before, and by
    a twentieth of its range. A photo model's changes just as much, and by a sixth."""
    dip, levels = row_levels(values if near_is == "bright" else -values, 50, 90, FAR_SIDE)
    if len(dip) < 4 or dip[-1] < np.radians(80):
        return False
    outer, middle, inner = np.interp(np.radians([55, 70, 85]), dip, levels)
    span = np.ptp(np.nanpercentile(values, [0.1, 99.9]))
    return bool(inner - middle > max(0.65 * (middle - outer), 0.09 * span))


def find_zero(is_blank: Mask, values: Floats, near_is: Polarity, settings: ImportSettings) -> Zero:
    """What the pixels without a number stand for."""
    if settings.holes != "auto":
        return cast(Zero, settings.holes)
    rim = values[dilate(is_blank) & np.isfinite(values)]
    if not rim.size:
        return "missing" if is_blank.all() else "value"
    # Values that fade into the zeros are merely the end of the range.
    fades = np.percentile(abs(rim), 25) < 0.1 * np.nanmedian(abs(values))
    if fades and share(is_blank, 0, 90) < 0.1:
        return "value"
    return "sky" if is_sky_like(is_blank) or (fades and near_is == "bright") else "missing"


def is_sky_like(mask: Mask) -> bool:
    """Sky comes in solid areas, and not underfoot; a sensor's failures are scattered everywhere."""
    inside = ~dilate(~mask)
    return share(mask) > 0.002 and share(mask, -90, -35) < 0.002 and share(inside) > 0.4 * share(mask)


def starts_at_eye(values: Floats) -> bool:
    """Whether linear depth is proportional to distance, and was not stretched to fill its range."""
    profile = fit_profile("linear", values, far_is_high=True)
    if profile and profile.support > 25:
        return abs(profile.offset) < 0.2 * profile.slope
    return bool(np.nanmin(values) > 0.1 * _clearance(values, -1))


def find_unit(values: Floats, is_whole: bool, settings: ImportSettings) -> str:
    """Returns "m", "mm" or "relative": the unit, if any, in which linear depth shows a believable place.

    `is_whole` says that the numbers are integers, which are too coarse for metres.
    """
    if settings.unit != "auto":
        return settings.unit
    if not starts_at_eye(values):
        return "relative"
    drop, headroom = _clearance(values, -1), _clearance(values, 1)
    # Fractions with no maximum of 1 come from renderers and scanners, whose cameras may be anywhere.
    if not is_whole and np.nanmax(values) > 1 and 0.2 < drop < 50:
        return "m"
    if np.isnan(headroom):
        return "mm" if 900 < drop < 3500 else "relative"
    return "mm" if 250 < drop < 3000 and drop + headroom > 1900 else "relative"


def _clearance(values: Floats, side: int) -> float:
    """The height from the eye to the ceiling (side 1) or floor (-1); NaN if that is mostly open."""
    small = subsample(values)
    low, high = sorted((45 * side, 80 * side))
    heights = band(small * abs(np.sin(latitudes(len(small))))[:, None], low, high)
    is_known = np.isfinite(heights)
    # The higher end, because furniture and lamps come between.
    return float(np.percentile(heights[is_known], 70)) if is_known.mean() > 0.1 else np.nan
