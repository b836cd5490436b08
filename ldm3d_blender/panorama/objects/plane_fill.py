"""Filling a hole in one plane of a panorama from the plane's own pixels, seen square on.

The picture is split into lighting, straight stripes along its two axes, and texture. The first two are
continued across the hole, and PatchMatch supplies the third, so skirting and boards run straight.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import patchmatch

from ...imaging.arrays import Bytes, Floats, Mask
from ...imaging.fill import push_pull
from ...imaging.filters import dilate, erode
from ..sampling import sample
from ..sphere import pixel_indices

# Pixels across a view. PatchMatch's time grows with its area.
LEAST_SIDE, MOST_SIDE = 32, 560
# Of the hole's size, and at least in radians: how much around it lends its texture.
MARGIN, LEAST_MARGIN = 0.4, 0.2
# Lighting is what varies more slowly than this share of the view.
LIGHT_SCALE = 0.025
# Added to sRGB levels before their log is taken, to calm the noise in the dark.
BLACK = 24
# Logs of brightness: a shadow is at least this much darker than its surroundings, and no more tinted.
SHADE, TINT = 0.05, 0.12
PATCH_RADIUS = 3
# The 8-bit levels that a unit of log texture spans for PatchMatch.
_GAIN = 160


@dataclass(frozen=True, eq=False)
class PlaneView:
    """A grid of `size` on a plane. `axes` are its steps right and down, in metres from the `corner`."""

    corner: Floats
    axes: Floats
    size: tuple[int, int]

    @classmethod
    def around(cls, points: Floats, plane: Floats, along: Floats, rows: int) -> "PlaneView":
        """Of `points` on `plane`, with rows in the direction `along`, as sharp as a panorama of `rows`."""
        down = np.cross(plane, along)
        axes = np.stack([np.cross(down, plane), down])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        distance, places = np.median(np.linalg.norm(points, axis=1)), points @ axes.T
        low, high = places.min(axis=0), places.max(axis=0)
        margin = max(MARGIN * (high - low).max(), LEAST_MARGIN * distance)
        extent = high - low + 2 * margin
        step = max(distance * np.pi / rows, np.sqrt(extent.prod()) / MOST_SIDE)
        width, height = np.ceil(extent / step).clip(LEAST_SIDE).astype(int).tolist()
        corner = plane / (plane @ plane) + (low - margin) @ axes
        return cls(corner.astype(np.float32), (axes * step).astype(np.float32), (height, width))

    @property
    def step(self) -> float:
        return float(np.linalg.norm(self.axes[0]))

    def points(self) -> Floats:
        rows, columns = np.indices(self.size, np.float32) + 0.5
        return np.asarray(self.corner + np.dstack([columns, rows]) @ self.axes)

    def places(self, points: Floats) -> Floats:
        """(2, ...): pixels right and down."""
        places = (points - self.corner) @ self.axes.T / self.step**2
        return np.moveaxis(np.asarray(places, np.float32), -1, 0)

    def color(self, panorama: Bytes) -> Floats:
        """The log of the colour."""
        return np.asarray(np.log(sample(panorama, self.points()) + np.float32(BLACK)))

    def mask(self, panorama: Mask) -> Mask:
        return np.asarray(panorama[pixel_indices(self.points(), panorama.shape)])


def levels(color: Floats) -> Floats:
    """sRGB levels from what `PlaneView.color` gives."""
    return np.asarray(np.exp(color) - BLACK).clip(0, 255)


def shadow(color: Floats, known: Mask, hole: Mask, reach: float) -> Mask:
    """What is darker than the plane beyond, and joins the hole within `reach` pixels."""
    is_near = cv2.distanceTransform((~hole).astype(np.uint8), cv2.DIST_L2, 3) < reach
    if not (is_lit := known & ~is_near).any():
        return np.zeros_like(hole)
    change = _smoothed(color - _structure(color, is_lit), known, reach / 12)
    shade = -change.mean(axis=-1)
    is_dark = known & is_near & (shade > SHADE) & (np.ptp(change, axis=-1) < TINT + shade / 3)
    parts = cv2.connectedComponents((is_dark | ~known & is_near).astype(np.uint8))[1]
    is_dark &= np.isin(parts, parts[hole])
    # Its penumbra goes with it.
    return np.asarray(cv2.distanceTransform((~is_dark).astype(np.uint8), cv2.DIST_L2, 3) < reach / 6)


def filled(color: Floats, known: Mask, hole: Mask) -> Floats:
    """`color`, continued over the hole from what is `known`."""
    structure = _structure(color, known)
    texture = (128 + _GAIN * (color - structure)).clip(0, 255).astype(np.uint8)
    if not erode(known, 2 * PATCH_RADIUS, "none").any():
        return structure
    patchmatch.set_random_seed(0)
    texture = patchmatch.inpaint(texture, hole, global_mask=~known & ~hole, patch_size=PATCH_RADIUS)
    detail = (texture - np.float32(128)) / _GAIN * (known | hole)[..., None]
    # Patches meet their surroundings only roughly, so a membrane takes up the step, as in Poisson cloning.
    outside, inside = (_smoothed(detail, each, PATCH_RADIUS / 2) for each in (known, hole))
    rim = hole & dilate(known, 1, "none")
    return np.asarray(structure + detail + _smoothed(outside - inside, rim, PATCH_RADIUS) * hole[..., None])


def _structure(color: Floats, known: Mask) -> Floats:
    """Lighting and stripes, everywhere, by median polish of the known pixels."""
    scale = LIGHT_SCALE * np.sqrt(known.size)
    rest = color - _smoothed(color, known, 3 * scale)
    stripes = _stripes(rest, known)
    stripes = stripes + _stripes((rest - stripes).swapaxes(0, 1), known.T).swapaxes(0, 1)
    return np.asarray(stripes + _smoothed(color - stripes, known, scale))


def _stripes(values: Floats, known: Mask) -> Floats:
    """(rows, 1, channels): what most of each row's known pixels agree on, the minmod of its quartiles."""
    ordered, count = (
        np.sort(np.where(known[..., None], values, np.float32(np.inf)), axis=1),
        known.sum(axis=1),
    )
    low, high = (ordered[np.arange(len(known)), count * quarter // 4] for quarter in (1, 3))
    return np.where(count[:, None] > 4 * PATCH_RADIUS, np.clip(np.float32(0), low, high), 0)[:, None]


def _smoothed(values: Floats, known: Mask, sigma: float) -> Floats:
    """A Gaussian mean of the known values, continued smoothly over the rest."""
    shrink = max(1, int(sigma / 2))
    weighted = np.dstack([values * known[..., None], known.astype(np.float32)])
    small = cv2.resize(weighted, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    is_held = small[..., 3] > small[..., 3].max() / 2
    *sums, weight = cv2.split(cv2.GaussianBlur(small, (0, 0), max(sigma / shrink, 0.5)))
    means = [push_pull(each / weight.clip(1e-6), is_held, "none", relax=8) for each in sums]
    return np.asarray(cv2.resize(np.dstack(means), known.shape[::-1]))
