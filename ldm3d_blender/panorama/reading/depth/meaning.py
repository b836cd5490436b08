"""Working out what depth values mean: the reading under which they best make a place, and their unit."""

from itertools import pairwise, product
from typing import Literal, cast, get_args

import numpy as np

from ....errors import UserError
from ....imaging.arrays import Bytes, Floats
from ....imaging.filters import smoothstep
from ....imaging.resample import subsample
from ....settings import ImportSettings
from ...rgbd import DepthMeaning, Rgbd
from ...shape.latitude_bands import band
from ...shape.measured.floor import find_plane, rough_ground
from ...shape.measured.scene_fit import Fit, Probes
from ...shape.solve import literal_distances
from ...shape.structure.lines import bent_share, detect_lines

Kind = Literal["estimated", "disparity", "linear"]
Polarity = Literal["bright", "dark"]
READINGS = tuple(product(get_args(Kind), get_args(Polarity)))
USUAL = (("estimated", "bright"), ("disparity", "bright"), ("linear", "dark"))

# A reading's merit is its score, less these shares of what it leaves unexplained, so that they decide only
# where the fit does not: for an unusual polarity; for a floor that lies beyond the horizon; and for a nadir
# of the wrong form (see `_pointedness`).
UNUSUAL, INSIDE_OUT, WRONG_NADIR = 0.1, 0.15, 0.15
# Where the fit says little, a reading also pays this for bending all the picture's lines.
BENT = 0.5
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


def best_fit(values: Floats, level: float, color: Bytes, settings: ImportSettings) -> tuple[Fit, Fit | None]:
    """The best reading that the settings allow, and the next best if it is in doubt.

    `values` are in [0, 1], with NaN for no data, and were rounded to steps of `level`.
    """
    allowed = [
        (kind, near_is)
        for kind, near_is in ([("linear", "dark")] if settings.unit in METRES_PER_UNIT else READINGS)
        if settings.depth_kind in ("auto", kind) and settings.polarity in ("auto", near_is)
    ]
    # What is underfoot is nearer than the ground farther out, and in most places than the horizon.
    underfoot, *farther = (_middle(values, *each) for each in pairwise((-90, -55, -25, 10)))
    is_near_dark = float(np.mean(underfoot < np.array(farther)))
    pointedness = _pointedness(values)

    def penalty(fit: Fit) -> float:
        return (
            UNUSUAL * ((fit.kind, fit.near_is) not in USUAL)
            + INSIDE_OUT * abs((fit.near_is == "dark") - is_near_dark)
            + WRONG_NADIR * (1 - pointedness if fit.kind == "estimated" else pointedness)
        )

    def merit(fit: Fit) -> float:
        return fit.score - penalty(fit) * (1 - fit.score)

    probes = Probes(values, level)
    best, *others = sorted((probes.fit(*each) for each in allowed), key=merit, reverse=True)
    if settings.depth_kind == "auto" and others and best.score < POOR and not _stands_out([best, *others]):
        # Rocks and foliage are no planes, so the fit says little there, and convention decides.
        near_is = min([best, *others], key=lambda fit: (round(penalty(fit), 3), -fit.score)).near_is
        # Lines tell kinds apart, but not polarities: a world inside out may be far off, and bend none.
        fits, lines = [fit for fit in (best, *others) if fit.near_is == near_is], detect_lines(color)
        bends = {
            fit: bent_share(lines, _distances(values, fit)) if lines.axes.is_built else 0 for fit in fits
        }
        best, rival, *_ = sorted(fits, key=lambda fit: penalty(fit) + BENT * bends[fit])
        return best, rival
    return best, others[0] if others and merit(others[0]) > merit(best) - CLOSE else None


def _distances(values: Floats, fit: Fit) -> Floats:
    meaning = DepthMeaning(cast(Kind, fit.kind), cast(Polarity, fit.near_is), zero="missing")
    return literal_distances(Rgbd(np.zeros((1, 2, 3), np.uint8), np.nan_to_num(subsample(values)), meaning))


def _pointedness(values: Floats) -> float:
    """From 0 if the values level off at the nadir, as true depth does on any smooth ground, to 1 if they
    run straight into it, as those of a photo model do."""
    outer, middle, inner = (_middle(values, -dip - 3, -dip + 3) for dip in (55, 70, 85))
    span = float(np.ptp(np.nanpercentile(values, [1, 99]))) or 1
    # On a level floor, the last step is under half of the one before, and a twentieth of the range.
    first, last = np.nan_to_num(np.diff([outer, middle, inner]) * np.sign(inner - outer))
    return float(
        smoothstep(last / (abs(first) + 1e-6), 0.5, 0.75) * smoothstep(min(first, last) / span, 0.05, 0.1)
    )


def _middle(values: Floats, low: float, high: float) -> float:
    """The median between two latitudes; NaN if there is no data."""
    known = (rows := band(values, low, high))[np.isfinite(rows)]
    return float(np.median(known)) if known.size else np.nan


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
