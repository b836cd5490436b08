"""Moving the layered mesh's guesses out of the way of what the heads really saw."""

import numpy as np

from ...imaging.arrays import PANORAMA, Floats, Mask
from ...imaging.fill import push_pull
from ...imaging.filters import erode
from ...imaging.resample import nearest
from ..mesh.layered.surface import SAME_SURFACE, Surface
from ..sphere import pixel_indices
from .layers import HiddenLayers
from .tiles import ZOOM

# The back layer's triangles are coarse, so it keeps this many samples aside and this factor behind.
_ASIDE, _BEHIND = 3, 1.04


def behind_patches(
    hidden: HiddenLayers, middle: Surface, back: Surface, far: float
) -> tuple[Surface, Surface]:
    """No middle surface where the truth is known, and a back one just behind the farthest of it.

    The back has that surface's colour, so a crack between patches does not show. It alone shows the sky.
    """
    size = hidden.height, 2 * hidden.height
    points, colors = hidden.points()[hidden.is_new], hidden.color[:, ::ZOOM, ::ZOOM][hidden.is_new]
    disparity = np.maximum(1 / (_BEHIND * np.linalg.norm(points, axis=1)), 1 / far)
    rows, columns = pixel_indices(points, size)
    farthest: Floats = np.full(size, np.inf, np.float32)
    np.minimum.at(farthest, (rows, columns), disparity)
    # A nearer surface must not lend its colour through the gaps between a farther one's samples.
    wins = (disparity < _BEHIND**2 * erode(farthest)[rows, columns]) & ~_is_tinted(
        hidden.distance.clip(max=far)
    )[hidden.is_new]
    color, is_known = np.zeros((*size, 3), np.float32), np.zeros(size, bool)
    color[rows[wins], columns[wins]], is_known[rows[wins], columns[wins]] = colors[wins], True
    color = np.dstack([push_pull(color[..., n], is_known, PANORAMA) for n in range(3)])

    farthest, color = (nearest(each, len(back.disparity)) for each in (erode(farthest, _ASIDE), color))
    is_true = np.isfinite(farthest)
    return middle.only(~is_true), Surface(farthest, color, back.travelled, back.donor).where(is_true, back)


def _is_tinted(distance: Floats) -> Mask:
    """The samples that lie beside something nearer, or on a tile's border, where they may."""
    wide = np.pad(distance, ((0, 0), (1, 1), (1, 1)))
    return erode(wide.reshape(-1, wide.shape[2])).reshape(wide.shape)[:, 1:-1, 1:-1] < (
        distance * (1 - SAME_SURFACE)
    )
