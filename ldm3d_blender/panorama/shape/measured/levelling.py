"""From distances along each ray, with holes, to a whole shape on a level floor."""

from dataclasses import replace

import numpy as np

from ....imaging.arrays import Floats
from ....imaging.resample import subsample
from ...rgbd import DepthMeaning
from ...sphere import EYE_HEIGHT, latitudes, longitudes
from .. import seam
from ..distances import DEFAULT_FAR, SKY_DISTANCE, Shape
from ..latitude_bands import band
from . import holes, radial, repairs
from .floor import Plane, find_plane, levelling

# Rendered and scanned floors are flat to a few millimetres; estimated ones are not.
EXACT_ROUGHNESS = 0.004
# Bumps in the floor that are ironed out, as shares of the eye's height: about 1 mm, 2 cm and 10 cm.
NO_WAVER, TRUSTED_WAVER, ESTIMATED_WAVER = 0.0005, 0.012, 0.06
# Blender's viewport draws no farther.
MAX_FAR = 1000.0
_LEVEL_FLOOR = Plane(np.array([0, 0, 1], np.float32), EYE_HEIGHT, EXACT_ROUGHNESS)


def measured_shape(values: Floats, meaning: DepthMeaning, level: float) -> Shape:
    return measure(values, meaning, level)[0]


def measure(values: Floats, meaning: DepthMeaning, level: float) -> tuple[Shape, bool]:
    """The shape, and whether it is exact, as renders and scans are.

    `values` are linear depth or disparity, NaN where blank, and were rounded to steps of `level`.
    """
    if meaning.metres:
        distance = radial.metric_distances(values, meaning.kind, meaning.metres)
    else:
        distance = radial.relative_distances(values, meaning, level)
        distance[repairs.stray_patches(distance)] = np.nan
    if meaning.zero == "sky":
        distance[np.isnan(values)] = np.inf
    distance[repairs.false_sky(distance)] = np.nan
    return _levelled(distance, is_metric=bool(meaning.metres))


def _levelled(distance: Floats, is_metric: bool) -> tuple[Shape, bool]:
    """The world of distances along each ray, with NaN for holes and infinity for the sky."""
    floor = find_plane(distance) or _ground(distance)
    distance = holes.filled(distance, _plane_distances(floor, len(distance)))
    distance = seam.healed(distance)
    is_trusted = is_metric or floor.roughness < EXACT_ROUGHNESS
    if not is_trusted:
        distance = repairs.denoised(distance)
        # The slope of an estimated floor is the model's error, not the camera's tilt.
        floor = _ground(distance)
    on_floor = _plane_distances(floor, len(distance))
    waver = min(4 * floor.roughness, TRUSTED_WAVER if is_trusted else ESTIMATED_WAVER)
    if waver > NO_WAVER:
        distance = repairs.flattened(distance, on_floor, waver)
    if is_metric:
        return _finished(distance, floor, _far_beyond(distance, on_floor)), is_trusted
    if not is_trusted:
        distance = repairs.with_clean_poles(repairs.without_pits(distance, on_floor))
    distance = (distance * np.float32(EYE_HEIGHT / floor.drop)).clip(radial.NEAREST)
    return _finished(distance, replace(floor, drop=EYE_HEIGHT)), is_trusted


def _ground(distance: Floats) -> Plane:
    """A level plane through the middle of whatever is underfoot."""
    drops = band(distance[:, ::4] * np.sin(-latitudes(len(distance)))[:, None], -85, -55)
    drops = drops[np.isfinite(drops)]
    if not drops.size:
        return _LEVEL_FLOOR
    drop = float(np.median(drops))
    return Plane(_LEVEL_FLOOR.up, drop, float(np.median(abs(drops / drop - 1))) + EXACT_ROUGHNESS)


def _plane_distances(plane: Plane, height: int) -> Floats:
    latitude, longitude = latitudes(height)[:, None], longitudes(2 * height)
    x, y, z = plane.up
    fall = -np.cos(latitude) * (x * np.sin(longitude) + y * np.cos(longitude)) - z * np.sin(latitude)
    return np.asarray(np.float32(plane.drop) / fall.clip(1e-6))


def _far_beyond(distance: Floats, on_floor: Floats) -> float:
    """Past every surface but the floor, which may run on to the horizon."""
    small = subsample(distance)
    surfaces = small[np.isfinite(small) & (abs(small / subsample(on_floor) - 1) > 0.1)]
    farthest = np.percentile(surfaces, 99.9) if surfaces.size else 0
    return float(np.clip(1.1 * farthest, DEFAULT_FAR, MAX_FAR))


def _finished(distance: Floats, floor: Plane, far: float = DEFAULT_FAR) -> Shape:
    distance = np.minimum(distance, SKY_DISTANCE, dtype=np.float32)
    return Shape(distance, floor.drop, levelling(floor.up), far)
