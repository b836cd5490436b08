"""A colour picture and its depth, as either upscaler takes them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....imaging.arrays import Floats, Size, Wrap
from ....imaging.fill import push_pull
from ..normalised_depth import Depth
from .detail import enlarged


@dataclass(frozen=True, eq=False)
class Pair:
    """`channels` are red, green, blue and perhaps alpha. A height map, unlike depth, has no depth edges."""

    channels: list[Floats]
    read_depth: Callable[[], Depth]
    wrap: Wrap
    is_panorama: bool = False
    is_height_map: bool = False

    @cached_property
    def depth(self) -> Depth:
        """Read at its first use, which the Fast upscaler makes while its network runs."""
        return self.read_depth()

    def __post_init__(self) -> None:
        """Alpha bleeding: one colour under transparency would tint the rim. A varied one may be data."""
        if len(self.channels) < 4 or (shows := self.channels[3] > 0).all():
            return
        if max(np.ptp(each[~shows]) for each in self.channels[:3]) < 0.02:
            self.channels[:3] = [push_pull(each, shows, self.wrap) for each in self.channels[:3]]

    def alpha(self, shape: Size) -> Iterator[Floats]:
        """If there is any. No model knows alpha."""
        return (enlarged(channel, shape, self.wrap) for channel in self.channels[3:])
