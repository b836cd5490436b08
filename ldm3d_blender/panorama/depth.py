"""From depth values to metres."""

import numpy as np
from PIL import Image

from .geometry import SKY_DISTANCE, DistanceMap
from .rgbd import Rgbd
from .sphere import EYE_HEIGHT, latitudes

MAX_WIDTH = 2048


def to_metres(rgbd: Rgbd) -> DistanceMap:
    width = min(rgbd.depth.shape[1], MAX_WIDTH)
    values = np.asarray(Image.fromarray(rgbd.depth).resize((width, width // 2), Image.Resampling.NEAREST))
    meaning = rgbd.meaning
    latitude = latitudes(len(values))[:, None]
    if meaning.metres:
        safe = np.maximum(values, 1e-6)
        distance = safe * meaning.metres if meaning.kind == "linear" else meaning.metres / safe
    else:
        floor = slice(len(values) * 3 // 4, None)
        dip = -latitude[floor, 0]
        target = {"estimated": dip, "disparity": np.sin(dip), "linear": 1 / np.sin(dip)}[meaning.kind]
        slope, offset = np.polyfit(target, np.median(values[floor], axis=1), 1)
        fitted = np.maximum((values - offset) / (slope or 1), 1e-4)
        if meaning.kind == "estimated":
            distance = EYE_HEIGHT / np.tan(np.minimum(fitted, 1.57)) / np.cos(latitude)
        else:
            distance = EYE_HEIGHT * (fitted if meaning.kind == "linear" else 1 / fitted)
    if meaning.zero != "value":
        distance = np.where(values == 0, SKY_DISTANCE, distance)
    distance = np.minimum(distance, EYE_HEIGHT / np.maximum(np.sin(-latitude), 1e-6))
    return DistanceMap(distance.clip(0.3, SKY_DISTANCE).astype(np.float32))
