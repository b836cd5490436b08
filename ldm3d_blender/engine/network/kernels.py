"""Matrix products and convolutions with fixed weights.

On x86 CPUs the products call oneDNN with weights already in its layout, through the operators that
torch.compile would use. In float32 that also avoids MKL, which runs at half speed on AMD.
"""

import platform
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from .weights import Weights

_onednn: Any = torch.ops.mkldnn
_X86 = platform.machine().lower() in ("x86_64", "amd64")
# oneDNN chooses a matrix's layout for the number of rows that it expects.
_MANY_ROWS = 256

Activation = Literal["none", "gelu", "sigmoid"]


def uses_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    backend: Any = torch.backends.mkldnn
    if not (device.type == "cpu" and _X86 and backend.is_available() and backend.enabled):
        return False
    return dtype == torch.float32 or (dtype == torch.bfloat16 and bool(_onednn._is_mkldnn_bf16_supported()))


def pack(matrix: Tensor) -> Tensor:
    """An (outputs, inputs) matrix in oneDNN's layout."""
    packed: Tensor = _onednn._reorder_linear_weight(matrix.contiguous(), _MANY_ROWS)
    return packed


def product(x: Tensor, packed: Tensor, bias: Tensor | None = None, then: Activation = "none") -> Tensor:
    """`x` through a packed matrix. The activation is applied in float32, before the result is rounded."""
    result: Tensor = _onednn._linear_pointwise(x, packed, bias, then, [], "none" if then == "gelu" else "")
    return result


class Linear:
    """A linear layer, or a 1×1 convolution, over the last axis."""

    def __init__(self, source: Weights, weight: Tensor, bias: Tensor | None) -> None:
        weight = weight.flatten(1).to(source.dtype)
        packs = uses_onednn(source.placement.device, source.dtype)
        self.weight = pack(weight) if packs else source.placement.keep(weight)
        self.bias = None if bias is None else source.small(bias)

    @classmethod
    def read(cls, source: Weights) -> "Linear":
        return cls(source, source.read("weight"), source.bias())

    def __call__(self, x: Tensor, gelu: bool = False) -> Tensor:
        x = x.to(self.weight.dtype)
        if self.weight.is_mkldnn:
            return product(x, self.weight, self.bias, "gelu" if gelu else "none")
        x = F.linear(x, self.weight.to(x.device), self.bias)
        return F.gelu(x) if gelu else x


class Kernel:
    """A convolution that adds no padding of its own.

    Its weights are not packed: oneDNN's layout for them depends on the picture's size, and converting from
    the wrong one can take ten times as long as the convolution.
    """

    def __init__(self, source: Weights, weight: Tensor, stride: int = 1) -> None:
        self.weight = source.placement.keep(weight.to(source.dtype, memory_format=torch.channels_last))
        self.stride = stride

    def __call__(self, x: Tensor, bias: Tensor) -> Tensor:
        x = x.to(self.weight.dtype).permute(0, 3, 1, 2)
        return F.conv2d(x, self.weight.to(x.device), bias, self.stride).permute(0, 2, 3, 1)
