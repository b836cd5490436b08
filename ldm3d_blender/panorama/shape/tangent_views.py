"""Cutting a panorama into ordinary photos, and merging the depth estimated for each into one map.

A photo depth model gives 1 / (distance along the view's axis), up to a scale and a shift of its own for each
view, and 0, or nearly, for the sky.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...imaging.arrays import Bytes, Doubles, Floats
from ...imaging.resample import bilinear
from ...progress import SILENT, Reporter
from ..sampling import sample
from ..sphere import EYE_HEIGHT, direction, latitudes, pixel_directions
from .view_alignment import SKY_TRUST, align

SAMPLES = 6000
# Values under this share of a view's greatest may be a sky that is not quite 0, or else its farthest wall.
NEARLY_ZERO = 0.02
# The sine of the dip below which the ground is nearly all floor.
UNDERFOOT_SINE = 0.7


@dataclass(frozen=True)
class View:
    """An upright square photo, 90° wide, centred on these degrees."""

    longitude: float
    latitude: float

    @property
    def axes(self) -> Floats:
        """Rows: right, down and forward."""
        longitude, latitude = np.radians([self.longitude, self.latitude])
        right, down = direction(longitude + np.pi / 2, 0), direction(longitude, latitude - np.pi / 2)
        return np.stack([right, down, direction(longitude, latitude)])

    def rays(self, side: int) -> Floats:
        """(side, side, 3) through each pixel's centre; each reaches 1 along the view's axis."""
        offsets = (np.arange(side, dtype=np.float32) + 0.5) * 2 / side - 1
        right, down, forward = self.axes
        return np.asarray(forward + offsets[:, None] * right + offsets[:, None, None] * down)

    def photo(self, panorama: Bytes, side: int) -> Floats:
        """(side, side, channels) in [0, 1]. Best from a panorama about 4 × `side` wide."""
        return sample(np.divide(panorama, 255, dtype=np.float32), self.rays(side))


# Every direction lies well inside one view, and nearly all inside another.
VIEWS = (
    *(View(60 * step, 0) for step in range(6)),
    *(View(72 * step + 30, latitude) for latitude in (50, -50) for step in range(5)),
    View(0, 90),
    View(0, -90),
)


@dataclass(frozen=True, eq=False)
class Sighting:
    """What one view says about some directions. `seen` indexes those that it holds."""

    seen: NDArray[np.intp]
    terms: Floats
    is_sky: NDArray[np.bool_]
    may_be_sky: NDArray[np.bool_]
    trust: Floats

    @classmethod
    def of(cls, view: View, estimate: Floats, directions: Floats) -> "Sighting":
        """Disparity along a direction is `terms @ (scale, shift)`. Trust falls to 0 at the view's edges."""
        right, down, forward = view.axes @ directions.T
        seen = np.flatnonzero(np.maximum(np.abs(right), np.abs(down)) < forward)
        x, y, cosine = right[seen] / forward[seen], down[seen] / forward[seen], forward[seen]
        height, width = estimate.shape
        layers = np.dstack([estimate, estimate != 0])
        values, solid = bilinear(layers, (x + 1) * width / 2, (y + 1) * height / 2).T
        # So that the sky's zeros do not bleed into a depth edge.
        values = values / np.maximum(solid, 1e-6)
        # In like units for every view. One of bare floor or sky has next to no spread.
        mean = float(estimate.mean(dtype=float))
        standard = (values - mean) / (float(estimate.std(dtype=float)) + 1e-4 * abs(mean) or 1)
        terms = np.stack([standard * cosine, cosine], axis=1)
        return cls(
            seen, terms, solid < 0.5, abs(values) < NEARLY_ZERO * estimate.max(), (1 - x**2) * (1 - y**2)
        )


def merge(estimates: list[Floats], height: int, reporter: Reporter = SILENT) -> Floats:
    """1 / metres through each pixel, (height, 2 * height), from an estimate for each of VIEWS.

    The sky is 0, and the floor is EYE_HEIGHT below the eye.
    """
    directions = pixel_directions(height, 2 * height).reshape(-1, 3)
    total, weight, sky = np.zeros((3, len(directions)), np.float32)
    for view, estimate, fit in zip(VIEWS, estimates, _align(estimates), strict=True):
        reporter.check_cancelled()
        sighting = Sighting.of(view, estimate, directions)
        # Steep, so that a depth edge is drawn mostly by one view and stays sharp.
        share = sighting.trust**3
        total[sighting.seen] += share * np.where(sighting.is_sky, 0, sighting.terms @ fit.astype(np.float32))
        sky[sighting.seen] += share * sighting.is_sky
        weight[sighting.seen] += share
    disparity = np.where(2 * sky < weight, total.clip(0) / np.maximum(weight - sky, 1e-9), np.float32(0))
    return scaled_to_floor(disparity.reshape(height, -1))


def _align(estimates: list[Floats]) -> Doubles:
    """(views, 2): the scale and shift at which the views best agree, with a level floor and a sky at 0."""
    order = np.arange(SAMPLES) + 0.5
    directions = direction(order * np.pi * (3 - np.sqrt(5)), np.arcsin(2 * order / SAMPLES - 1))
    terms = np.zeros((len(VIEWS), SAMPLES, 2))
    surface, sky = np.zeros((2, len(VIEWS), SAMPLES))
    for index, (view, estimate) in enumerate(zip(VIEWS, estimates, strict=True)):
        sighting = Sighting.of(view, estimate, directions)
        terms[index, sighting.seen] = sighting.terms
        uncertainty = np.where(sighting.may_be_sky, SKY_TRUST, 1)
        surface[index, sighting.seen] = sighting.trust * ~sighting.is_sky * uncertainty
        sky[index, sighting.seen] = sighting.trust * sighting.is_sky
    return align(terms, surface, sky, -directions[:, 2])


def scaled_to_floor(disparity: Floats) -> Floats:
    """A panorama of disparity in 1 / metres, with the lowest large surface underfoot EYE_HEIGHT below."""
    dips = np.broadcast_to(-np.sin(latitudes(len(disparity)))[:, None], disparity.shape)
    underfoot = (dips > UNDERFOOT_SINE) & (disparity > 0)
    if not underfoot.any():
        raise UserError(
            "The depth model found no ground in this picture.", "Keep the dome, or import a depth picture."
        )
    levels = disparity[underfoot] / dips[underfoot]
    return disparity / np.float32(EYE_HEIGHT * np.median(levels[levels <= 1.15 * np.percentile(levels, 15)]))
