"""Solving a shape once, and afterwards only where its depth changes."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ...imaging.arrays import PANORAMA, Floats, Mask
from ...imaging.fill import push_pull
from ...imaging.filters import closing, dilate
from ..rgbd import Rgbd
from .distances import SKY_DISTANCE, sky_mask
from .solve import literal_distances, solve_shape
from .stored import NEAREST, StoredShape, on_grid

# Pixels. Inside a repainted region, specks of 8-bit depth come out as they were by chance.
_SPECK = 2
# A change to this share of a depth map is a new map, not paint.
_MOST_PAINT = 0.75
# Around a region, two solves that differ by more than this factor beyond the usual see different things.
_MOST_MISMATCH = math.log(1.5)


def solved(rgbd: Rgbd, place: str = "auto") -> StoredShape:
    return StoredShape.of(solve_shape(rgbd, place, rgbd.second_depth), rgbd.depth, place)


def up_to_date(stored: StoredShape | None, rgbd: Rgbd, is_repaint: bool = False) -> StoredShape:
    """`stored` itself if it belongs to this depth. Otherwise it changes only where the depth has.

    A model's repaint is solved. The artist's paint is taken as it is, since a solve would flatten it back
    onto its wall.
    """
    if stored is None:
        return solved(rgbd)
    if not (outdated := stored.outdated(rgbd.depth)).any():
        return stored
    region, old = closing(outdated, _SPECK), stored.shape.distance
    if region.all():
        return solved(rgbd, stored.place)
    is_paint = not is_repaint and old.all() and region.mean() < _MOST_PAINT
    new = literal_distances(rgbd) if is_paint else solved(rgbd, stored.place).shape.distance
    distance = joined(old, on_grid(new, len(old)), region)
    return StoredShape.of(replace(stored.shape, distance=distance), rgbd.depth, stored.place)


def joined(old: Floats, new: Floats, region: Mask) -> Floats:
    """Metres: `old`, with `new` inside the region, scaled smoothly so that the two meet at its rim.

    This is Poisson cloning of log distance, with the membrane found by push-pull.
    """
    is_surface = ~(sky_mask(old) | sky_mask(new) | region)
    ratio = np.log(np.where(is_surface, old / new, 1), dtype=np.float32)
    if (rim := dilate(region, 3) & is_surface).any():
        usual = float(np.median(ratio[rim]))
        ratio = np.where(is_surface, ratio, usual).clip(usual - _MOST_MISMATCH, usual + _MOST_MISMATCH)
        # Two solves may put a depth edge a pixel apart.
        ratio = np.asarray(cv2.medianBlur(push_pull(ratio, is_surface, PANORAMA), 5))
    scaled = new * np.exp(push_pull(ratio, is_surface, PANORAMA, relax=8))
    return np.where(region, np.where(sky_mask(new), new, scaled.clip(NEAREST, SKY_DISTANCE)), old)
