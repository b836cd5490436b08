"""Layers."""

from dataclasses import dataclass
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from ...progress import Reporter
from ..wrap import Wrap, pad


@dataclass(frozen=True)
class Pass:
    wrap: Wrap
    reporter: Reporter

    def conv(self, conv: Any, x: Tensor) -> Tensor:
        self.reporter.check_cancelled()
        padded = pad(x, self.wrap)
        if conv.padding == (0, 0):
            padded = padded[:, :, 1:, 1:]
        return F.conv2d(padded, conv.weight, conv.bias, conv.stride)

    def resnet(self, block: Any, x: Tensor, time: Tensor | None = None) -> Tensor:
        h = self.conv(block.conv1, F.silu(block.norm1(x)))
        if time is not None:
            h = h + block.time_emb_proj(F.silu(time))[:, :, None, None]
        h = self.conv(block.conv2, F.silu(block.norm2(h)))
        return h + (block.conv_shortcut(x) if block.conv_shortcut else x)
