"""Stereographic views of a panorama. They keep shapes true however wide, so a whole bed fits in one."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...imaging.arrays import Bytes, Floats
from ...imaging.resample import bilinear
from ..sampling import sample
from ..shape.tangent_views import View
from ..sphere import pixel_directions

WIDEST = 260


@dataclass(frozen=True)
class WideView(View):
    """An upright square, `degrees` wide. Places in it run from 0 to 1, right and down."""

    degrees: float = 90

    @classmethod
    def toward(cls, direction: Floats, degrees: float) -> "WideView":
        x, y, z = direction.tolist()
        return cls(math.degrees(math.atan2(x, y)), math.degrees(math.atan2(z, math.hypot(x, y))), degrees)

    @classmethod
    def around(cls, rays: Floats, spare: float, narrowest: float) -> "WideView":
        """A view `spare` times as wide as these unit vectors, (count, 3), need."""
        view = cls.toward(rays.min(axis=0) + rays.max(axis=0), 90)
        reach = 2 * abs(view.places(rays) - 0.5).max() * np.tan(np.radians(view.degrees) / 4)
        degrees = np.degrees(4 * np.arctan(spare * reach)) + 2
        return cls(round(view.longitude), round(view.latitude), round(np.clip(degrees, narrowest, WIDEST)))

    def rays(self, side: int) -> Floats:
        """(side, side, 3) unit vectors through each pixel's centre."""
        offsets = ((np.arange(side) + 0.5) * 2 / side - 1) * np.tan(np.radians(self.degrees) / 4)
        x, y = np.meshgrid(offsets, offsets)
        square = x**2 + y**2
        return np.asarray(
            np.dstack([2 * x, 2 * y, 1 - square]) / (1 + square[..., None]) @ self.axes, np.float32
        )

    def places(self, directions: Floats) -> Floats:
        """(..., 2) for unit vectors (..., 3)."""
        local = directions @ self.axes.T
        offsets = local[..., :2] / (1 + local[..., 2:]).clip(1e-6) / np.tan(np.radians(self.degrees) / 4)
        return np.asarray((offsets + 1) / 2, np.float32)

    def photo(self, panorama: Bytes, side: int) -> Floats:
        """(side, side, channels) in [0, 1]."""
        rows = round(side * 180 / self.degrees)
        if rows < len(panorama):
            panorama = np.asarray(cv2.resize(panorama, (2 * rows, rows), interpolation=cv2.INTER_AREA))
        return sample(panorama / np.float32(255), self.rays(side))

    def on_panorama(self, picture: Floats, rows: int, outside: float) -> Floats:
        """A square picture of this view, on a grid of `rows` by twice that."""
        directions = pixel_directions(rows, 2 * rows)
        places = self.places(directions)
        is_seen = (abs(places[..., 0] - 0.5) < 0.5) & (abs(places[..., 1] - 0.5) < 0.5)
        spread = np.full(is_seen.shape, outside, np.float32)
        spread[is_seen] = bilinear(picture, *(places[is_seen] * len(picture)).T)
        return spread
