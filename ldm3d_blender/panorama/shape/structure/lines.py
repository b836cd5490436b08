"""The picture's straight lines, the axes that they run along, and how far a shape bends them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ....imaging.arrays import Bytes, Doubles, Floats
from ...sampling import sample
from ...sphere import direction
from ..distances import DEFAULT_FAR
from ..tangent_views import VIEWS

# Lines are sought in a picture at most this wide, on tangent views with pixels a little finer.
PICTURE_WIDTH, VIEW_SIDE = 1024, 400
# The detector's allowance for noise, in grey levels. Its default misses where white walls meet.
GREY_NOISE = 1.2
SHORTEST_PIECE, SHORTEST_LINE, LONGEST_LINE = np.radians([3, 6, 140])
# Pieces this close to one great circle, with no wider gap between them, are one line.
MERGE_OFFSET, MERGE_GAP = np.radians([0.3, 1.2])
# How far a line may point past a vanishing point, as a sine.
AIM = 0.03
# A line is bent if it bows by this much for a head that has moved this many metres.
VISIBLE_BOW, HEAD_TRAVEL = np.radians(0.5), 0.5
# Depth is read this far to the side of a line, clear of the pixels that straddle it.
BESIDE = np.radians(0.6)
# The axes of a cross product. `np.cross` takes twenty times as long over one pair of vectors.
_NEXT, _LAST = np.array([[1, 2, 0], [2, 0, 1]])


@dataclass(frozen=True, eq=False)
class Lines:
    """Arcs of great circles. `ends` is (lines, 2, 3): the unit directions in which each starts and stops."""

    ends: Doubles

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def lengths(self) -> Doubles:
        """In radians."""
        return np.asarray(np.arccos(self.ends.prod(axis=1).sum(axis=1).clip(-1, 1)))

    @property
    def normals(self) -> Doubles:
        """(lines, 3): of the plane through each line and the eye."""
        return _unit(np.cross(self.ends[:, 0], self.ends[:, 1]))

    @cached_property
    def axes(self) -> "Axes":
        return find_axes(self)

    def longer_than(self, radians: float) -> "Lines":
        return Lines(self.ends[self.lengths > radians])

    def rays(self, count: int, offset: float = 0) -> Doubles:
        """(lines, count, 3): directions evenly spread along each line, `offset` radians to one side."""
        angles = self.lengths[:, None, None] * (np.arange(count)[:, None] + 0.5) / count
        start, normal = self.ends[:, :1], self.normals[:, None]
        on_line = start * np.cos(angles) + np.cross(normal, start) * np.sin(angles)
        return np.asarray(on_line * np.cos(offset) + normal * np.sin(offset))


@dataclass(frozen=True)
class Axes:
    """What the lines' vanishing points say of a place.

    yaw         the longitude of one of the two level axes that most lines run along, in radians
    has_axes    whether far more lines run along those than chance would give, as in a square room
    is_built    that, or else many of the lines are plumb, as in a round room or a crooked street
    """

    yaw: float
    has_axes: bool
    is_built: bool


def detect_lines(color: Bytes) -> Lines:
    """The straight edges of an sRGB panorama, by the line segment detector (LSD) on tangent views."""
    width = min(color.shape[1], PICTURE_WIDTH)
    grey = cv2.cvtColor(np.ascontiguousarray(color[..., :3]), cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, (width, max(width // 2, 1)), interpolation=cv2.INTER_AREA)
    side = int(np.clip(width, 16, VIEW_SIDE))
    detector = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, quant=GREY_NOISE)
    pieces = [np.zeros((0, 2, 3))]
    for view in VIEWS:
        photo = sample(grey.astype(np.float32), view.rays(side)).round().astype(np.uint8)
        if (found := detector.detect(photo)[0]) is not None:
            across = (found.reshape(-1, 2, 2) + 0.5) * 2 / side - 1.0
            pieces.append(_unit(across @ view.axes[:2] + view.axes[2]))
    return _merged(Lines(np.concatenate(pieces)).longer_than(SHORTEST_PIECE)).longer_than(SHORTEST_LINE)


def _merged(pieces: Lines) -> Lines:
    """Joins the pieces of each line, and its copies from overlapping views, growing the longest first."""
    lengths, normals, middles = pieces.lengths, pieces.normals, _unit(pieces.ends.sum(axis=1))
    is_unused = np.ones(len(pieces), bool)
    lines = []
    for seed in np.argsort(-lengths):
        if not is_unused[seed]:
            continue
        # The detector orients a segment by its bright side, so the two edges of a thin bar stay apart.
        alike = np.flatnonzero(is_unused & (normals @ normals[seed] > 0.995))
        ends, is_member = pieces.ends[alike], alike == seed
        normal, middle = normals[seed], middles[seed]
        while True:
            tangent = normal[_NEXT] * middle[_LAST] - normal[_LAST] * middle[_NEXT]
            angles = np.arctan2(ends @ tangent, ends @ middle)
            first, last = angles[is_member].min(), angles[is_member].max()
            joins = ~is_member & (abs(ends @ normal).max(axis=1) < MERGE_OFFSET)
            joins &= (angles[:, 0] < last + MERGE_GAP) & (angles[:, 1] > first - MERGE_GAP)
            if not (joins := joins & (abs(angles).max(axis=1) < LONGEST_LINE / 2)).any():
                break
            is_member |= joins
            points = (ends * np.sqrt(lengths[alike, None, None]))[is_member].reshape(-1, 3)
            fitted = np.linalg.eigh(points.T @ points)[1][:, 0]
            normal = fitted * np.sign(fitted @ normal)
            middle = _unit(middle - normal * (middle @ normal))
        is_unused[alike[is_member]] = False
        lines.append([middle * np.cos(angle) + tangent * np.sin(angle) for angle in (first, last)])
    return Lines(np.array(lines).reshape(-1, 2, 3))


def find_axes(lines: Lines) -> Axes:
    """A search over yaw for the Manhattan frame, taking the camera to be level."""
    normals, middles, lengths = lines.normals, _unit(lines.ends.sum(axis=1)), lines.lengths

    def aimed_at(points: Floats) -> Doubles:
        misses = normals @ points.T / np.sqrt((1 - (middles @ points.T) ** 2).clip(1e-6))
        return np.asarray(np.exp(-0.5 * (misses / AIM) ** 2))

    is_plumb = aimed_at(direction([0], np.pi / 2))[:, 0]
    # A line on the horizon aims at every level direction.
    votes = lengths * (is_plumb < 0.1) * (abs(normals[:, 2]) < 0.995)
    yaws = np.radians(np.arange(0, 180, 0.5))
    support = (votes @ aimed_at(direction(yaws, 0))).reshape(2, -1).sum(axis=0)
    has_axes = support.max() > 4 * np.median(support) + 1
    has_uprights = lengths @ is_plumb > 0.17 * lengths.sum() + 1
    return Axes(float(yaws[support.argmax()]), bool(has_axes), bool(has_axes or has_uprights))


def bent_share(lines: Lines, distance: Floats) -> float:
    """How much of the long lines' length visibly bows once the head moves, from 0 to 1; 0 with no lines.

    `distance` is a panorama of metres along each ray, of any size, with infinity for the sky and no NaN.
    """
    lines = lines.longer_than(2 * SHORTEST_LINE)
    if not len(lines):
        return 0
    disparity = np.reciprocal(np.minimum(distance, DEFAULT_FAR), dtype=np.float32)
    heads = HEAD_TRAVEL * np.vstack([np.eye(3), -np.eye(3)])[:, None, None]
    bows = []
    for offset in (-BESIDE, BESIDE):
        rays = lines.rays(16, offset)
        seen = _unit(rays / sample(disparity, rays)[..., None] - heads)
        normals = np.linalg.eigh(seen.swapaxes(-1, -2) @ seen)[1][..., :1]
        bows.append(np.ptp((seen @ normals)[..., 0], axis=-1))
    # An outline belongs to the surface on one side of it, so the straighter side counts.
    return float(np.average((np.minimum(*bows) > VISIBLE_BOW).mean(axis=0), weights=lines.lengths))


def _unit(vectors: np.ndarray) -> Doubles:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12), float)
