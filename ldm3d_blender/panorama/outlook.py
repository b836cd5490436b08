"""Where in a place to look first. Axes are in `sphere`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..imaging.arrays import Bytes, Floats
from .sphere import latitudes, longitudes

# Metres. Beyond this, a view gets no more open.
_OPEN = 8.0
# Radians from the middle of the view, at which what is seen counts for 60%.
_VIEW_ACROSS, _VIEW_UP, _VIEW_PITCH = 0.55, 0.3, -0.1
# The panorama's centre is its maker's choice, so another direction must be this much better.
_CENTRE_BONUS = 0.1


def best_longitude(color: Bytes, distance: Floats, centre: float) -> float:
    """Radians to the right of +Y, of the most open and detailed view in two level maps of one size."""
    grey = color.mean(axis=2)
    edges = np.hypot(grey - np.roll(grey, 1, axis=1), np.diff(grey, axis=0, prepend=grey[:1]))
    rows = np.exp(-0.5 * ((latitudes(len(grey)) - _VIEW_PITCH) / _VIEW_UP) ** 2)
    turns = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    gaps = (centre + turns[:, None] - longitudes(grey.shape[1]) + np.pi) % (2 * np.pi) - np.pi
    columns = np.exp(-0.5 * (gaps / _VIEW_ACROSS) ** 2)

    def in_view(values: NDArray[Any]) -> Any:
        return columns @ (rows @ values)

    # The root keeps one hard edge, such as a door frame's, from outweighing a furnished room.
    score = in_view(np.sqrt(edges + 1)) * in_view(np.sqrt(distance.clip(0, _OPEN)))
    return float(centre + turns[np.argmax(score * (1 + _CENTRE_BONUS * (turns == 0)))])
