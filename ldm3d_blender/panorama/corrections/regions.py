"""Flatten, Set Distance and Make Sky, for a painted or aimed region of a shape."""

from dataclasses import replace
from typing import assert_never

import numpy as np

from ...imaging.arrays import Doubles, Floats, Mask
from ...imaging.filters import dilate, smoothstep
from ...imaging.resample import nearest
from ...progress import Reporter
from ..shape.distances import SKY_DISTANCE, Shape, sky_mask
from ..shape.stored import NEAREST, on_grid
from ..shape.structure.regions import components
from ..sphere import pixel_directions
from .description import RegionCorrection
from .fitting import Samples, dominant_surface, unit, weighted_median

# Logs of distance: nearer than a plane by the first, a pixel is off it, and by the second clearly in front.
OFF_PLANE, IN_FRONT = 0.005, 0.1
# A region with this share in front of its surroundings is a thing of its own, not part of them.
OWN_THING = 0.75
# A plane this close to level or upright is meant to be so.
SQUARE = np.radians(15)
# Samples around a region that show what it lies in: about 4°.
RING = 3
# What the region itself counts for, against that ring.
FRAME_SAY = 0.7


def with_region(shape: Shape, correction: RegionCorrection, reporter: Reporter) -> Shape:
    region = correction.on_rows(len(shape.distance))
    if not region.any():
        return shape
    match correction.kind:
        case "sky":
            return replace(shape, distance=np.where(region, np.float32(SKY_DISTANCE), shape.distance))
        case "distance":
            distance = _at_distance(shape.distance, region, correction.metres)
            return replace(shape, distance=distance, far=max(shape.far, 1.2 * correction.metres))
        case "flatten":
            if (plane := _plane(samples := Samples.of(shape.distance), shape.tilt[2], region)) is None:
                reporter.notice("Flatten found no surface in or around its region. Take in some of the wall.")
                return shape
            return replace(shape, distance=_flattened(shape.distance, samples, region, plane))
        case _:
            assert_never(correction.kind)


def _at_distance(distance: Floats, region: Mask, metres: float) -> Floats:
    """Scaled about the eye until its median is at `metres`, so it keeps its relief. Mere sky has none."""
    is_surface = region & ~sky_mask(distance)
    if is_surface.sum() < region.sum() / 2:
        return np.where(region, np.float32(metres), distance)
    scaled = distance * np.float32(metres / np.median(distance[is_surface]))
    return np.where(is_surface, scaled.clip(NEAREST, SKY_DISTANCE), distance)


def _plane(samples: Samples, up: Floats, region: Mask) -> Doubles | None:
    """The vector whose product with a ray is the disparity: of the surface around, as for a window or a dent,
    or of the region itself if it stands clear of that, as a bed does."""
    inside = nearest(dilate(region), len(samples.rays))
    if not inside.any():
        return None
    rays, distance = samples.rays[inside], samples.distance[inside]
    ring, own = samples.areas * (dilate(inside, RING) & ~inside), samples.areas * inside
    plane = None
    if ring.any():
        # Between two surfaces around it, the region's own frame decides, but not the view through it.
        frame = own * (samples.distance < np.percentile(samples.distance[ring > 0], 75))
        votes = ring + FRAME_SAY * frame * ring.sum() / own.sum(initial=1e-6)
        plane = _fitted(samples, votes, up, covering=rays[:: len(rays) // 500 + 1])
    if plane is None or (distance * (rays @ plane) < 1 - IN_FRONT / 2).mean() > OWN_THING:
        return _fitted(samples, own, up)
    return plane


def _fitted(samples: Samples, votes: Floats, up: Floats, covering: Floats | None = None) -> Doubles | None:
    rays, distance, weights = (each[votes > 0] for each in (samples.rays, samples.distance, votes))
    if (plane := dominant_surface(rays, distance, weights, covering)) is None:
        return None
    rise = unit(plane) @ up
    if np.sin(SQUARE) < abs(rise) < np.cos(SQUARE):
        return plane
    normal = unit(rise * up if abs(rise) > 0.5 else unit(plane) - rise * up)
    is_on = abs(distance * (rays @ plane) - 1) < IN_FRONT / 2
    return np.asarray(normal / weighted_median(distance * (rays @ normal), weights * is_on))


def _flattened(distance: Floats, samples: Samples, region: Mask, plane: Doubles) -> Floats:
    """What reaches into the region from outside, in front of the plane, stays: a lamp, or the ceiling."""
    disparity = pixel_directions(*distance.shape) @ plane.astype(np.float32)
    ahead = -np.log(distance * disparity.clip(1 / SKY_DISTANCE))
    parts = components(region & (ahead > OFF_PLANE))
    is_kept = np.isin(parts, np.unique(parts[dilate(~region & (ahead > IN_FRONT))])) & (parts > 0)
    is_turned = on_grid(abs(samples.normals @ unit(plane)), len(distance)) < np.cos(SQUARE)
    share = region * (1 - is_kept * np.maximum(smoothstep(ahead, OFF_PLANE, IN_FRONT), is_turned))
    return np.asarray(np.minimum(distance * np.exp(share * ahead), SKY_DISTANCE), np.float32)
