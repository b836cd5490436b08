"""From distances along each ray, with holes, to a whole shape on a level floor."""

from dataclasses import replace

import numpy as np

from ....imaging.arrays import Floats
from ....imaging.resample import subsample
from ...rgbd import DepthMeaning
from ...sphere import EYE_HEIGHT, latitudes, longitudes
from .. import seam
from ..distances import DEFAULT_FAR, SKY_DISTANCE, Shape
from . import holes, radial, repairs
from .floor import Plane, find_plane, levelling, rough_ground

# Rendered and scanned floors are flat to a few millimetres; estimated ones are not.
EXACT_ROUGHNESS = 0.004
# Depth that has a unit is more often a scan than a guess, so it is allowed about 15 mm.
SCAN_ROUGHNESS = 0.01
# Bumps in the floor that are ironed out, as shares of the eye's height: about 1 mm, 2 cm and 10 cm.
NO_WAVER, TRUSTED_WAVER, ESTIMATED_WAVER = 0.0005, 0.012, 0.06
# Blender's viewport draws no farther.
MAX_FAR = 1000.0


def measure(values: Floats, meaning: DepthMeaning, level: float) -> tuple[Shape, bool]:
    """The shape, and whether it is exact, as renders and scans are.

    `values` are linear depth or disparity, NaN where blank, and were rounded to steps of `level`.
    """
    if meaning.metres:
        distance = radial.metric_distances(values, meaning, meaning.metres)
    else:
        distance = radial.relative_distances(values, meaning, level)
        distance[repairs.stray_patches(distance)] = np.nan
    if meaning.zero == "sky":
        distance[np.isnan(values)] = np.inf
    distance[repairs.false_sky(distance)] = np.nan
    return _levelled(distance, is_metric=bool(meaning.metres))


def _levelled(distance: Floats, is_metric: bool) -> tuple[Shape, bool]:
    """The world of distances along each ray, with NaN for holes and infinity for the sky."""
    plane = find_plane(distance)
    floor = plane or rough_ground(distance)
    is_exact = plane is not None and plane.roughness < (SCAN_ROUGHNESS if is_metric else EXACT_ROUGHNESS)
    distance = holes.filled(distance, _plane_distances(floor, len(distance)))
    distance = seam.healed(repairs.without_spikes(distance, floor.drop))
    is_trusted = is_metric or is_exact
    if not is_trusted:
        distance = repairs.denoised(distance)
        # The slope of an estimated floor is the model's error, not the camera's tilt.
        floor = rough_ground(distance)
    on_floor = _plane_distances(floor, len(distance))
    roughness = floor.roughness + (0 if is_exact else EXACT_ROUGHNESS)
    waver = min(4 * roughness, TRUSTED_WAVER if is_trusted else ESTIMATED_WAVER)
    if waver > NO_WAVER:
        distance = repairs.flattened(distance, on_floor, waver)
    if not is_trusted:
        distance = repairs.without_pits(distance, on_floor)
    poles = [side for side in (1, -1) if not is_trusted or repairs.is_spoilt(distance, side, is_exact)]
    distance = repairs.with_clean_poles(distance, poles)
    if is_metric:
        return _finished(distance, floor, _far_beyond(distance, on_floor)), is_exact
    distance = (distance * np.float32(EYE_HEIGHT / floor.drop)).clip(radial.NEAREST)
    return _finished(distance, replace(floor, drop=EYE_HEIGHT)), is_exact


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
