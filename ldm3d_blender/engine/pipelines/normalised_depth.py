"""Between a pair's own depth values and what the models know: normalised, from 0 (far) to 1."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...imaging.arrays import PANORAMA, Floats, Mask, Size, Wrap
from ...imaging.fill import push_pull
from ...imaging.resample import BILINEAR, resize
from ...panorama.rgbd import LEAST_VALUE, DepthMeaning
from ...panorama.shape.distances import Shape
from ...panorama.shape.structure.reach import foot_angles
from ...panorama.sphere import EYE_HEIGHT, latitudes

# Past about 75° of latitude the distance across the floor says too little to be turned back into depth.
LEAST_LEVEL = 0.25
TINY = 1e-6


def magnitude(depth: Floats, meaning: DepthMeaning) -> Floats:
    """Values that grow with distance if linear, and otherwise with normalised depth. Its own inverse."""
    return depth if (meaning.kind == "linear") == (meaning.near_is == "dark") else 1 - depth


@dataclass(frozen=True)
class Scale:
    """A reversible map, fitted once to a whole picture.

    nearest  is added to linear depth, whose least value may have been stretched down to 0
    floor    the disparity straight down, if normalised depth is to be laid out as LDM3D-pano's is
    """

    meaning: DepthMeaning
    nearest: float = 0
    floor: float | None = None
    low: float = 0
    span: float = 1

    @classmethod
    def fit(cls, depth: Floats, meaning: DepthMeaning, has_sky: bool, like_pano: bool) -> "Scale":
        """`depth` has its holes filled.

        LDM3D-SR knows disparity. LDM3D-pano's depth is constant up a wall and linear in latitude over the
        floor, as is the angle down to the spot of floor beneath each point: that is `like_pano`.
        """
        depth = depth[:: math.ceil(len(depth) / 1024), :: math.ceil(depth.shape[1] / 1024)]
        sizes = magnitude(depth, meaning)
        fitted = cls(meaning, 0 if meaning.metres else max(0, float(np.median(sizes) / 4 - sizes.min())))
        if like_pano and meaning.kind != "estimated":
            rows = slice(len(depth) * 3 // 4, None)
            below = fitted.normalised(depth)[rows] / np.sin(-latitudes(len(depth))[rows, None])
            fitted = replace(fitted, floor=max(float(np.median(below)), TINY))
        low, high = np.percentile(fitted.normalised(depth), [0.1, 99.9]).tolist()
        low = 0 if has_sky else low
        # A level surface has no contrast to stretch, and is shown as mid-grey.
        return replace(fitted, low=low, span=high - low) if high > low else replace(fitted, low=low - 0.5)

    def normalised(self, depth: Floats) -> Floats:
        """The normalised depth of a whole picture of any size. Outliers lie outside [0, 1]."""
        values = magnitude(depth, self.meaning)
        if self.meaning.kind == "linear":
            values = 1 / np.maximum(values + self.nearest, TINY)
        if self.floor is not None:
            values = np.arctan(values / (self.floor * _levels(len(depth))))
        return (values - self.low) / self.span

    def depth(self, normalised: Floats) -> Floats:
        """The inverse of `normalised`."""
        values = normalised * self.span + self.low
        if self.floor is not None:
            values = np.tan(values.clip(0, np.pi / 2 - 1e-3)) * (self.floor * _levels(len(normalised)))
        if self.meaning.kind == "linear":
            values = 1 / np.maximum(values, TINY) - self.nearest
        return magnitude(values, self.meaning)


@dataclass(frozen=True, eq=False)
class Depth:
    """A depth picture made ready for a model. `values` continue over the holes, which `known` leaves out."""

    values: Floats
    known: Mask
    scale: Scale

    @classmethod
    def read(cls, values: Floats, meaning: DepthMeaning, wrap: Wrap, like_pano: bool = False) -> "Depth":
        known = (values != 0) | (meaning.zero == "value")
        values = push_pull(values, known, wrap)
        has_sky = meaning.zero == "sky" and not known.all()
        return cls(values, known, Scale.fit(values, meaning, has_sky, like_pano))

    @property
    def meaning(self) -> DepthMeaning:
        return self.scale.meaning

    def normalised(self) -> Floats:
        """With the sky at 0, and missing data filled in."""
        normalised = self.scale.normalised(self.values)
        return normalised * self.known if self.meaning.zero == "sky" else normalised

    def in_range(self, values: Floats) -> Floats:
        """New values for surfaces, held within what can be stored."""
        return values.clip(0 if self.meaning.zero == "value" else LEAST_VALUE, 1)


def normalised_shape(shape: Shape, size: Size) -> Floats:
    """A shape as LDM3D-pano would draw its depth: foot angles, stretched over [0, 1], with the sky at 0."""
    # The model saw every floor from the same height.
    foot = foot_angles(np.where(shape.is_sky, np.inf, shape.distance * (EYE_HEIGHT / shape.eye_height)))
    foot = resize(foot.astype(np.float32), size, PANORAMA, BILINEAR)
    return np.asarray((foot - foot.min()) / max(np.ptp(foot), TINY), np.float32)


def _levels(height: int) -> Floats:
    """Distance across the floor for each metre along a row's rays, (height, 1)."""
    return np.maximum(np.cos(latitudes(height)), np.float32(LEAST_LEVEL))[:, None]
