"""Signs that a picture is no panorama, or that a depth map was made for another picture."""

import cv2
import numpy as np

from ...imaging.arrays import Bytes, Floats
from ...imaging.fill import push_pull
from ...imaging.filters import blur, neighbours
from ...imaging.resample import subsample

HEIGHT = 128
# A seam is plain if the edges differ by this share of what any two columns do.
PLAIN_SEAM = 0.5
# A pole is plainly no point if its row varies by this share of what a middle row does.
PLAIN_POLE = 0.4
# Neighbours whose values differ by this share of the map's range lie across a depth edge.
DEPTH_STEP = 0.04
# Fewer depth edges than this, as a share of the map, prove nothing.
FEW_EDGES = 0.002
# Standard deviations by which depth edges must meet the picture's better than when they are turned away.
ALIGNED = 3.0


def is_unjoined(color: Bytes) -> bool:
    """Whether the left and right edges plainly do not meet, and the top or bottom row is not one point."""
    small = _shrunk(subsample(color, 4 * HEIGHT))
    edges = cv2.resize(color[:, [0, -1], :3], (2, HEIGHT), interpolation=cv2.INTER_AREA).astype(np.float32)
    apart = abs(small - np.roll(small, HEIGHT, axis=1)).mean()
    spread = abs(small - np.median(small, axis=1, keepdims=True)).mean(axis=(1, 2))
    has_seam = abs(edges[:, 0] - edges[:, 1]).mean() > PLAIN_SEAM * apart + 2
    return bool(has_seam and max(spread[0], spread[-1]) > PLAIN_POLE * np.median(spread) + 2)


def is_misaligned(color: Bytes, depth: Floats) -> bool:
    """Whether the depth's upright edges miss the picture's, by a permutation test over turns in longitude.

    `depth` holds any kind of values, with NaN where it has none.
    """
    values = subsample(depth, 2 * HEIGHT)
    if np.isnan(values).all():
        return False
    low, high = np.nanpercentile(values, [2, 98])
    values = _shrunk(push_pull(values, np.isfinite(values), "x").clip(low, high))
    # Second differences, so that a slope is no edge.
    steps = abs(np.add(*neighbours(values, 1, 2)) - 2 * values) / (DEPTH_STEP * (high - low) + 1e-9)
    contrast = np.sqrt(abs(np.subtract(*neighbours(_shrunk(subsample(color, 4 * HEIGHT)), 1))).mean(axis=-1))
    # The columns at the seam are left out: both pictures may break there without belonging together.
    middle = slice(HEIGHT // 6, -HEIGHT // 6), slice(3, -3)
    if (steps[middle] > 2.5).mean() < FEW_EDGES or contrast[middle].std() < 0.1:
        return False
    strength = blur(np.tanh(steps), 1)
    first, second = (np.fft.rfft((each - blur(each, 6))[middle], 2 * HEIGHT) for each in (strength, contrast))
    agreement = np.fft.irfft((first * second.conj()).sum(axis=0))
    return bool(agreement[[-1, 0, 1]].max() < ALIGNED * agreement[6:-6].std())


def _shrunk(values: np.ndarray) -> Floats:
    return np.asarray(cv2.resize(values, (2 * HEIGHT, HEIGHT), interpolation=cv2.INTER_AREA), np.float32)
