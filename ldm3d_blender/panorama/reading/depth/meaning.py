"""Working out what depth values mean: the reading under which they best make a place, and their unit."""

import itertools
from typing import Literal, get_args

import numpy as np

from ....errors import UserError
from ....imaging.arrays import Floats
from ....imaging.filters import smoothstep
from ....settings import ImportSettings
from ...shape.latitude_bands import band
from ...shape.measured.floor import find_plane, rough_ground
from ...shape.measured.scene_fit import Fit, Probes

Kind = Literal["estimated", "disparity", "linear"]
Polarity = Literal["bright", "dark"]
READINGS = tuple(itertools.product(get_args(Kind), get_args(Polarity)))
USUAL = (("estimated", "bright"), ("disparity", "bright"), ("linear", "dark"))

# A reading's merit is its score, less these shares of what it leaves unexplained, so that they decide only
# where the fit does not: for an unusual polarity; for a floor that lies beyond the horizon; and for a nadir
# of the wrong form (see `_pointedness`).
UNUSUAL, INSIDE_OUT, WRONG_NADIR = 0.05, 0.15, 0.15
# A reading is in doubt if a rival comes within this much merit, or if it scores under this.
CLOSE, POOR = 0.04, 0.4
# Of depth, the best reading scores this much above the middling one. Of a photograph, none stands out.
STANDS_OUT = 0.15

METRES_PER_UNIT = {"m": 1.0, "mm": 0.001}


def check_overrides(settings: ImportSettings) -> None:
    if settings.unit in METRES_PER_UNIT and (
        settings.depth_kind not in ("auto", "linear") or settings.polarity == "bright"
    ):
        raise UserError(
            "Only linear depth in which near is dark can have a unit.",
            "Set Unit, or else Kind and Near Is, back to Automatic.",
        )


def best_fit(values: Floats, level: float, settings: ImportSettings) -> tuple[Fit, Fit | None]:
    """The best reading that the settings allow, and the next best if it is in doubt.

    `values` are in [0, 1], with NaN for no data, and were rounded to steps of `level`.
    """
    allowed = [
        (kind, near_is)
        for kind, near_is in ([("linear", "dark")] if settings.unit in METRES_PER_UNIT else READINGS)
        if settings.depth_kind in ("auto", kind) and settings.polarity in ("auto", near_is)
    ]
    floor, horizon = (each[np.isfinite(each)] for each in (band(values, -90, -45), band(values, -25, 10)))
    is_floor_dark = bool(floor.size and horizon.size and np.median(floor) < np.median(horizon))
    pointedness = _pointedness(values)

    def penalty(fit: Fit) -> float:
        return (
            UNUSUAL * ((fit.kind, fit.near_is) not in USUAL)
            + INSIDE_OUT * ((fit.near_is == "dark") != is_floor_dark)
            + WRONG_NADIR * (1 - pointedness if fit.kind == "estimated" else pointedness)
        )

    def merit(fit: Fit) -> float:
        return fit.score - penalty(fit) * (1 - fit.score)

    probes = Probes(values, level)
    best, *others = sorted((probes.fit(*each) for each in allowed), key=merit, reverse=True)
    if settings.depth_kind == "auto" and best.score < POOR and not _stands_out([best, *others]):
        # Rocks and foliage are no planes, so the fit says little there, and convention decides.
        best, rival, *_ = sorted([best, *others], key=penalty)
        return best, rival
    return best, others[0] if others and merit(others[0]) > merit(best) - CLOSE else None


def _pointedness(values: Floats) -> float:
    """From 0 if the values level off at the nadir, as true depth does on any smooth ground, to 1 if they
    run straight into it, as those of a photo model do."""
    rings = [band(values, -dip - 3, -dip + 3) for dip in (55, 70, 85)]
    if not all(np.isfinite(ring).any() for ring in rings):
        return 0
    outer, middle, inner = (float(np.nanmedian(ring)) for ring in rings)
    span = float(np.ptp(np.nanpercentile(values, [1, 99]))) or 1
    # On a level floor, the last step is under half of the one before, and a twentieth of the range.
    step = (inner - middle) * np.sign(inner - outer)
    return float(
        smoothstep(step / (abs(middle - outer) + 1e-6), 0.5, 0.75) * smoothstep(step / span, 0.05, 0.1)
    )


def is_place(values: Floats) -> bool:
    """Whether a picture's brightness, about 0 to 1, has the shape of a place when read as depth."""
    probes = Probes(values, 1 / 255)
    return _stands_out([probes.fit(*each) for each in READINGS])


def _stands_out(fits: list[Fit]) -> bool:
    scores = [fit.score for fit in fits]
    return bool(max(scores) > np.median(scores) + STANDS_OUT)


def find_unit(values: Floats, origin: float, settings: ImportSettings) -> tuple[str, float]:
    """The unit in which linear depth shows a believable place, or "relative"; and the camera's height.

    `values`, their `origin` and that height are all in the file's own numbers.
    """
    drop = (find_plane(values) or rough_ground(values)).drop
    if settings.unit != "auto":
        return settings.unit, drop
    # Depth that was stretched to fill its range is no longer proportional to distance.
    if abs(origin) > 0.25 * drop:
        return "relative", drop
    # Fractions with no maximum of 1 come from renderers and scanners, whose cameras may be anywhere.
    if np.nanmax(values % 1) > 0 and np.nanmax(values) > 1 and 0.2 < drop < 50:
        return "m", drop
    if ceiling := find_plane(values[::-1]):
        is_millimetres = 250 < drop < 2400 and drop + ceiling.drop > 1900
    else:
        is_millimetres = 900 < drop < 2800
    return "mm" if is_millimetres else "relative", drop
