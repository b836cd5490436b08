"""Which stops of a captured tour to link. It needs no OpenCV, so it runs in Blender's own process."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ...imaging.arrays import Floats
from ..rgbd import Pose
from ..sphere import pixel_indices


def routes(poses: Sequence[Pose], distances: Sequence[Floats]) -> list[tuple[int, int, bool]]:
    """Pairs of captures, and whether each sees the other.

    Those in sight form a relative neighbourhood graph: no link passes by a stop that lies between. The
    shortest links through walls then join what is still apart, as in Kruskal's algorithm.
    """
    eyes = np.array([pose.eye for pose in poses], np.float32)
    apart = np.linalg.norm(eyes[:, None] - eyes, axis=-1)
    sees = np.array([_sees(*each, eyes) for each in zip(poses, distances, strict=True)])
    sees &= sees.T.copy()
    in_sight = np.where(sees, apart, np.inf)
    groups, found = np.arange(len(eyes)), []
    for a, b in sorted(combinations(range(len(eyes)), 2), key=lambda pair: (not sees[pair], apart[pair])):
        is_direct = sees[a, b] and not (np.maximum(in_sight[a], in_sight[b]) < apart[a, b]).any()
        if is_direct or groups[a] != groups[b]:
            groups[groups == groups[b]] = groups[a]
            found.append((a, b, bool(sees[a, b])))
    return found


def _sees(pose: Pose, distance: Floats, points: Floats) -> np.ndarray:
    offsets = points - np.array(pose.eye, np.float32)
    rows, columns = pixel_indices(offsets, distance.shape)
    width = distance.shape[1]
    columns = (columns + round(pose.heading / 360 * width)) % width
    return np.asarray(distance[rows, columns] > np.linalg.norm(offsets, axis=1))
