"""Making the surfaces beside the picture's straight lines straight."""

from dataclasses import dataclass

import numpy as np

from ....imaging.arrays import Floats, Ints
from ....imaging.filters import smoothstep
from ...sampling import sample
from ...sphere import pixel_directions, pixel_indices
from .lines import Lines
from .poisson import Term

# A depth edge is blurred, or misplaced, by up to this many radians.
EDGE_BLUR = float(np.radians(1.8))
# The surface beside a line is this many pixels wide.
BESIDE_PIXELS = 3
# Steps of these shares of the distance begin and complete an edge.
STEP = 0.04, 0.08
# Shares of the distance: the Cauchy scale of a point's miss from its line, and where it is off it altogether.
WAVER, APART = 0.02, 0.3


@dataclass(frozen=True, eq=False)
class Strips:
    """An entry for each pixel beside each line: the line, the pixel's flat index, its ray and its offset."""

    lines: Lines
    line: Ints
    flat: Ints
    rays: Floats
    offset: Floats

    @classmethod
    def of(cls, lines: Lines, rows: int) -> "Strips":
        pixel, size = np.pi / rows, (rows, 2 * rows)
        width, normals = max(EDGE_BLUR, BESIDE_PIXELS * pixel), lines.normals.astype(np.float32)
        counts = np.ceil(lines.lengths / pixel * 2).astype(int)
        line = np.repeat(np.arange(len(lines)), counts)
        angles = (np.arange(len(line)) - np.repeat(np.cumsum(counts) - counts, counts) + 0.5) * pixel / 2
        start, normal = lines.ends[line, 0], normals[line]
        on_line = start * np.cos(angles)[:, None] + np.cross(normal, start) * np.sin(angles)[:, None]
        offsets = np.arange(-width, width, 0.7 * pixel, dtype=np.float32)
        beside = on_line.astype(np.float32)[:, None] + normal[:, None] * offsets[:, None]
        flat = np.ravel_multi_index(pixel_indices(beside, size), size)
        # Sorting is many times quicker than `np.unique`.
        keys = np.sort(line[:, None] * 2 * rows**2 + flat, axis=None)
        line, flat = np.divmod(keys[np.diff(keys, prepend=-1) > 0], 2 * rows**2)
        rays = pixel_directions(*size).reshape(-1, 3).take(flat, axis=0)
        return cls(lines, line, flat, rays, np.einsum("ij,ij->i", rays, normals.take(line, axis=0)))

    def within(self, radians: float) -> tuple[Ints, Ints, Floats, Floats]:
        at = np.flatnonzero(abs(self.offset) < radians)
        return self.line[at], self.flat[at], self.rays.take(at, axis=0), self.offset[at]


def sharpened(disparity: Floats, strips: Strips) -> Floats:
    """With each soft depth edge that runs along a line made into a step exactly on it."""
    logs = np.log(disparity)
    line, flat, rays, offset = strips.within(EDGE_BLUR)
    normal = strips.lines.normals.astype(np.float32).take(line, axis=0)
    on_line = rays - offset[:, None] * normal
    far_left, left, middle, right, far_right = (
        sample(logs, on_line + normal * EDGE_BLUR * each) for each in (-1.6, -1, 0, 1, 1.6)
    )
    # A step is what the slopes on either side do not explain.
    slope = np.maximum(abs(left - far_left), abs(right - far_right)) / 0.6
    is_step = smoothstep(abs(right - left) - 2 * slope, *STEP)
    # The edge must run along the line, not merely cross it.
    is_outline = smoothstep(np.bincount(line, is_step) / np.bincount(line).clip(1), 0.25, 0.45)
    strength = smoothstep(abs(right - left), *STEP) * is_outline[line]
    # Of several lines side by side, the one nearest to the edge's middle is written last.
    off_centre = abs(middle - (left + right) / 2) / abs(right - left).clip(1e-3)
    order = np.argsort(
        -(np.bincount(line, strength * off_centre) / np.bincount(line, strength).clip(1e-6))[line]
    )
    order = order[strength[order] > 0]
    own = logs.take(flat)
    logs.put(flat[order], (own + strength * (np.where(offset < 0, left, right) - own))[order])
    return np.exp(logs)


def straightness(disparity: Floats, strips: Strips) -> Term:
    """For each pixel, the change in log disparity that puts it on a straight line, with a weight up to 1."""
    lines, (line, flat, rays, offset) = strips.lines, strips.within(BESIDE_PIXELS * np.pi / len(disparity))
    values = disparity.take(flat).astype(float)
    side = 2 * line + (offset > 0)
    count = 2 * len(lines)
    # Disparity is linear in the ray across any plane, so a strip that fits that is straight.
    basis = np.ascontiguousarray(rays.T) / values
    pairs = [(i, j) for i in range(3) for j in range(i + 1)]
    weight, normal = np.ones(len(side)), np.empty((count, 3, 3))
    for scale in (4 * WAVER, 2 * WAVER, WAVER, WAVER):
        weighted = weight * basis
        for i, j in pairs:
            normal[:, i, j] = normal[:, j, i] = np.bincount(side, weighted[i] * basis[j], count)
        pull = np.stack([np.bincount(side, each, count) for each in weighted], axis=1)
        planes = np.linalg.solve(normal + 1e-9 * np.eye(3), pull[..., None])[..., 0]
        change = np.log((basis * planes.T.take(side, axis=1)).sum(axis=0).clip(1e-3))
        weight = 1 / (1 + (change / scale) ** 2)
    sizes = np.bincount(side, minlength=count).clip(1)
    # An outline belongs to the nearer side; what passes behind it need not be straight.
    nearness = (np.bincount(side, np.log(values), count) / sizes).reshape(-1, 2)
    owns = smoothstep(nearness - nearness[:, ::-1], -0.1, -0.04).ravel()
    weight = (
        owns[side] * smoothstep(abs(change), APART, APART / 2) * smoothstep(lines.lengths, 0.05, 0.3)[line]
    )
    total = np.bincount(flat, weight, disparity.size)
    target = np.bincount(flat, weight * change, disparity.size) / total.clip(1e-9)
    return Term(total.clip(0, 1).reshape(disparity.shape), target.reshape(disparity.shape))
