"""The UNet, which predicts the noise in latents."""

import math
from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .kernels import Linear
from .layers import Conv, FoldedUpsample, GroupNorm, Pass, Resnet, doubled
from .transformer import Prompts, Transformer, repeated
from .weights import Weights

Layer = tuple[Resnet, Transformer | None]


class UpsampleToSkip:
    """Upsampling to the size of a skip connection, which is one short of double if that is odd."""

    def __init__(self, source: Weights) -> None:
        self.conv = Conv(source)
        self.folded = None if self.conv.kernel.by_winograd else FoldedUpsample(source)

    def __call__(self, x: Tensor, height: int, width: int, run: Pass) -> Tensor:
        if self.folded and height % 2 == width % 2 == 0:
            return self.folded(x, run)
        return self.conv(doubled(x)[:, :height, :width], run)


class UNet:
    def __init__(self, source: Weights, config: Mapping[str, Any]) -> None:
        # Under its old name, `attention_head_dim` is the number of heads.
        groups, epsilon, heads = config["norm_num_groups"], config["norm_eps"], config["attention_head_dim"]

        def layers(block: Weights) -> list[Layer]:
            transformers = iter([Transformer(each, groups, heads) for each in block.each("attentions")])
            return [
                (Resnet(each, groups, epsilon), next(transformers, None)) for each in block.each("resnets")
            ]

        # Guidance multiplies any rounding of the result, so the ends work in float32.
        exact = source.exact()
        self.dtype = source.dtype
        self.conv_in = Conv(exact / "conv_in")
        self.conv_out = Conv(exact / "conv_out", GroupNorm(exact / "conv_norm_out", groups, epsilon))
        self.time_embedding = [Linear.read(exact / f"time_embedding.linear_{index}") for index in (1, 2)]
        half = self.time_embedding[0].weight.shape[1] // 2
        self.frequencies = exact.small(torch.exp(-math.log(10_000) * torch.arange(half) / half))
        self.labels = (
            exact.small(source.read("class_embedding.weight")) if "class_embedding" in source else None
        )
        down, up = source.each("down_blocks"), source.each("up_blocks")
        self.down_blocks = [layers(block) for block in down]
        self.downsamplers = [Conv(block / "downsamplers.0.conv", stride=2) for block in down[:-1]]
        self.mid_block = layers(source / "mid_block")
        self.up_blocks = [layers(block) for block in up]
        self.upsamplers = [UpsampleToSkip(block / "upsamplers.0.conv") for block in up[:-1]]

    def __call__(self, x: Tensor, timestep: Tensor, label: int | None, prompts: Prompts, run: Pass) -> Tensor:
        """The noise in each of the latents `x` by the first prompt, then in each by the next.

        `timestep` is one float32 value on the device, so that a CUDA graph can replay the pass at any step.
        """
        batch = len(x) * len(prompts.text)
        x = self.conv_in(x, run).to(self.dtype)
        temb = self._embed(timestep, label)

        def through(layer: Layer, x: Tensor) -> Tensor:
            resnet, transformer = layer
            x = resnet(x, run, temb)
            return transformer(x, prompts, batch, run.reporter) if transformer else x

        skips = [x]
        for level, layers in enumerate(self.down_blocks):
            for layer in layers:
                skips.append(x := through(layer, x))
            if level < len(self.downsamplers):
                skips.append(x := self.downsamplers[level](x, run))
        for layer in self.mid_block:
            x = through(layer, x)
        for level, layers in enumerate(self.up_blocks):
            for layer in layers:
                x = through(layer, torch.cat([x, repeated(skips.pop(), batch)], dim=3))
            if level < len(self.upsamplers):
                x = self.upsamplers[level](x, skips[-1].shape[1], skips[-1].shape[2], run)
        return self.conv_out(x, run)

    def _embed(self, timestep: Tensor, label: int | None) -> Tensor:
        angles = timestep * self.frequencies
        temb = self.time_embedding[1](
            F.silu(self.time_embedding[0](torch.cat([angles.cos(), angles.sin()])[None]))
        )
        if self.labels is not None and label is not None:
            temb += self.labels[label]
        return F.silu(temb)
