"""The steps from a stored depth map to the shape, for every kind of depth. See docs/depth.md."""

from dataclasses import replace

import cv2
import numpy as np

from ...imaging.arrays import PANORAMA, Bytes, Floats, Mask
from ...imaging.dequantise import BYTE_STEP, dequantise, is_eight_bit
from ...imaging.resample import nearest, resize_keeping_steps, subsample
from ..rgbd import DepthMeaning, Rgbd
from ..sphere import EYE_HEIGHT, latitudes
from . import estimated, overhead
from .distances import SKY_DISTANCE, Shape
from .latitude_bands import OVERHEAD, share
from .measured import holes
from .measured.levelling import measure
from .structure.fit import CLEARANCE, Evidence, room_distances, straightened_distances
from .structure.lines import PICTURE_WIDTH, Lines, bent_share, detect_lines
from .structure.reach import STEEPEST, foot_angles, foot_disparities
from .structure.surfaces import planar_share
from .tangent_views import scaled_to_floor

MIN_HEIGHT, MAX_HEIGHT = 64, 1024
# Neighbours whose values differ by this share lie on different surfaces.
EDGE_STEP = 0.09
# A picture with no clear lines shows a room all the same if this much of its depth is level or upright.
PLANAR = 0.75
# What a second model's open sky adds to the log odds of being outdoors.
SECOND_SKY = 6
# Each of two depth maps is weighted by 1 / (this + the share of lines that it bends).
FAIRLY_STRAIGHT = 0.05


def solve_shape(rgbd: Rgbd, place: str = "auto", second_depth: Floats | None = None) -> Shape:
    """Finite, positive distances on a 2:1 grid at most 2048 wide, with the floor level at height 0.

    `place` is "auto", "indoor" or "outdoor". `second_depth` is another estimate of the same panorama, of any
    size: radial disparity in any unit, with 0 for the sky. Exact depth heeds neither, nor its objects.
    """
    meaning, (values, level) = rgbd.meaning, _prepared(rgbd)
    second = None if second_depth is None else _second_foot_angles(second_depth, len(values))
    if meaning.kind == "estimated":
        evidence = _evidence(rgbd, ~np.isnan(values) | (meaning.zero == "sky"))
        return _from_estimate(_normalised(values, meaning), evidence, place, second)
    shape, is_measured = measure(values, meaning, level)
    # Lines tell nothing of a tilted camera's walls.
    if is_measured is None or shape.tilt[2, 2] < np.cos(np.radians(1)):
        return shape
    return _refined(shape, _evidence(rgbd, is_measured), place, second)


def literal_distances(rgbd: Rgbd) -> Floats:
    """Metres as the depth map alone gives them, on `solve_shape`'s grid, with nothing straightened."""
    values, level = _prepared(rgbd)
    if rgbd.meaning.kind != "estimated":
        return measure(values, rgbd.meaning, level)[0].distance
    foot = estimated.read_foot_angles(_normalised(values, rgbd.meaning))
    return np.asarray(1 / foot_disparities(foot.clip(0, STEEPEST))).clip(CLEARANCE, SKY_DISTANCE)


def _prepared(rgbd: Rgbd) -> tuple[Floats, float]:
    """The values on a 2:1 grid, NaN where blank and without terraces, and the step they were rounded to."""
    meaning = rgbd.meaning
    height = int(np.clip(len(rgbd.depth), MIN_HEIGHT, MAX_HEIGHT))
    # In a map this much finer than the grid, the nearest pixel is as good as a blend.
    depth = nearest(rgbd.depth, height) if len(rgbd.depth) >= 3 * height else rgbd.depth
    values = np.nan_to_num(depth.astype(np.float32, copy=False), posinf=1, neginf=0)
    values = resize_keeping_steps(values, (height, 2 * height), "none", EDGE_STEP)
    values[(values == 0) & (meaning.zero != "value")] = np.nan
    level = BYTE_STEP if is_eight_bit(rgbd.depth) else 0
    if level:
        values = dequantise(values)
    return values, level


