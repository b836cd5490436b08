"""The steps from a stored depth map to distances, for every kind of depth."""

import numpy as np

from ..geometry import DEFAULT_FAR, SKY_DISTANCE, DistanceMap
from ..rgbd import DepthMeaning, Rgbd
from ..sphere import EYE_HEIGHT, Floats, latitudes, longitudes
from . import holes, radial, seam
from .estimated import estimated_distances
from .floor import Plane, find_plane, levelling
from .grid import Mask, band, degrees_up, is_eight_bit, neighbours, resampled, thinned, without_terraces

MIN_HEIGHT, MAX_HEIGHT = 64, 1024
# Rendered and scanned floors are flat to a few millimetres; estimated ones are not.
EXACT_ROUGHNESS = 0.004
# Blender's viewport draws no farther.
MAX_FAR = 1000.0

_UP = np.array([0, 0, 1], np.float32)


def to_metres(rgbd: Rgbd) -> DistanceMap:
    """Finite, positive distances on a 2:1 grid at most 2048 wide, with the floor level at height 0."""
    meaning = rgbd.meaning
    values, is_zero = _working_values(rgbd.depth, meaning)
    if meaning.kind == "estimated":
        nearness = values if meaning.near_is == "bright" else 1 - values
        if is_zero.any():
            nearness = holes.blended(nearness) if meaning.zero == "missing" else _sky_as_far(nearness)
        return _finished(estimated_distances(nearness, rgbd.color))

    if meaning.metres:
        distance = radial.metric_distances(values, meaning.kind, meaning.metres)
    else:
        distance = radial.relative_distances(values, meaning)
    if meaning.zero == "sky":
        distance[is_zero] = np.inf
    distance[_is_false_sky(distance)] = np.nan
    plane = find_plane(distance)
    floor = plane or Plane(_UP, _drop(distance), roughness=1)
    distance = holes.filled(distance, _plane_distances(floor, len(distance)))
    if seam.has_seam(distance):
        distance = seam.healed(distance)

    if meaning.metres:
        return _finished(distance, floor.drop, floor.up, _far_beyond(distance))
    if floor.roughness < EXACT_ROUGHNESS:
        return _finished(distance * np.float32(EYE_HEIGHT / floor.drop), up=floor.up)
    return _finished(radial.with_clean_poles(radial.settled(distance)).clip(radial.NEAREST))


def _working_values(depth: Floats, meaning: DepthMeaning) -> tuple[Floats, Mask]:
    """Smooth values at the working size, with NaN for the zeros that are not values, and where those are."""
    height = int(np.clip(len(depth), MIN_HEIGHT, MAX_HEIGHT))
    values = np.nan_to_num(resampled(depth.astype(np.float32, copy=False), height), posinf=1, neginf=0)
    is_zero = (values == 0) & (meaning.zero != "value")
    values[is_zero] = np.nan
    return without_terraces(values) if is_eight_bit(depth) else values, is_zero


def _sky_as_far(nearness: Floats) -> Floats:
    return np.nan_to_num(nearness, nan=np.nanmin(nearness, initial=1) - 0.05)


def _is_false_sky(distance: Floats) -> Mask:
    """Lone pixels of sky, and any underfoot: both are failed measurements."""
    is_sky = np.isinf(distance)
    has_company = np.logical_or.reduce([*neighbours(is_sky, 0), *neighbours(is_sky, 1)])
    return np.asarray(is_sky & (~has_company | (degrees_up(len(distance)) < -60)[:, None]))


def _drop(distance: Floats) -> float:
    """How far below the eye the ground is, where it is no plane."""
    small = thinned(distance)
    drops = band(small * np.sin(-latitudes(len(small)))[:, None], -90, -55)
    return float(np.median(drops[np.isfinite(drops)])) if np.isfinite(drops).any() else EYE_HEIGHT


def _plane_distances(plane: Plane, height: int) -> Floats:
    latitude, longitude = latitudes(height)[:, None], longitudes(2 * height)
    x, y, z = plane.up
    fall = -np.cos(latitude) * (x * np.sin(longitude) + y * np.cos(longitude)) - z * np.sin(latitude)
    return np.asarray(np.float32(plane.drop) / fall.clip(1e-6))


def _far_beyond(distance: Floats) -> float:
    """Past all surfaces but the sliver of ground that runs to the horizon."""
    small = thinned(distance)
    surfaces = small[np.isfinite(small)]
    farthest = np.percentile(surfaces, 98.5) if surfaces.size else 0
    return float(np.clip(1.2 * farthest, DEFAULT_FAR, MAX_FAR))


def _finished(
    distance: Floats, eye_height: float = EYE_HEIGHT, up: Floats = _UP, far: float = DEFAULT_FAR
) -> DistanceMap:
    return DistanceMap(np.minimum(distance, SKY_DISTANCE, dtype=np.float32), eye_height, levelling(up), far)
