"""Making the surfaces beside the picture's straight lines straight."""

import numpy as np

from ....imaging.arrays import Doubles, Floats, Ints
from ....imaging.filters import smoothstep
from ...sampling import sample
from ...sphere import pixel_directions, pixel_indices
from .lines import Lines
from .poisson import Term

# A depth edge is blurred, or misplaced, by up to this many radians.
EDGE_BLUR = np.radians(1.8)
# Steps of these shares of the distance begin and complete an edge.
STEP = 0.04, 0.08
# Shares of the distance: the Cauchy scale of a point's miss from its line, and where it is off it altogether.
WAVER, APART = 0.02, 0.3


def _strips(lines: Lines, rows: int, width: float) -> tuple[Ints, Ints, Doubles, Doubles]:
    """For each pixel within `width` radians of a line: the line, its flat index, ray and signed offset."""
    pixel = np.pi / rows
    counts = np.ceil(lines.lengths / pixel * 2).astype(int)
    line = np.repeat(np.arange(len(lines)), counts)
    angles = (np.arange(len(line)) - np.repeat(np.cumsum(counts) - counts, counts) + 0.5) * pixel / 2
    start, normal = lines.ends[line, 0], lines.normals[line]
    on_line = start * np.cos(angles)[:, None] + np.cross(normal, start) * np.sin(angles)[:, None]
    offsets = np.arange(-width, width, 0.7 * pixel)
    beside = (on_line[:, None] + normal[:, None] * offsets[:, None]).astype(np.float32)
    flat = np.ravel_multi_index(pixel_indices(beside, (rows, 2 * rows)), (rows, 2 * rows))
    line, flat = np.divmod(np.unique(line[:, None] * 2 * rows**2 + flat), 2 * rows**2)
    rays = pixel_directions(rows, 2 * rows).reshape(-1, 3)[flat].astype(float)
    return line, flat, rays, (rays * lines.normals[line]).sum(axis=1)


def sharpened(disparity: Floats, lines: Lines) -> Floats:
    """With each soft depth edge that runs along a line made into a step exactly on it."""
    logs = np.log(disparity)
    line, flat, rays, offset = _strips(lines, len(logs), EDGE_BLUR)
    normal = lines.normals[line]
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


def straightness(disparity: Floats, lines: Lines) -> Term:
    """For each pixel, the change in log disparity that puts it on a straight line, with a weight up to 1."""
    pixel = np.pi / len(disparity)
    line, flat, rays, offset = _strips(lines, len(disparity), 3 * pixel)
    values = disparity.take(flat).astype(float)
    side = 2 * line + (offset > 0)
    count = 2 * len(lines)
    # Disparity is linear in the ray across any plane, so a strip that fits that is straight.
    basis = rays / values[:, None]
    products = [basis[:, i] * basis[:, j] for i, j in np.ndindex(3, 3)]
    weight = np.ones(len(side))
    for scale in (4 * WAVER, 2 * WAVER, WAVER, WAVER):
        normal = np.stack([np.bincount(side, weight * each, count) for each in products], axis=1).reshape(
            -1, 3, 3
        )
        pull = np.stack([np.bincount(side, weight * each, count) for each in basis.T], axis=1)
        planes = np.linalg.solve(normal + 1e-9 * np.eye(3), pull[..., None])[..., 0]
        change = np.log((basis * planes[side]).sum(axis=1).clip(1e-3))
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