def _reduced(color: Bytes) -> Bytes:
    """No finer than the solve looks, so that a large picture costs one pass."""
    width = min(color.shape[1], PICTURE_WIDTH)
    return np.asarray(cv2.resize(color, (width, max(width // 2, 1)), interpolation=cv2.INTER_AREA))


def _evidence(rgbd: Rgbd, is_measured: Mask) -> Evidence:
    color = _reduced(rgbd.color)
    objects = nearest(np.zeros((1, 2), np.uint16) if rgbd.objects is None else rgbd.objects, len(is_measured))
    return Evidence(color, detect_lines(color), objects, is_measured, rgbd.meaning.kind == "estimated")


def _normalised(values: Floats, meaning: DepthMeaning) -> Floats:
    normalised = values if meaning.near_is == "bright" else 1 - values
    if meaning.zero == "sky":
        return np.nan_to_num(normalised, nan=float(np.nanmin(normalised, initial=1)))
    return holes.blended(normalised)


def _from_estimate(normalised: Floats, evidence: Evidence, place: str, second: Floats | None) -> Shape:
    foot = estimated.read_foot_angles(normalised)
    color, lines = evidence.color, evidence.lines
    is_indoors = _is_indoors(foot, color, lines, place, second)
    foot = overhead.under_roof(foot) if is_indoors else overhead.under_sky(foot, color)
    if is_indoors and (lines.axes.is_built or planar_share(foot) > PLANAR):
        foot = _combined(estimated.without_exaggeration(foot), second, lines)
        distance = room_distances(foot, evidence)
    else:
        foot = estimated.cautiously(foot)
        foot = overhead.with_level_crown(foot) if is_indoors else foot
        distance = straightened_distances(_combined(foot, second, lines), evidence)
    return Shape(distance.clip(CLEARANCE, SKY_DISTANCE).astype(np.float32, copy=False))


def _refined(shape: Shape, evidence: Evidence, place: str, second: Floats | None) -> Shape:
    """Inexact distances, such as a 360° network's, corrected where the picture shows how."""
    scale = np.float32(EYE_HEIGHT / shape.eye_height)
    foot = given = foot_angles(np.where(shape.is_sky, np.float32(np.inf), shape.distance * scale))
    color, lines = evidence.color, evidence.lines
    has_sky = share(subsample(shape.is_sky), *OVERHEAD) > 0.1
    is_indoors = place == "indoor" if has_sky else _is_indoors(foot, color, lines, place, second)
    if is_indoors and has_sky:
        foot = overhead.under_roof(foot)
    elif not is_indoors and not has_sky:
        # A network that was trained on rooms puts a ceiling on the sky. A canopy with gaps is left as it is.
        patches = overhead.daylit_patches(color, len(foot))
        if place == "outdoor" or share(subsample(patches), *OVERHEAD) > 0.5:
            foot = np.where(patches, np.float32(0), foot)
    foot = _combined(foot, second, lines)
    if is_indoors and lines.axes.is_built:
        distance = room_distances(foot, evidence)
    elif lines.axes.is_built or foot is not given or evidence.objects.any():
        distance = straightened_distances(foot, evidence)
    else:
        return shape
    return replace(shape, distance=np.minimum(distance / scale, SKY_DISTANCE, dtype=np.float32))


def _is_indoors(foot: Floats, color: Bytes, lines: Lines, place: str, second: Floats | None) -> bool:
    if place != "auto":
        return place == "indoor"
    second_sky = 0 if second is None else min(1, 2 * share(subsample(second == 0), *OVERHEAD))
    return overhead.outdoor_odds(foot, color, lines.axes.has_axes) + SECOND_SKY * second_sky < 0


def _second_foot_angles(disparity: Floats, rows: int) -> Floats:
    disparity = resize_keeping_steps(disparity.astype(np.float32), (rows, 2 * rows), PANORAMA, EDGE_STEP)
    reach_disparity = scaled_to_floor(disparity) / np.cos(latitudes(rows))[:, None]
    return np.asarray(np.arctan(np.float32(EYE_HEIGHT) * reach_disparity))


def _combined(foot: Floats, second: Floats | None, lines: Lines) -> Floats:
    """The weighted mean of two maps, which is what a least-squares term for each comes to."""
    if second is None:
        return foot
    first_doubt, second_doubt = (
        FAIRLY_STRAIGHT + bent_share(lines, np.reciprocal(foot_disparities(each))) for each in (foot, second)
    )
    mean = foot + np.float32(first_doubt / (first_doubt + second_doubt)) * (second - foot)
    # Halfway to the sky is nowhere. The second model saw ordinary photos, so it draws the skyline.
    return np.where((foot == 0) | (second == 0), second, mean)
