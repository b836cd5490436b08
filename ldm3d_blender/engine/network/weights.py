"""Handing out a checkpoint's weights by name, and deciding where each one lives."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend

from .layout import plain


@dataclass
class Placement:
    """`room` is the bytes that weights may still take on the device.

    With `half_weights`, networks that compute in float32 store their matrices and filters in float16, and
    widen each as it is used. `attention` is the kernel for long self-attention, if not torch's choice.
    """

    device: torch.device
    dtype: torch.dtype
    room: float = float("inf")
    half_weights: bool = False
    attention: SDPBackend | None = None

    def keep(self, weight: Tensor) -> Tensor:
        """On the device while there is room. The rest stay in RAM, and are copied over at each use."""
        self.room -= weight.nbytes
        return weight.to(self.device) if self.room >= 0 else weight


@dataclass(frozen=True)
class Weights:
    """The weights whose names begin with `prefix`. `take` reads one as float32, or raises KeyError."""

    names: frozenset[str]
    take: Callable[[str], Tensor]
    placement: Placement
    dtype: torch.dtype
    prefix: str = ""
    is_exact: bool = False

    @property
    def storage(self) -> torch.dtype:
        """The precision that matrices and filters are kept in; `dtype` is the one that layers compute in."""
        halved = self.placement.half_weights and self.dtype == torch.float32 and not self.is_exact
        return torch.float16 if halved else self.dtype

    def __truediv__(self, name: str) -> "Weights":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def __contains__(self, name: str) -> bool:
        return any(each.startswith(f"{self.prefix}{name}.") for each in self.names)

    def each(self, name: str) -> list["Weights"]:
        """The members of a numbered list of layers."""
        count = 0
        while f"{name}.{count}" in self:
            count += 1
        return [self / f"{name}.{index}" for index in range(count)]

    def exact(self) -> "Weights":
        """The same weights, for a layer that stores them and computes in float32."""
        return replace(self, dtype=torch.float32, is_exact=True)

    def read(self, name: str) -> Tensor:
        return self.take(self.prefix + name)

    def bias(self) -> Tensor | None:
        return self.read("bias") if self.prefix + "bias" in self.names else None

    def small(self, tensor: Tensor) -> Tensor:
        """A bias or a norm's weight, which always lives on the device."""
        return plain(tensor.to(self.placement.device, self.dtype))
