"""How well a reading of depth values explains them as a place: level floors and ceilings, upright walls.

Down a column of the panorama, each reading says how the values change along a level surface, along an
upright one, and along a plane of any slope. Its score is the share of probes, each three pixels of one
column, that agree. Misses are measured in the file's own values, so no reading gains by flattening them.
"""

from dataclasses import dataclass

import numpy as np

from ....imaging.arrays import Floats
from ....imaging.resample import spaced_indices
from ...sphere import latitudes
from ..latitude_bands import band

ROWS, COLUMNS, MOST_PROBES = 90, 128, 4000
# Rows between a probe's pixels: 6° sees between furniture, and 14° sees through noise.
STEPS = (3, 7)
# A probe may miss by these shares of its change in value: if depth is exact, and if a network guessed it.
EXACT, ROUGH = 0.04, 0.25
POLAR = np.radians(55)
# What it counts, as a share of the probes left unexplained, that a file's own 0 is the origin.
OWN_ZERO = 0.06


@dataclass(frozen=True)
class Fit:
    """`origin` is where `rising` values would be at the eye if linear, and otherwise at infinity.
    `score` runs from 0 to 1."""

    kind: str
    near_is: str
    origin: float
    score: float


def rising(values: Floats, kind: str, near_is: str) -> Floats:
    """Values in [0, 1] turned so that they rise with distance if linear, and otherwise with nearness."""
    return 1 - values if (kind == "linear") == (near_is == "bright") else values


class Probes:
    """Samples of a depth panorama. `values` are in [0, 1] or NaN, and were rounded to steps of `level`."""

    def __init__(self, values: Floats, level: float) -> None:
        rows, columns = spaced_indices(len(values), ROWS), spaced_indices(values.shape[1], COLUMNS)
        grid = values[rows[:, None], columns]
        known = np.sort(grid[np.isfinite(grid)])
        # The ends of the range may be clipped, or mark gaps, and then have no shape.
        inner = known[(known > known[:1]) & (known < known[-1:])] if known.size else known
        self._range = np.percentile(inner, [0.3, 50, 99.7]).astype(np.float32) if inner.size else inner
        low, high = np.percentile(known, [2, 98]) if known.size else (0, 0)
        underfoot = band(grid, -90, -78)
        self._underfoot = underfoot[np.isfinite(underfoot)]
        grid = np.where((grid > low) & (grid < high), grid, np.nan)
        top = np.concatenate([np.arange(ROWS - 2 * step) for step in STEPS])
        step = np.concatenate([np.full(ROWS - 2 * step, step) for step in STEPS])
        at = top + step * np.arange(3)[:, None]
        at = at[:, (np.diff(rows[at], axis=0) > 0).all(axis=0)]
        probe, column = np.nonzero(np.isfinite(grid[at]).all(axis=0))
        kept = np.random.default_rng(0).permutation(len(probe))[:MOST_PROBES]
        at, column = at[:, probe[kept]], column[kept]
        self._values, self._latitudes = grid[at, column], latitudes(len(values))[rows[at]]
        self._noise = np.float32(max(0.6 * level, _grain(values, rows, columns), 1e-5))

    def __len__(self) -> int:
        return int(self._values.shape[1])

    def fit(self, kind: str, near_is: str, trusts_zero: bool = True) -> Fit:
        """The best origin for a reading, by a grid search that zooms in."""
        if len(self) < 20:
            return Fit(kind, near_is, 0, 0)
        low, middle, high = np.sort(rising(self._range, kind, near_is))
        origins = low - max(middle - low, 0.01 * (high - low), 1e-6) * np.geomspace(0.003, 60, 26)
        if kind == "estimated":
            origins = np.linspace(2.5 * low - 1.5 * high, self._nadir(near_is) - 0.6 * (high - low), 26)
        for _ in range(4):
            scores = self._scores(kind, near_is, origins)
            best = int(scores.argmax())
            origin = float(origins[best])
            origins = np.linspace(origins[max(best - 1, 0)], origins[min(best + 1, len(origins) - 1)], 9)
        score, at_zero = float(scores[best]), float(self._scores(kind, near_is, np.zeros(1))[0])
        is_zero = trusts_zero and kind != "estimated" and at_zero > score - OWN_ZERO * (1 - score)
        return Fit(kind, near_is, 0 if is_zero else origin, score)

    def _scores(self, kind: str, near_is: str, origins: np.ndarray) -> Floats:
        """One for each origin."""
        values, (above, between, below) = rising(self._values, kind, near_is), self._latitudes
        origins = origins.astype(np.float32)[:, None]
        first, middle, last = ((each - origins).clip(1e-9) for each in values)
        change = values[1] - values[0]
        # No level surface crosses the horizon.
        rise = np.where(above * between > 0, np.sin(between) / np.where(above, np.sin(above), 1), 1e3)
        reach = np.cos(between) / np.cos(above)
        # On any plane, disparity along a great circle is a sinusoid.
        upper, lower = (np.sin(each) / np.sin(above - below) for each in (between - below, above - between))
        if kind == "linear":
            level, upright, flat = first / rise, first / reach, 1 / (upper / first + lower / last)
        elif kind == "disparity":
            level, upright, flat = first * rise, first * reach, upper * first + lower * last
        else:
            # Values go with the angle at which a thing meets the floor; see `estimated`.
            per_radian = (self._nadir(near_is) - origins).clip(1e-6) / np.float32(np.pi / 2)
            level = per_radian * np.arctan(np.tan((first / per_radian).clip(0, 1.55)) * rise / reach)
            upright, flat = first, (upper * first + lower * last) / (upper + lower)
        # A wall seen that steeply would stand within arm's reach.
        is_polar = np.minimum(abs(above), abs(between)) > POLAR
        miss = np.minimum(
            abs(level - first - change), abs(np.where(is_polar, level, upright) - first - change)
        )
        bend = abs(values[1] - (values[0] + values[2]) / 2)
        votes = (
            _vote(miss, self._noise + EXACT * abs(change))
            + 2 * _vote(miss, self._noise + ROUGH * (abs(change) + np.median(abs(change)) / 2))
            + _vote(flat - middle, self._noise + EXACT * bend)
        )
        return np.asarray(votes.mean(axis=1) / 4)

    def _nadir(self, near_is: str) -> float:
        """The estimated value straight down, which is among the nearest."""
        _, middle, high = np.sort(rising(self._range, "estimated", near_is))
        underfoot = rising(self._underfoot, "estimated", near_is)
        return float(np.clip(np.percentile(underfoot, 90), middle, high) if underfoot.size else high)


def _vote(miss: Floats, tolerance: Floats) -> Floats:
    """The Cauchy kernel: 1 for no miss, and a half at the tolerance."""
    return np.asarray(1 / (1 + np.square((miss / tolerance).clip(-1e3, 1e3))))


def _grain(values: Floats, rows: np.ndarray, columns: np.ndarray) -> float:
    """How far a typical pixel lies from the mean of those beside it."""
    left, middle, right = (values[rows[:, None], (columns + each) % values.shape[1]] for each in (-1, 0, 1))
    bends = abs((left + right) / 2 - middle)
    return 1.5 * float(np.nanmedian(bends)) if np.isfinite(bends).any() else 0
