"""Which stops of a captured tour to link. It needs no OpenCV, so it runs in Blender's own process."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ...imaging.arrays import Floats
from ..rgbd import Origin
from ..sphere import direction_uv


def routes(origins: Sequence[Origin], distances: Sequence[Floats]) -> list[tuple[int, int, bool]]:
    """Pairs of captures, and whether each sees the other.

    Those in sight form a relative neighbourhood graph: no link passes by a stop that lies between. The
    shortest links through walls then join what is still apart, as in Kruskal's algorithm.
    """
    eyes = np.array([origin.settings["eye"] for origin in origins], np.float32)
    apart = np.linalg.norm(eyes[:, None] - eyes, axis=-1)
    sees = np.array([_sees(*each, eyes) for each in zip(origins, distances, strict=True)])
    sees &= sees.T.copy()
    in_sight = np.where(sees, apart, np.inf)
    groups, found = np.arange(len(eyes)), []
    for a, b in sorted(combinations(range(len(eyes)), 2), key=lambda pair: (not sees[pair], apart[pair])):
        is_direct = sees[a, b] and not (np.maximum(in_sight[a], in_sight[b]) < apart[a, b]).any()
        if is_direct or groups[a] != groups[b]:
            groups[groups == groups[b]] = groups[a]
            found.append((a, b, bool(sees[a, b])))
    return found


def _sees(origin: Origin, distance: Floats, points: Floats) -> np.ndarray:
    offsets = points - np.array(origin.settings["eye"], np.float32)
    u, v = direction_uv(offsets).T
    height, width = distance.shape
    columns = ((u + origin.settings["heading"] / 360) * width).astype(int) % width
    rows = ((1 - v) * height).astype(int).clip(0, height - 1)
    return np.asarray(distance[rows, columns] > np.linalg.norm(offsets, axis=1))
