"""Which tiles of the heads' views show something new, and so are worth rendering in colour."""

from collections.abc import Iterable

import numpy as np

from ...imaging.arrays import Floats, Ints, Mask
from ...imaging.filters import shifted
from ...imaging.resample import repeat_pixels
from ..mesh.layered.surface import SAME_SURFACE
from ..sphere import latitudes, pixel_coordinates, pixel_directions
from .tiles import CELLS, sample_indices

# A point counts as seen if it lies no further than this factor behind what a view shows.
_LEEWAY = 1.02
# Less than this area, in samples at the horizon, is a crack that the back layer fills as well.
_LEAST_GAIN = 3.0
_OVERLAP = 2


def choose_tiles(
    seen: Floats, heads: Floats, views: Iterable[Floats], most: int
) -> tuple[Ints, Floats, Mask]:
    """Greedy set cover: each head adds the tiles that show what neither the eye nor an earlier head has.

    `seen` and `views` are in metres. Returns at most `most` tiles as head, row and column, their samples'
    distances, and which samples are new.
    """
    covered = [(np.zeros(3, np.float32), _in_cells(seen, np.maximum))]
    found = []
    for number, (head, distance) in enumerate(zip(heads, views, strict=True)):
        height = len(distance)
        points = (head + pixel_directions(*distance.shape) * distance[..., None]).reshape(-1, 3)
        new = np.arange(len(points))
        for place, reach in covered:
            new = new[_is_beyond(points[new] - place, reach)]
        is_new = np.zeros(distance.shape, bool)
        is_new.flat[new] = True
        rows, columns = np.mgrid[:height:CELLS, : 2 * height : CELLS].reshape(2, -1)
        tiles = np.column_stack([np.full_like(rows, number), rows, columns])
        area = is_new * np.cos(latitudes(height))[:, None]
        gains = _in_tiles(area)
        is_new = _grown(is_new & repeat_pixels(gains >= _LEAST_GAIN, CELLS), distance)
        is_chosen = _in_tiles(is_new) > 0
        at = sample_indices(tiles := tiles[is_chosen.ravel()], height)
        found.append((gains[is_chosen], tiles, distance[at], is_new[at]))
        # No patch spans a depth edge.
        near, far = _in_cells(distance, np.minimum), _in_cells(distance, np.maximum)
        is_kept = is_new & (near > (1 - SAME_SURFACE) * far)
        covered.append((head, far * is_kept))
    gains, tiles, distance, is_new = map(np.concatenate, zip(*found, strict=True))
    best = np.sort(np.argsort(-gains)[:most])
    return tiles[best], distance[best], is_new[best]


def _in_tiles(values: np.ndarray) -> np.ndarray:
    return np.asarray(values.reshape(len(values) // CELLS, CELLS, -1, CELLS).sum(axis=(1, 3)))


def _grown(is_new: Mask, distance: Floats) -> Mask:
    """A little further over the same surfaces, so that what is new overlaps what was seen."""
    for down, right in (0, 1), (0, -1), (1, 0), (-1, 0):
        is_joined = abs(shifted(distance, down, right) - distance) < SAME_SURFACE / 2 * distance
        for _ in range(_OVERLAP):
            is_new = is_new | (shifted(is_new, down, right) & is_joined)
    return is_new


def _in_cells(distance: Floats, extreme: np.ufunc) -> Floats:
    """The least or the greatest of each square of four samples, at the square's top left one."""
    across = extreme(distance, shifted(distance, 0, 1))
    return np.asarray(extreme(across, shifted(across, 1, 0)))


def _is_beyond(offsets: Floats, reach: Floats) -> Mask:
    x, y = pixel_coordinates(offsets, reach.shape)
    rows, columns = (y - 0.5).astype(int), np.floor(x - 0.5).astype(int)
    return np.asarray(np.linalg.norm(offsets, axis=1) > _LEEWAY * reach[rows, columns])
