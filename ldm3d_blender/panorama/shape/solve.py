"""The steps from a stored depth map to distances, for every kind of depth."""

import numpy as np

from ...imaging.arrays import Floats
from ...imaging.dequantise import BYTE_STEP, dequantise, is_eight_bit
from ...imaging.resample import resize_keeping_steps
from ..rgbd import DepthMeaning, Rgbd
from .distances import SKY_DISTANCE, Shape
from .estimated import estimated_distances
from .measured import holes
from .measured.levelling import measured_shape

MIN_HEIGHT, MAX_HEIGHT = 64, 1024
# Neighbours whose values differ by this share lie on different surfaces.
EDGE_STEP = 0.09


def solve_shape(rgbd: Rgbd, place: str = "auto", second_depth: Floats | None = None) -> Shape:
    """Finite, positive distances on a 2:1 grid at most 2048 wide, with the floor level at height 0."""
    meaning = rgbd.meaning
    height = int(np.clip(len(rgbd.depth), MIN_HEIGHT, MAX_HEIGHT))
    values = np.nan_to_num(rgbd.depth.astype(np.float32, copy=False), posinf=1, neginf=0)
    values = resize_keeping_steps(values, (height, 2 * height), "none", EDGE_STEP)
    values[(values == 0) & (meaning.zero != "value")] = np.nan
    level = BYTE_STEP if is_eight_bit(rgbd.depth) else 0
    if level:
        values = dequantise(values)
    if meaning.kind == "estimated":
        return Shape(
            np.minimum(
                estimated_distances(_normalised(values, meaning), rgbd.color), SKY_DISTANCE, dtype=np.float32
            )
        )
    return measured_shape(values, meaning, level)


def _normalised(values: Floats, meaning: DepthMeaning) -> Floats:
    normalised = values if meaning.near_is == "bright" else 1 - values
    if meaning.zero == "sky":
        return np.nan_to_num(normalised, nan=float(np.nanmin(normalised, initial=1)))
    return holes.blended(normalised)
