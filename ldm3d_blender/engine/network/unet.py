"""The UNet."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .layers import Pass


def predict(unet: Any, x: Tensor, timestep: int, text: Tensor, label: int | None, run: Pass) -> Tensor:
    time = unet.time_embedding(unet.time_proj(torch.tensor([timestep], device=x.device)).to(x.dtype))
    if label is not None:
        time = time + unet.class_embedding.weight[label]
    text = text.repeat_interleave(len(x), dim=0)
    x = run.conv(unet.conv_in, x.repeat(len(text) // len(x), 1, 1, 1))
    skips = [x]

    def layer(block: Any, i: int, x: Tensor) -> Tensor:
        x = run.resnet(block.resnets[i], x, time)
        return block.attentions[i](x, text).sample if i < len(getattr(block, "attentions", ())) else x

    for block in unet.down_blocks:
        for i in range(len(block.resnets)):
            skips.append(x := layer(block, i, x))
        if block.downsamplers:
            skips.append(x := run.conv(block.downsamplers[0].conv, x))
    x = layer(unet.mid_block, 1, layer(unet.mid_block, 0, x))
    for block in unet.up_blocks:
        for i in range(len(block.resnets)):
            x = layer(block, i, torch.cat([x, skips.pop()], 1))
        if block.upsamplers:
            x = run.conv(block.upsamplers[0].conv, F.interpolate(x, size=skips[-1].shape[2:]))
    return run.conv(unet.conv_out, F.silu(unet.conv_norm_out(x)))
