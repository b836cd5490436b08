"""Finding the floor, the one surface whose shape is known: in raw values, and among points in metres."""

from dataclasses import dataclass

import numpy as np

from ....imaging.arrays import Floats
from ....imaging.resample import nearest, spaced_indices, subsample
from ...sphere import direction, latitudes, longitudes
from ..latitude_bands import degrees_up

# Beyond this, the ground is a slope or a wall, not a floor seen by a crooked camera.
MAX_TILT_DEGREES = 20
# A plane with another this little way beneath it is a table or a bed, not the floor.
FURNITURE_HEIGHT = 1.2
# The share of a row that is taken to be bare floor.
FAR_SIDE = 0.2


@dataclass(frozen=True)
class Profile:
    """On the floor, value = offset + slope * floor_curve(kind, dip).

    `support` is the number of degrees of latitude that agree with it.
    """

    offset: float
    slope: float
    support: float


@dataclass(frozen=True)
class Plane:
    """The floor lies `drop` beneath the eye along the unit normal `up`.

    `roughness` is the typical distance from it of what is underfoot, as a share of `drop`.
    """

    up: Floats
    drop: float
    roughness: float


def floor_curve(kind: str, dip: np.ndarray) -> np.ndarray:
    """What each kind of depth gives, up to scale and offset, for a floor `dip` radians below the horizon."""
    return np.asarray({"estimated": dip, "disparity": np.sin(dip), "linear": 1 / np.sin(dip)}[kind])


def row_levels(values: Floats, low: float, high: float, quantile: float = 0.5) -> tuple[Floats, Floats]:
    """Dips from `low` to `high` degrees, in radians, and a quantile of the values at each. NaN is no data."""
    small = subsample(values)
    dip = -degrees_up(len(values))[spaced_indices(len(values), len(small))]
    rows = (dip > low) & (dip < high) & (np.isfinite(small).mean(axis=1) > 0.05)
    levels = np.nanquantile(small[rows], quantile, axis=1) if rows.any() else dip[rows]
    return np.radians(dip[rows]), levels.astype(np.float32)


def fit_profile(kind: str, values: Floats, far_is_high: bool, level: float = 0) -> Profile | None:
    """How the floor's values go with dip, or None if no floor shows. `level` is their rounding step."""
    # Models ring at the pole, and their floors wander more than a scanner's.
    high, tolerance = (76, 0.03) if kind == "estimated" else (87, 0.015)
    # A row's median ignores a camera's tilt; its far side sees past furniture and the walls of a small room.
    fits = []
    for quantile in (0.5, 1 - FAR_SIDE if far_is_high else FAR_SIDE):
        dip, levels = row_levels(values, 20, high, quantile)
        if len(dip) >= 8 and (span := float(np.ptp(levels[len(levels) // 3 :]))):
            fits.append(_fit_line(kind, dip, levels, max(tolerance * span, 1.2 * level), 0.2 * span))
    # Rounding can favour the far side by a degree or two where the median is exact.
    best = max(enumerate(fits), key=lambda each: each[1].support - 2 * each[0], default=(0, None))[1]
    return best if best and best.support and (best.slope > 0) == (far_is_high == (kind == "linear")) else None


def _fit_line(kind: str, dip: Floats, levels: Floats, tolerance: float, least_change: float) -> Profile:
    """By exhaustive RANSAC: the line that most rows agree with, ignoring walls and furniture."""
    curve = floor_curve(kind, dip.astype(float))
    first, second = np.triu_indices(len(dip), k=len(dip) // 3)
    slopes = (levels[second] - levels[first]) / (curve[second] - curve[first])
    misses = levels - levels[first, None] - slopes[:, None] * (curve - curve[first, None])
    votes = (1 - (misses / tolerance) ** 2).clip(0)
    # A floor gets nearer toward the nadir, so a line that stays flat follows something else.
    votes[abs(slopes) * np.ptp(curve) < least_change] = 0
    best = votes[votes.sum(axis=1).argmax()]
    if not best.any():
        return Profile(0, 0, 0)
    slope, offset = np.polyfit(curve, levels, 1, w=np.sqrt(best))
    return Profile(float(offset), float(slope), float(best.sum() * np.degrees(np.diff(dip).mean())))


def find_plane(distance: Floats) -> Plane | None:
    """The floor, by RANSAC, among distances in metres or near enough; NaN and infinity are no data."""
    height, width = distance.shape
    small = nearest(distance, 64)
    directions = direction(
        longitudes(width)[spaced_indices(width, 128)], latitudes(height)[spaced_indices(height, 64), None]
    )
    rng = np.random.default_rng(0)
    # Rows crowd together toward the nadir; keeping fewer of their pixels gives every direction one vote.
    is_kept = rng.random(small.shape) < np.hypot(directions[..., 0], directions[..., 1])
    is_kept &= np.isfinite(small) & (directions[..., 2] < -0.25)
    points = (directions[is_kept] * small[is_kept, None]).astype(float)
    if len(points) < 30:
        return None
    a, b, c = points[rng.integers(len(points), size=(3, 400))]
    normals = np.cross(b - a, c - a)
    normals *= np.sign(normals[:, 2:]) / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    drops = -(normals * a).sum(axis=1)
    is_level = (normals[:, 2] > np.cos(np.radians(MAX_TILT_DEGREES))) & (drops > 0)
    if not is_level.any():
        return None
    normals, drops = normals[is_level], drops[is_level]
    heights = points @ normals.T + drops
    is_on = abs(heights) < 0.02 * drops
    is_beneath = (heights < -0.1 * drops) & (heights > -FURNITURE_HEIGHT)
    best = (is_on.sum(axis=0) - 2 * is_beneath.sum(axis=0)).argmax()
    return _refined(points, normals[best], drops[best]) if is_on[:, best].mean() > 0.15 else None


def _refined(points: np.ndarray, up: np.ndarray, drop: float) -> Plane:
    """Least squares on an ever thinner slab, which sheds the feet of walls."""
    is_floor = abs(points @ up + drop) < 0.1 * drop
    misses = abs(points @ up + drop)
    for _ in range(3):
        is_on = misses <= 2 * np.median(misses[is_floor]) + 1e-6 * drop
        scaled_up = np.linalg.lstsq(points[is_on], -np.ones(is_on.sum()), rcond=None)[0]
        drop = float(1 / np.linalg.norm(scaled_up))
        up = scaled_up * drop
        misses = abs(points @ up + drop)
    return Plane(up.astype(np.float32), drop, float(np.median(misses[is_floor]) / drop))


def levelling(up: Floats) -> Floats:
    """The smallest rotation that turns `up` to +Z."""
    x, y, z = up
    turn = np.array([[0, 0, -x], [0, 0, -y], [x, y, 0]])
    return np.asarray(np.eye(3) + turn + turn @ turn / (1 + z), np.float32)
