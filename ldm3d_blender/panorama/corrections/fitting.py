"""Robust fits of a surface to samples of a shape. Residuals are shares of the distance."""

from dataclasses import dataclass

import numpy as np

from ...imaging.arrays import Doubles, Floats, Mask
from ...imaging.filters import neighbours
from ...imaging.resample import nearest
from ..shape.distances import Shape, sky_mask
from ..sphere import pixel_directions

# Fits use a grid of at most this many rows.
ROWS = 128
# The residual up to which a sample counts for a surface, before and after it is refined.
_FIRST_TOLERANCE, _LEAST_TOLERANCE = 0.05, 0.004
# Walls have furniture in front of them but little behind, so a sample behind counts against a surface.
_BEHIND = 0.4
_TRIALS, _MOST_SAMPLES, _ROUNDS = 200, 1500, 8
LEAST_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class Samples:
    """A shape on a coarse grid, in the panorama's own axes. `areas` are solid angles, and 0 for the sky."""

    rays: Floats
    distance: Floats
    normals: Floats
    areas: Floats

    @classmethod
    def of(cls, distance: Floats) -> "Samples":
        rows = min(ROWS, len(distance))
        rays, distance = nearest(pixel_directions(*distance.shape), rows), nearest(distance, rows)
        points = rays * distance[..., None]
        normals = unit(np.cross(*(np.subtract(*neighbours(points, axis)) for axis in (0, 1))))
        return cls(rays, distance, normals, np.hypot(rays[..., 0], rays[..., 1]) * ~sky_mask(distance))


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-20))


def floor_disparity(shape: Shape, height: float = 0) -> Floats:
    """Of a level plane below the eye, in each pixel; 0 where it is not seen."""
    fall = pixel_directions(*shape.distance.shape) @ -shape.tilt[2]
    return np.asarray(fall.clip(0) / (shape.eye_height - height), np.float32)


def dominant_surface(
    terms: np.ndarray, distance: Floats, weights: np.ndarray, covering: np.ndarray | None = None
) -> Doubles | None:
    """The coefficients c for which `terms @ c` is the disparity of the best supported surface, by RANSAC.

    `terms` is (samples, coefficients). The disparity must be positive for every row of `covering`.
    """
    if np.count_nonzero(weights) < LEAST_SAMPLES:
        return None
    random = np.random.default_rng(0)
    drawn = random.choice(
        len(weights), _MOST_SAMPLES, p=weights.astype(np.float64) / weights.sum(dtype=np.float64)
    )
    rows = (terms * distance[:, None])[drawn].astype(np.float64)
    trials = np.linalg.pinv(rows[random.integers(len(rows), size=(_TRIALS, terms.shape[1]))], 1e-4).sum(
        axis=2
    )
    if covering is not None and not len(trials := trials[(trials @ covering.T > 0).all(axis=1)]):
        return None
    beyond = (trials @ rows.T - 1) / _FIRST_TOLERANCE
    scores = (np.exp(-(beyond**2)) - _BEHIND * (beyond > 2)).sum(axis=1)
    return refined(rows, np.ones(len(rows)), np.ones(len(rows)), trials[scores.argmax()])[0]


def refined(
    terms: np.ndarray, values: np.ndarray, weights: np.ndarray, start: Doubles, ridge: float = 1e-7
) -> tuple[Doubles, float]:
    """Coefficients near `start` for which `terms @ c` fits `values`, and the tolerance that its inliers need.

    This is iteratively reweighted least squares with Welsch's loss, whose scale follows the median residual.
    """
    found, tolerance = start, 2 * _FIRST_TOLERANCE
    for _ in range(_ROUNDS):
        misses = abs(terms @ found - values)
        typical = weighted_median(misses, weights * np.exp(-((misses / tolerance) ** 2)))
        tolerance = float(np.clip(4 * typical, _LEAST_TOLERANCE, 2 * _FIRST_TOLERANCE))
        trusted = terms.T * (weights * np.exp(-((misses / tolerance) ** 2)) / weights.sum())
        found = start + np.linalg.solve(
            trusted @ terms + ridge * np.eye(len(start)), trusted @ (values - terms @ start)
        )
    return found, tolerance


def weighted_median(values: np.ndarray, weights: np.ndarray | Mask) -> float:
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(totals, totals[-1] / 2)]])
