"""Finding the transform that was applied to a world's vertices, by camera resection with RANSAC.

Depth Strength, Far Distance and most sculpting slide vertices along their rays from the eye, so the fit
trusts only the rays' directions, and takes its size from the ground.
"""

import numpy as np

from ...imaging.arrays import Doubles, Floats

_SAMPLES, _TRIALS, _TRIAL_SIZE = 300, 200, 6
# The share of points that must agree. Over a half, which open ground fills by itself.
_MOST = 0.6
# As a share of the distance from the eye: well above float32's rounding.
_UNMOVED = 1e-4
_WORST_FIT = np.radians(2)
# The height of a unit direction that points at the ground close by.
_GROUND = -0.5


def applied_transform(points: Floats, directions: Floats, distances: Floats, eye_height: float) -> Doubles:
    """The 4×4 affine matrix that took `eye + directions * distances` to `points`, ignoring local edits.

    Points with no distance are not the world's own. Where too little is left to tell, the identity.
    """
    random = np.random.default_rng(0)
    ours = np.flatnonzero(distances > 0)
    if len(ours) < 4 * _TRIAL_SIZE:
        return np.eye(4)
    chosen = random.choice(ours, min(_SAMPLES, len(ours)), replace=False)
    now, rays, lengths = (each[chosen].astype(np.float64) for each in (points, directions, distances))
    moves = np.linalg.norm(now - (0, 0, eye_height) - rays * lengths[:, None], axis=1)
    if np.quantile(moves / lengths, _MOST) < _UNMOVED:
        return np.eye(4)

    # Centred and scaled, or the equations are ill-conditioned.
    centre = np.median(now, axis=0)
    spread = max(float(np.median(np.linalg.norm(now - centre, axis=1))), 1e-12)
    normalise = np.eye(4)
    normalise[:3] = np.column_stack([np.eye(3), -centre]) / spread
    normalised = np.column_stack([now, np.ones(len(now))]) @ normalise.T

    trials = random.integers(len(now), size=(_TRIALS, _TRIAL_SIZE))
    errors = _errors(_fit(normalised[trials], rays[trials]), normalised, rays)
    best = errors[np.quantile(errors, _MOST, axis=1).argmin()]
    agreeing = best <= 3 * np.quantile(best, _MOST)
    to_ray = _fit(normalised[agreeing], rays[agreeing])
    # Points in one plane, such as a floor on its own, fit many transforms.
    is_flat = np.linalg.cond(normalised[agreeing]) > 1e3
    if is_flat or np.quantile(_errors(to_ray, normalised, rays), _MOST) > _WORST_FIT:
        return np.eye(4)

    ground = rays[:, 2] < _GROUND
    sizes = np.linalg.norm(normalised @ to_ray.T, axis=1) / lengths
    undo = np.eye(4)
    undo[:3] = to_ray @ normalise / np.median(sizes[ground] if ground.any() else sizes)
    undo[2, 3] += eye_height
    return np.asarray(np.linalg.inv(undo), np.float64)


def is_affine_image(points: Floats, offsets: Floats) -> bool:
    """Whether one affine map takes all the (n, 3) `offsets` from the eye to `points`, within rounding."""
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True).astype(np.float64)
    if len(points) != len(offsets) or not len(points) or not (lengths > 0).all():
        return False
    # Divided by its distance, each point counts alike, and its error is a share of that distance.
    given, wanted = np.column_stack([offsets, np.ones(len(offsets))]) / lengths, points / lengths
    fit = np.linalg.lstsq(given.T @ given, given.T @ wanted, rcond=None)[0]
    return bool(np.abs(given @ fit - wanted).max() < _UNMOVED * np.linalg.norm(fit[:3], 2))


def _fit(points: Doubles, rays: Doubles) -> Doubles:
    """The (..., 3, 4) matrices that best send homogeneous (..., n, 4) points along their (..., n, 3) rays."""
    across = np.eye(3) - rays[..., :, None] * rays[..., None, :]
    # Each far point would otherwise outweigh many near ones.
    weighted = points / np.linalg.norm(points, axis=-1, keepdims=True)
    equations = np.einsum("...nij,...nk->...nijk", across, weighted).reshape(*points.shape[:-2], -1, 12)
    fits = np.linalg.svd(equations, full_matrices=False)[2][..., -1, :].reshape(*points.shape[:-2], 3, 4)
    forward = np.einsum("...ik,...nk,...ni->...", fits, weighted, rays)
    return np.asarray(fits * np.where(forward < 0, -1, 1)[..., None, None])


def _errors(fits: Doubles, points: Doubles, rays: Doubles) -> Doubles:
    """Radians, near enough, between where each fit sends each point and that point's ray."""
    sent = points @ np.swapaxes(fits, -1, -2)
    sent /= np.linalg.norm(sent, axis=-1, keepdims=True).clip(1e-30)
    return np.asarray(np.linalg.norm(sent - rays, axis=-1))
