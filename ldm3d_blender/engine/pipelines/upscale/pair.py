"""A colour picture and its depth, as either upscaler takes them."""

from collections.abc import Iterator
from dataclasses import dataclass

from ....imaging.arrays import Floats, Size, Wrap
from ..normalised_depth import Depth
from .detail import enlarged


@dataclass(frozen=True, eq=False)
class Pair:
    """`channels` are red, green, blue and perhaps alpha. A height map, unlike depth, has no depth edges."""

    channels: list[Floats]
    depth: Depth
    wrap: Wrap
    is_panorama: bool = False
    is_height_map: bool = False

    def alpha(self, shape: Size) -> Iterator[Floats]:
        """If there is any. No model knows alpha."""
        return (enlarged(channel, shape, self.wrap) for channel in self.channels[3:])
