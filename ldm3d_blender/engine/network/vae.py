"""The autoencoder."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from .layers import Pass


def _middle(block: Any, x: Tensor, run: Pass) -> Tensor:
    return run.resnet(block.resnets[1], block.attentions[0](run.resnet(block.resnets[0], x)))


def encode(vae: Any, x: Tensor, run: Pass) -> Any:
    x = run.conv(vae.encoder.conv_in, x)
    for block in vae.encoder.down_blocks:
        for resnet in block.resnets:
            x = run.resnet(resnet, x)
        if block.downsamplers:
            x = run.conv(block.downsamplers[0].conv, x)
    x = _middle(vae.encoder.mid_block, x, run)
    return vae.quant_conv(run.conv(vae.encoder.conv_out, F.silu(vae.encoder.conv_norm_out(x))))


def decode(vae: Any, x: Tensor, run: Pass) -> Tensor:
    x = _middle(vae.decoder.mid_block, run.conv(vae.decoder.conv_in, vae.post_quant_conv(x)), run)
    for block in vae.decoder.up_blocks:
        for resnet in block.resnets:
            x = run.resnet(resnet, x)
        if block.upsamplers:
            x = run.conv(block.upsamplers[0].conv, F.interpolate(x, scale_factor=2))
    return run.conv(vae.decoder.conv_out, F.silu(vae.decoder.conv_norm_out(x)))
