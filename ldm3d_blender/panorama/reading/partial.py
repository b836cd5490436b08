"""Placing a partial panorama on the whole sphere."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...imaging.arrays import PANORAMA, Bytes
from ...imaging.fill import push_pull
from ...imaging.filters import blur, padded, smoothstep
from ..coverage import inset
from ..sphere import latitudes
from .picture import as_opencv

# A narrow photo would otherwise make a vast panorama that is nearly all fill.
MAX_HEIGHT = 8192
FILL_HEIGHT = 128
# The picture fades into the fill over this many degrees of its cut edges.
FADE = 1.5


def placed(
    values: np.ndarray, covered: Sequence[float], most_rows: int, interpolation: int = cv2.INTER_NEAREST
) -> np.ndarray:
    """A 2:1 array with `values`, (height, width, channels), at their place and zeros elsewhere.

    `covered` is that place's left, top, width and height, as shares of the whole.
    """
    left, top, wide, tall = covered
    height = int(np.clip(round(len(values) / tall), 2, most_rows))
    rows = np.arange(round(top * height), height)[: max(1, round(tall * height))]
    columns = (round(left * 2 * height) + np.arange(max(1, round(wide * 2 * height)))) % (2 * height)
    whole = np.zeros((height, 2 * height, values.shape[2]), values.dtype)
    if len(rows):
        part = cv2.resize(as_opencv(values), (len(columns), len(rows)), interpolation=interpolation)
        whole[rows[:, None], columns] = np.atleast_3d(part)
    return whole


def completed(color: Bytes, covered: Sequence[float]) -> Bytes:
    """The whole panorama, in which the picture's colours carry on softly over the rest."""
    whole = placed(color, covered, MAX_HEIGHT, cv2.INTER_AREA)
    height, size = len(whole), (2 * FILL_HEIGHT, FILL_HEIGHT)
    small = cv2.resize(whole, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    depth_in = inset(covered, FILL_HEIGHT, 2 * FILL_HEIGHT)
    # Pixels on the border are part black.
    is_known = depth_in >= min(180 / min(FILL_HEIGHT, height), depth_in.max())
    fill = blur(np.dstack([push_pull(each, is_known, PANORAMA, 8) for each in np.moveaxis(small, -1, 0)]), 3)
    # Each pole is one point, so it must have one colour.
    polar = smoothstep(abs(np.degrees(latitudes(FILL_HEIGHT))), 55, 88)[:, None, None]
    fill += polar * (fill.mean(axis=1, keepdims=True) - fill)
    scale = FILL_HEIGHT / height
    to_small = np.array([[scale, 0, (scale + 1) / 2], [0, scale, (scale + 1) / 2]])
    wide = padded(fill.round().astype(np.uint8), PANORAMA)
    large = cv2.warpAffine(
        wide, to_small, (2 * height, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    weight = inset(covered, height, 2 * height)
    weight /= FADE
    weight.clip(0, 1, out=weight)
    return np.asarray(cv2.blendLinear(whole, large, weight, 1 - weight))
