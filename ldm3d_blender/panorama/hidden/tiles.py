"""Where the heads stand, and how their views are cut into tiles. The rendering Blender uses this too.

A head's view is an equirectangular grid of samples. A tile is a square of them, which shares its border
with the next tile. Its picture has two texels from sample to sample, and one more all round.
"""

import numpy as np

from ...imaging.arrays import Floats, Ints

CELLS, ZOOM = 8, 2
TEXELS = ZOOM * CELLS + 2
# Rows of a head's view, and the tiles that a picture 2048 pixels square holds.
_LEAST_HEIGHT, _MOST_HEIGHT, _MOST_TILES = 32, 512, (2048 // TEXELS) ** 2
# Between the corners of an icosahedron, its faces sink toward the middle.
_BULGE = 1.15


def head_offsets(head_travel: float) -> Floats:
    """Metres from the eye, (12, 3): the corners of an icosahedron about as large as the head's reach."""
    golden = (1 + 5**0.5) / 2
    corners = np.array([np.roll([0, a, b], n) for n in range(3) for a in (1, -1) for b in (golden, -golden)])
    return np.asarray(corners * (_BULGE * head_travel / np.hypot(1, golden)), np.float32)


def view_height(width: int) -> int:
    """For a capture `width` pixels across."""
    return min(max(width // (2 * ZOOM * CELLS) * CELLS, _LEAST_HEIGHT), _MOST_HEIGHT)


def most_tiles(width: int) -> int:
    """As many as have no more texels than the capture has pixels, so that they at most double its cost."""
    return min(width * width // (2 * TEXELS**2), _MOST_TILES)


def angles(rows: np.ndarray, columns: np.ndarray, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The longitude and latitude of samples, in radians. Rows and columns need not be whole."""
    return (columns + 0.5 - height) * np.pi / height, (0.5 - (rows + 0.5) / height) * np.pi


def sample_indices(tiles: Ints, height: int) -> tuple[Ints, Ints]:
    """The rows, (tiles, 9, 1), and columns, (tiles, 1, 9), of tiles given as head, row and column."""
    steps = np.arange(CELLS + 1)
    rows, columns = tiles[:, 1, None] + steps, tiles[:, 2, None] + steps
    return rows.clip(max=height - 1)[:, :, None], columns[:, None] % (2 * height)


def to_atlas(squares: np.ndarray, across: int) -> np.ndarray:
    """Squares, (count, side, side, channels), laid out in rows of `across`. The last one fills its row."""
    count, side, _, channels = squares.shape
    whole = squares.take(np.arange(-(-count // across) * across), axis=0, mode="clip")
    return whole.reshape(-1, across, side, side, channels).swapaxes(1, 2).reshape(-1, across * side, channels)


def from_atlas(atlas: np.ndarray, count: int) -> np.ndarray:
    """The pictures of the first `count` tiles."""
    rows = atlas.reshape(len(atlas) // TEXELS, TEXELS, -1, TEXELS, atlas.shape[2])
    return rows.swapaxes(1, 2).reshape(-1, TEXELS, TEXELS, atlas.shape[2])[:count]
