"""Whether a device computes rightly: a small random UNet and autoencoder, against float32 on the CPU."""

import functools
import math
from collections.abc import Iterator

import torch
from torch import Tensor

from ...progress import SILENT
from ..network.layers import Pass
from ..network.transformer import Prompts
from ..network.unet import UNet
from ..network.vae import Autoencoder
from ..network.weights import Placement, Weights
from .memory import out_of_memory_advice

# Relative error. bfloat16 rounds to about 0.01, and a wrong kernel is off by the order of 1.
TOLERANCE = 0.05
# How torch reports a missing kernel, library or precision.
DEVICE_ERRORS = RuntimeError, AssertionError, OSError, TypeError, torch.cuda.DeferredCudaCallError

# Two heads of 40 and of 80 channels, as in the real UNet, so that the same attention kernels are chosen.
_NARROW, _WIDE, _TEXT, _TIME = 80, 160, 32, 64
_CONFIG = {"norm_num_groups": 8, "norm_eps": 1e-5, "attention_head_dim": 2, "scaling_factor": 1.0}

Shapes = Iterator[tuple[str, tuple[int, ...]]]


def fault(placement: Placement) -> str:
    """What is wrong with this device and precision, or "". Lack of memory passes, so it is a UserError."""
    expected = _reference()
    try:
        with out_of_memory_advice(placement.device.type):
            found = outputs(placement)
    except DEVICE_ERRORS as error:
        return first_line(error)
    for name, result in found.items():
        if not result.isfinite().all():
            return f"the {name} gave NaN"
        if (error_size := float((result - expected[name]).norm() / expected[name].norm())) > TOLERANCE:
            return f"the {name} was {error_size:.0%} off"
    return ""


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__


def outputs(placement: Placement) -> dict[str, Tensor]:
    """A guided step, a decode and an encode of fixed noise, as float32 on the CPU."""
    generator, run = torch.Generator().manual_seed(0), Pass("x", SILENT)

    def noise(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator)

    def weights(shapes: Shapes) -> Weights:
        tensors: dict[str, Tensor] = {}
        for name, shape in shapes:
            is_norm = len(shape) == 1
            scaled = 1 + noise(*shape) / 10 if is_norm else noise(*shape) / math.sqrt(math.prod(shape[1:]))
            tensors |= {f"{name}.weight": scaled, f"{name}.bias": noise(shape[0]) / 10}
        return Weights(frozenset(tensors), tensors.__getitem__, placement, placement.dtype)

    unet, vae = UNet(weights(_unet()), _CONFIG), Autoencoder(weights(_autoencoder()), _CONFIG)
    latents, text = noise(1, 16, 32, 4).to(placement.device), noise(2, 77, _TEXT).to(placement.device)
    return {
        "UNet": unet(latents, latents.new_full((1,), 500), None, Prompts(text), run).cpu(),
        "decoder": vae.decode(latents, run).cpu(),
        "encoder": vae.encode(latents, run).cpu(),
    }


@functools.cache
def _reference() -> dict[str, Tensor]:
    return outputs(Placement(torch.device("cpu"), torch.float32))


def _resnet(name: str, inputs: int, channels: int, timed: bool = False) -> Shapes:
    yield from [(f"{name}.norm1", (inputs,)), (f"{name}.conv1", (channels, inputs, 3, 3))]
    yield from [(f"{name}.norm2", (channels,)), (f"{name}.conv2", (channels, channels, 3, 3))]
    if timed:
        yield f"{name}.time_emb_proj", (channels, _TIME)
    if inputs != channels:
        yield f"{name}.conv_shortcut", (channels, inputs, 1, 1)


def _attention(name: str, channels: int, attended: int) -> Shapes:
    for part, inputs in {"to_q": channels, "to_k": attended, "to_v": attended, "to_out.0": channels}.items():
        yield f"{name}.{part}", (channels, inputs)


def _transformer(name: str, channels: int) -> Shapes:
    block = f"{name}.transformer_blocks.0"
    yield from ((norm, (channels,)) for norm in (f"{name}.norm", *(f"{block}.norm{n}" for n in (1, 2, 3))))
    yield from ((f"{name}.{part}", (channels, channels)) for part in ("proj_in", "proj_out"))
    yield from _attention(f"{block}.attn1", channels, channels)
    yield from _attention(f"{block}.attn2", channels, _TEXT)
    yield f"{block}.ff.net.0.proj", (8 * channels, channels)
    yield f"{block}.ff.net.2", (channels, 4 * channels)


def _ends(prefix: str, outputs: int) -> Shapes:
    yield f"{prefix}conv_in", (_NARROW, 4, 3, 3)
    yield f"{prefix}conv_norm_out", (_NARROW,)
    yield f"{prefix}conv_out", (outputs, _NARROW, 3, 3)


def _unet() -> Shapes:
    yield from _ends("", 4)
    yield from [("time_embedding.linear_1", (_TIME, _NARROW)), ("time_embedding.linear_2", (_TIME, _TIME))]
    for block, widths in {
        "down_blocks.0": [(_NARROW, _NARROW)],
        "down_blocks.1": [(_NARROW, _WIDE)],
        "up_blocks.0": [(2 * _WIDE, _NARROW), (2 * _NARROW, _NARROW)],
        "up_blocks.1": [(2 * _NARROW, _NARROW)] * 2,
    }.items():
        for index, (inputs, channels) in enumerate(widths):
            yield from _resnet(f"{block}.resnets.{index}", inputs, channels, timed=True)
    yield from _transformer("down_blocks.0.attentions.0", _NARROW)
    yield from _transformer("down_blocks.1.attentions.0", _WIDE)
    yield "down_blocks.0.downsamplers.0.conv", (_NARROW, _NARROW, 3, 3)
    yield "up_blocks.0.upsamplers.0.conv", (_NARROW, _NARROW, 3, 3)


def _autoencoder() -> Shapes:
    yield from [("quant_conv", (8, 8, 1, 1)), ("post_quant_conv", (4, 4, 1, 1))]
    for coder, way, channels in ("encoder", "down", 8), ("decoder", "up", 4):
        yield from _ends(f"{coder}.", channels)
        for resnet in "mid_block.resnets.0", "mid_block.resnets.1", f"{way}_blocks.1.resnets.0":
            yield from _resnet(f"{coder}.{resnet}", _NARROW, _NARROW)
        yield f"{coder}.mid_block.attentions.0.group_norm", (_NARROW,)
        yield from _attention(f"{coder}.mid_block.attentions.0", _NARROW, _NARROW)
        yield f"{coder}.{way}_blocks.0.{way}samplers.0.conv", (_NARROW, _NARROW, 3, 3)
