"""The steps from a stored depth map to distances, for every kind of depth."""

from dataclasses import replace

import numpy as np

from ...imaging.arrays import Floats
from ...imaging.dequantise import BYTE_STEP, dequantise, is_eight_bit
from ...imaging.resample import resize_keeping_steps, subsample
from ..rgbd import DepthMeaning, Rgbd
from ..sphere import EYE_HEIGHT, latitudes, longitudes
from . import seam
from .distances import DEFAULT_FAR, SKY_DISTANCE, Shape
from .estimated import estimated_distances
from .latitude_bands import band
from .measured import holes, radial, repairs
from .measured.floor import Plane, find_plane, levelling

MIN_HEIGHT, MAX_HEIGHT = 64, 1024
# Neighbours whose values differ by this share lie on different surfaces.
EDGE_STEP = 0.09
# Rendered and scanned floors are flat to a few millimetres; estimated ones are not.
EXACT_ROUGHNESS = 0.004
# Bumps in the floor that are ironed out, as shares of the eye's height: about 1 mm, 2 cm and 10 cm.
NO_WAVER, TRUSTED_WAVER, ESTIMATED_WAVER = 0.0005, 0.012, 0.06
# Blender's viewport draws no farther.
MAX_FAR = 1000.0

_LEVEL_FLOOR = Plane(np.array([0, 0, 1], np.float32), EYE_HEIGHT, EXACT_ROUGHNESS)


def solve_shape(rgbd: Rgbd) -> Shape:
    """Finite, positive distances on a 2:1 grid at most 2048 wide, with the floor level at height 0."""
    meaning = rgbd.meaning
    height = int(np.clip(len(rgbd.depth), MIN_HEIGHT, MAX_HEIGHT))
    values = np.nan_to_num(rgbd.depth.astype(np.float32, copy=False), posinf=1, neginf=0)
    values = resize_keeping_steps(values, (height, 2 * height), "none", EDGE_STEP)
    is_blank = (values == 0) & (meaning.zero != "value")
    values[is_blank] = np.nan
    level = BYTE_STEP if is_eight_bit(rgbd.depth) else 0
    if level:
        values = dequantise(values)
    if meaning.kind == "estimated":
        return _finished(estimated_distances(_normalised(values, meaning), rgbd.color), _LEVEL_FLOOR)
    if meaning.metres:
        distance = radial.metric_distances(values, meaning.kind, meaning.metres)
    else:
        distance = radial.relative_distances(values, meaning, level)
        distance[repairs.stray_patches(distance)] = np.nan
    if meaning.zero == "sky":
        distance[is_blank] = np.inf
    distance[repairs.false_sky(distance)] = np.nan
    return _levelled(distance, is_metric=bool(meaning.metres))


def _normalised(values: Floats, meaning: DepthMeaning) -> Floats:
    normalised = values if meaning.near_is == "bright" else 1 - values
    if meaning.zero == "sky":
        return np.nan_to_num(normalised, nan=float(np.nanmin(normalised, initial=1)))
    return holes.blended(normalised)


def _levelled(distance: Floats, is_metric: bool) -> Shape:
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
        return _finished(distance, floor, _far_beyond(distance, on_floor))
    if not is_trusted:
        distance = repairs.with_clean_poles(repairs.without_pits(distance, on_floor))
    distance = (distance * np.float32(EYE_HEIGHT / floor.drop)).clip(radial.NEAREST)
    return _finished(distance, replace(floor, drop=EYE_HEIGHT))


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
