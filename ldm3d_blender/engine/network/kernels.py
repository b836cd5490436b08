"""Matrix products and convolutions with fixed weights.

In bfloat16 on x86 CPUs the products call oneDNN with weights already in its layout, through the operators
that torch.compile would use. In float32, torch's own are quicker and take less memory on a CPU with AVX2.
"""

import platform
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from . import winograd
from .layout import channels_first, filter_format, plain
from .weights import Weights

_onednn: Any = torch.ops.mkldnn
_X86 = platform.machine().lower() in ("x86_64", "amd64")
# oneDNN chooses a matrix's layout for the number of rows that it expects.
_MANY_ROWS = 256
# With fewer channels in or out, Winograd's transforms cost more than they save.
_FEWEST_WINOGRAD_CHANNELS = 64

Activation = Literal["none", "gelu", "sigmoid"]


def uses_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    backend: Any = torch.backends.mkldnn
    if not (device.type == "cpu" and _X86 and backend.is_available() and backend.enabled):
        return False
    return dtype == torch.bfloat16 and bool(_onednn._is_mkldnn_bf16_supported())


def pack(matrix: Tensor) -> Tensor:
    """An (outputs, inputs) matrix in oneDNN's layout."""
    packed: Tensor = _onednn._reorder_linear_weight(matrix.contiguous(), _MANY_ROWS)
    return packed


def product(x: Tensor, matrix: Tensor, bias: Tensor | None = None, then: Activation = "none") -> Tensor:
    """`x` through a packed matrix. The activation is applied before rounding."""
    result: Tensor = _onednn._linear_pointwise(x, matrix, bias, then, [], "none" if then == "gelu" else "")
    return result


def _fetch(weight: Tensor, x: Tensor) -> Tensor:
    """A stored weight on the device of `x` and in its precision. It is moved first, while it is small."""
    return plain(weight.to(x.device).to(x.dtype))


def uses_winograd(source: Weights, weight: Tensor) -> bool:
    """Whether a convolution by this (outputs, inputs, height, width) filter, at stride 1, is Winograd's."""
    suits = weight.shape[2:] == (3, 3) and min(weight.shape[:2]) >= _FEWEST_WINOGRAD_CHANNELS
    return suits and source.placement.device.type == "cpu" and source.dtype == torch.float32


class Linear:
    """A linear layer, or a 1×1 convolution, over the last axis."""

    def __init__(self, source: Weights, weight: Tensor, bias: Tensor | None) -> None:
        weight = weight.flatten(1).to(source.storage)
        self.dtype = source.dtype
        packs = uses_onednn(source.placement.device, source.dtype)
        self.weight = pack(weight) if packs else source.placement.keep(weight)
        self.bias = None if bias is None else source.small(bias)

    @classmethod
    def read(cls, source: Weights) -> "Linear":
        return cls(source, source.read("weight"), source.bias())

    def __call__(self, x: Tensor, gelu: bool = False) -> Tensor:
        x = x.to(self.dtype)
        if self.weight.is_mkldnn:
            return product(x, self.weight, self.bias, "gelu" if gelu else "none")
        x = F.linear(plain(x), _fetch(self.weight, x), self.bias)
        return F.gelu(x) if gelu else x


class Kernel:
    """A convolution that adds no padding of its own.

    Its weights are not packed: oneDNN's layout for them depends on the picture's size, and converting from
    the wrong one can take ten times as long as the convolution.
    """

    def __init__(self, source: Weights, weight: Tensor, stride: int = 1) -> None:
        self.dtype, self.stride = source.dtype, stride
        self.by_winograd = stride == 1 and uses_winograd(source, weight)
        if self.by_winograd:
            self.weight = winograd.arrange(weight.to(source.storage))
        else:
            layout = filter_format(source.placement.device)
            self.weight = source.placement.keep(weight.to(source.storage, memory_format=layout))

    def __call__(self, x: Tensor, bias: Tensor) -> Tensor:
        x = x.to(self.dtype)
        if self.by_winograd:
            return winograd.convolve(x, self.weight, bias)
        return channels_first(F.conv2d, x, _fetch(self.weight, x), bias, self.stride)
