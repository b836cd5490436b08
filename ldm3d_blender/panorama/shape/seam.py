"""Joining the left and right edges of a depth map whose maker did not know that they meet."""

import numpy as np

from ...imaging.arrays import Floats
from ...imaging.filters import smoothstep, windows

# Edges whose distances differ by more than this factor show different things, with a depth edge between.
EDGE_RATIO = 2.5
# A step under this share of the distance is about a centimetre in a room.
UNSEEN_STEP = 0.003
# Degrees either side over which the broad part of a step, and then its detail, are spread.
BROAD_REACH, FINE_REACH = 45, 5


def without_drift(values: Floats) -> Floats:
    """Takes out, evenly across the width, the part of the step at the seam that all rows share."""
    # Depth models ring along a picture's border.
    border = values.shape[1] // 340
    inner = values[:, border : values.shape[1] - border]
    values = np.pad(inner, ((0, 0), (border, border)), "edge")
    steps = _steps(inner)
    typical = np.median(steps)
    shared = np.sign(typical) * max(0, abs(typical) - 2 * np.median(abs(steps - typical)))
    return values + np.linspace(-shared / 2, shared / 2, values.shape[1], dtype=np.float32)


def healed(distance: Floats) -> Floats:
    """Distances scaled near the seam so that both sides meet. The sky, at infinity, stays there."""
    height, width = distance.shape
    steps = _log_steps(distance)
    # A seam runs through most rows; a true depth edge that happens to lie on it, through only some.
    if (abs(steps) > UNSEEN_STEP).sum() <= np.isfinite(steps).sum() / 2:
        return distance
    # Resizing and depth models ring along a picture's border.
    border = width // 512
    inner = distance[:, border : width - border]
    steps = _log_steps(inner)
    steps = np.where(abs(steps) < np.log(EDGE_RATIO), steps, 0)
    steps = np.median(windows(steps, height / 120), axis=1)
    broad = windows(windows(steps, height / 24).mean(axis=1), height / 24).mean(axis=1)
    from_left = (np.arange(width) + 0.5) * 360 / width
    fades = np.stack([smoothstep(from_left, reach, 0) for reach in (BROAD_REACH, FINE_REACH)])
    change = np.stack([broad, steps - broad], axis=1) @ (fades[:, ::-1] - fades) / 2
    return np.asarray(np.pad(inner, ((0, 0), (border, border)), "edge") * np.exp(change, dtype=np.float32))


def _log_steps(distance: Floats) -> Floats:
    """NaN in rows where either edge is sky."""
    edges = np.hstack([distance[:, :4], distance[:, -4:]])
    return _steps(np.log(np.where(np.isfinite(edges), edges, np.nan)))


def _steps(values: Floats) -> Floats:
    """Each row's rise from its last column to its first, beyond what its slope explains."""
    slopes = np.hstack([np.diff(values[:, :4]), np.diff(values[:, -4:])])
    return np.asarray(values[:, 0] - values[:, -1] - np.median(slopes, axis=1))
