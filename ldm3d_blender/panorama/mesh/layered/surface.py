"""A guessed surface, and the tidying that it needs after being drawn along rows and columns."""

from dataclasses import dataclass, replace

import numpy as np

from ....imaging.arrays import Floats, Ints, Mask
from ....imaging.filters import shifted
from .grid import pixel_at

# Guesses are smooth, so they are made for every second row and column only.
STRIDE = 2
# Surfaces whose disparity differs by less than this share are one surface.
SAME_SURFACE = 0.1
# Down and right. The longest run level, where they cannot blur a horizon.
_BLUR_STEPS = (1, 0), (0, 1), (2, 0), (0, 2), (4, 0), (0, 4), (0, 8)


@dataclass(frozen=True, eq=False)
class Surface:
    """Maps with an entry for every STRIDE-th pixel.

    disparity   0 where the surface is absent
    color      sRGB, 0 to 255
    travelled  pixels from where the surface was last seen
    donor      flat index of the pixel, on the full grid, that lends its grain
    """

    disparity: Floats
    color: Floats
    travelled: Floats
    donor: Ints

    def where(self, chosen: Mask, other: "Surface") -> "Surface":
        return Surface(
            np.where(chosen, self.disparity, other.disparity),
            np.where(chosen[..., None], self.color, other.color),
            np.where(chosen, self.travelled, other.travelled),
            np.where(chosen, self.donor, other.donor),
        )

    def only(self, chosen: Mask) -> "Surface":
        return replace(self, disparity=self.disparity * chosen)

    def grown(self, entries: int) -> "Surface":
        """Closes the gaps that rows and columns leave at corners and at breaks in a depth edge."""
        is_present = self.disparity > 0
        source = np.arange(is_present.size).reshape(is_present.shape)
        for down, right in [(0, 1), (0, -1), (1, 0), (-1, 0)] * entries:
            rows, columns = np.nonzero(shifted(is_present, down, right) & ~is_present)
            source[rows, columns] = source.take(pixel_at(source.shape, rows + down, columns + right))
            is_present[rows, columns] = True
        color = self.color.reshape(-1, 3).take(source, axis=0)
        return Surface(
            self.disparity.take(source), color, self.travelled.take(source), self.donor.take(source)
        )

    def softened(self) -> "Surface":
        """Blurs away streaks within each surface, the more the further they have run."""
        shape = self.disparity.shape
        rows, columns = np.nonzero(self.disparity)
        own = rows * shape[1] + columns
        place = np.zeros(self.disparity.size, np.intp)
        place[own] = np.arange(len(own))
        values = np.concatenate([self.disparity[..., None], self.color], axis=-1).reshape(-1, 4)
        disparity, travelled, present = self.disparity.take(own), self.travelled.take(own), values[own]
        for down, right in _BLUR_STEPS:
            pair = [pixel_at(shape, rows + sign * down, columns + sign * right) for sign in (-1, 1)]
            # Both neighbours or neither, so that slopes and borders stay where they are.
            gap = np.maximum(*(abs(self.disparity.take(each) - disparity) for each in pair))
            weight = (gap < SAME_SURFACE * disparity) * np.minimum(travelled / (4 * (down + right)), 1) / 3
            before, after = (present.take(place[each], axis=0) for each in pair)
            present += weight[:, None] * (before + after - 2 * present)
        values[own] = present
        return replace(self, disparity=values[:, 0].reshape(shape), color=values[:, 1:].reshape(*shape, 3))
