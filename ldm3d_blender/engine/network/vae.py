"""The autoencoder between RGB-D pictures in [-1, 1] and unscaled latents."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor

from .attention import Attention
from .heap import trim_heap
from .kernels import Linear
from .layers import Conv, EncoderDownsample, GroupNorm, Pass, Resnet, bands, upsample
from .weights import Weights

_EPSILON = 1e-6

Stage = Callable[[Tensor, Pass], Tensor]


class SelfAttention:
    def __init__(self, source: Weights, groups: int) -> None:
        self.norm = GroupNorm(source / "group_norm", groups, _EPSILON)
        self.attention = Attention(source, heads=1)

    def __call__(self, x: Tensor, run: Pass) -> Tensor:
        tokens = self.norm(x).flatten(1, 2)
        return x + self.attention(tokens, self.attention.keys_values(tokens), run.reporter).view(x.shape)


class Coder:
    """The encoder or the decoder. Its ends work in float32: bfloat16 has too few values for depth."""

    def __init__(self, source: Weights, groups: int, stages: list[Stage]) -> None:
        exact = source.exact()
        self.dtype = source.dtype
        self.conv_in = Conv(exact / "conv_in")
        self.stages = stages
        self.conv_out = Conv(exact / "conv_out", GroupNorm(exact / "conv_norm_out", groups, _EPSILON))

    def __call__(self, x: Tensor, run: Pass) -> Tensor:
        x = self.conv_in(x, run).to(self.dtype)
        for stage in self.stages:
            # Whole pictures are too big for the heap, so what earlier bands left there is waste.
            if x.is_cpu and len(bands(x)) > 1:
                trim_heap()
            x = stage(x, run)
        return self.conv_out(x, run)


class Autoencoder:
    def __init__(self, source: Weights, config: Mapping[str, Any]) -> None:
        groups = config["norm_num_groups"]

        def mid_block(block: Weights) -> list[Stage]:
            first, second = (Resnet(block / f"resnets.{index}", groups, _EPSILON) for index in (0, 1))
            return [first, SelfAttention(block / "attentions.0", groups), second]

        def levels(blocks: list[Weights], resize: Callable[[Weights], Stage]) -> list[Stage]:
            stages: list[Stage] = []
            for block in blocks:
                stages += [Resnet(each, groups, _EPSILON) for each in block.each("resnets")]
                stages += [] if block is blocks[-1] else [resize(block)]
            return stages

        decoder, encoder = source / "decoder", source / "encoder"
        up = levels(decoder.each("up_blocks"), lambda block: upsample(block / "upsamplers.0.conv"))
        self.decoder = Coder(decoder, groups, mid_block(decoder / "mid_block") + up)
        down = levels(
            encoder.each("down_blocks"), lambda block: EncoderDownsample(block / "downsamplers.0.conv")
        )
        self.encoder = Coder(encoder, groups, down + mid_block(encoder / "mid_block"))
        self.quant_conv = Linear.read(source.exact() / "quant_conv")
        self.post_quant_conv = Linear.read(source.exact() / "post_quant_conv")
        self.scale: float = config["scaling_factor"]

    def encode(self, picture: Tensor, run: Pass) -> Tensor:
        """Four channels of mean, then four of log variance."""
        return self.quant_conv(self.encoder(picture, run))

    def decode(self, latents: Tensor, run: Pass) -> Tensor:
        return self.decoder(self.post_quant_conv(latents), run)
