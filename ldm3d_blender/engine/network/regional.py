"""Regional prompts: in cross-attention, each region of a picture reads a prompt of its own."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...progress import Reporter
from .attention import Attention
from .transformer import Prompts


class RegionalPrompts(Prompts):
    """In each of the `masks`, (regions, height, width), one of `regional` replaces the last of `text`."""

    def __init__(self, text: Tensor, regional: Tensor, masks: Tensor) -> None:
        super().__init__(text)
        self.regional, self.masks = regional, masks
        self._regions = [Prompts(each) for each in torch.split(regional, 1)]

    @property
    def tensors(self) -> list[Tensor]:
        return [self.text, self.regional, self.masks]

    def read(self, layer: Attention, tokens: Tensor, size: tuple[int, int], reporter: Reporter) -> Tensor:
        result = super().read(layer, tokens, size, reporter)
        last = slice(-len(tokens) // len(self.text), None)
        shares, whole = F.adaptive_avg_pool2d(self.masks, size).to(result.dtype), result[last].clone()
        for region, share in zip(self._regions, shares, strict=True):
            result[last] += share.view(-1, 1) * (region.read(layer, tokens[last], size, reporter) - whole)
        return result
