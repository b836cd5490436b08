"""From distances along each ray, with holes, to a whole shape on a level floor."""

from dataclasses import replace

import numpy as np

from ....imaging.arrays import Floats, Mask
from ....imaging.resample import subsample
from ...rgbd import DepthMeaning
from ...sphere import EYE_HEIGHT, latitudes, longitudes
from .. import seam
from ..distances import DEFAULT_FAR, SKY_DISTANCE, Shape
from . import faults, holes, radial, smoothing
from .floor import Plane, find_plane, levelling, rough_ground

# Rendered and scanned floors are flat to a few millimetres; estimated ones are not.
EXACT_ROUGHNESS = 0.004
# Depth that has a unit is more often a scan than a guess, so it is allowed about 15 mm.
SCAN_ROUGHNESS = 0.01
# Bumps in the floor that are ironed out, as shares of the eye's height: about 1 mm, 2 cm and 10 cm.
NO_WAVER, TRUSTED_WAVER, ESTIMATED_WAVER = 0.0005, 0.012, 0.06
# Blender's viewport draws no farther.
MAX_FAR = 1000.0


def measure(values: Floats, meaning: DepthMeaning, level: float) -> tuple[Shape, Mask | None]:
    """The shape, and where it was measured and not filled in; None if it is exact, as renders and scans are.

    `values` are linear depth or disparity, NaN where blank, and were rounded to steps of `level`.
    """
    if meaning.metres:
        distance = radial.metric_distances(values, meaning, meaning.metres)
    else:
        distance = radial.relative_distances(values, meaning, level)
        distance[faults.stray_patches(distance)] = np.nan
    if meaning.zero == "sky":
        distance[np.isnan(values)] = np.inf
    plane = find_plane(distance)
    is_exact = plane is not None and plane.roughness < (SCAN_ROUGHNESS if meaning.metres else EXACT_ROUGHNESS)
    is_trusted = is_exact or bool(meaning.metres)
    # The slope of an estimated floor is the model's error, not the camera's tilt.
    floor = plane if plane and is_trusted else rough_ground(distance)
    on_floor = _plane_distances(floor, len(distance))
    is_missing = faults.missing(distance, on_floor, is_trusted)
    distance = seam.healed(holes.filled(np.where(is_missing, np.float32(np.nan), distance), on_floor))
    if not is_trusted:
        distance = smoothing.denoised(distance)
    roughness = floor.roughness + (0 if is_exact else EXACT_ROUGHNESS)
    waver = min(4 * roughness, TRUSTED_WAVER if is_trusted else ESTIMATED_WAVER)
    if waver > NO_WAVER:
        distance = smoothing.flattened(distance, on_floor, waver)
    if meaning.metres:
        shape = _finished(distance, floor, _far_beyond(distance, on_floor))
    else:
        distance = (distance * np.float32(EYE_HEIGHT / floor.drop)).clip(radial.NEAREST)
        shape = _finished(distance, replace(floor, drop=EYE_HEIGHT))
    return shape, None if is_exact else ~is_missing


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
