"""Metres from depth that measures along each ray: distance or disparity, with or without a true scale."""

import numpy as np

from ....imaging.arrays import Floats, Mask
from ....imaging.dequantise import BYTE_STEP
from ....imaging.resample import subsample
from ...rgbd import DepthMeaning
from ...sphere import EYE_HEIGHT
from ..distances import sky_mask
from ..latitude_bands import OVERHEAD, band, share
from .scene_fit import Probes, rising

# With no true scale, nothing is put nearer than this: it would be inside the viewer's head travel.
NEAREST = 0.5
# Metres. A clipped far end that is a surface stands no farther, though its disparity may be 0.
FARTHEST_WALL = 30.0


def metric_distances(values: Floats, meaning: DepthMeaning, metres: float) -> Floats:
    """Metres, with infinity for the sky. NaN passes through, here and below."""
    with np.errstate(divide="ignore"):
        distance = values * np.float32(metres) if meaning.kind == "linear" else np.float32(metres) / values
    is_sky = sky_mask(distance)
    if meaning.kind == "linear" and meaning.far_end == "auto":
        is_sky |= values >= 1  # What was too far to store.
    return np.where(is_sky, np.float32(np.inf), distance.clip(0.01))


def relative_distances(values: Floats, meaning: DepthMeaning, level: float) -> Floats:
    """Metres, by the origin that fits the whole scene best, with what is underfoot about EYE_HEIGHT down.

    `level` is the step to which the values were rounded.
    """
    is_linear = meaning.kind == "linear"
    if np.isnan(subsample(values)).all():
        return values
    is_far = far_plateau(values, meaning.near_is)
    is_open = not is_under_ceiling(subsample(is_far | (np.isnan(values) & (meaning.zero == "sky"))))
    # Indoors, disparity is stretched so that its 0 is the farthest wall.
    fit = Probes(values, level).fit(meaning.kind, meaning.near_is, trusts_zero=is_linear or is_open)
    from_origin = (rising(values, meaning.kind, meaning.near_is) - np.float32(fit.origin)).clip(1e-9)
    small = subsample(from_origin)
    below = band(small, -87, -55)
    times_eye = from_origin / np.nanmedian(below if np.isfinite(below).any() else small)
    distance = np.float32(EYE_HEIGHT) * (times_eye if is_linear else 1 / times_eye)
    if is_open and meaning.far_end == "auto":
        distance[is_far] = np.inf
    elif is_far.any() and not is_linear:
        distance = distance.clip(max=FARTHEST_WALL)
    return np.where(sky_mask(distance), np.float32(np.inf), distance)


def far_plateau(values: Floats, near_is: str) -> Mask:
    """The pixels at the far end of the range, if there are so many that it must have been clipped.

    No real surface is equally far over a wide area.
    """
    low, high = (float(each) for each in np.nanpercentile(subsample(values), [0.1, 99.9]))
    is_far = abs(values - np.float32(low if near_is == "bright" else high)) < 1.5 * BYTE_STEP * (high - low)
    return np.asarray(is_far & (share(subsample(is_far), 0, 90) > 0.005))


def is_under_ceiling(is_far: Mask) -> bool:
    """Whether hardly any of what may be sky lies overhead."""
    return share(is_far, *OVERHEAD) < 0.05
