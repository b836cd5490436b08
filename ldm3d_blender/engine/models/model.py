"""A loaded LDM3D checkpoint. Tensors are float32: latents on its device, and pictures on the CPU.

A picture is (batch, 4, height, width) in [0, 1]: sRGB, then depth with near bright. Its sides are multiples
of 8, and of 64 along an axis that wraps.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ...imaging.arrays import Wrap
from ...progress import SILENT, Reporter
from ...settings import SamplingSettings
from ..network.layers import Pass
from ..network.layout import plain
from ..network.regional import RegionalPrompts
from ..network.transformer import Prompts
from ..network.unet import UNet
from ..network.vae import Autoencoder
from ..sampling.guidance import guided, guided_early
from ..sampling.loop import Denoiser, fetched
from ..sampling.schedule import Schedule, Step, step_count
from ..sampling.tiling import LATENT
from .devices import Device, Pacer
from .graphs import GraphedUNet
from .memory import free_on_gpu
from .text_encoder import TextEncoder

# The autoencoder's peak on a whole picture, with a margin: ten copies of its widest layer.
_WHOLE_VALUES_PER_PIXEL = 10 * 256


@dataclass(eq=False)
class Model:
    """`name` and `revision` are what a result's Origin records."""

    name: str
    revision: str
    device: Device
    scheduler_config: dict[str, Any]
    text: TextEncoder
    unet: UNet
    vae: Autoencoder
    graphed: GraphedUNet | None = None

    def schedule(self, settings: SamplingSettings, strength: float = 1.0) -> Schedule:
        return Schedule(self.scheduler_config, step_count(settings), settings.reference, strength)

    def denoiser(
        self,
        prompt: str,
        negative_prompt: str = "",
        guidance: float = 1.0,
        *,
        wrap: Wrap = "none",
        label: int | None = None,
        draft: bool = False,
        regions: Mapping[str, Tensor] | None = None,
        reporter: Reporter = SILENT,
    ) -> Denoiser:
        """A guided denoiser for latents of any size and batch.

        `label` is LDM3D-SR's class label. `draft` drops guidance from the late steps. `regions` are
        prompts that replace `prompt` in their masks, which are (height, width) of any size.
        """

        unet, pacer = self.graphed or self.unet, Pacer(self.device.kind)

        def prompted(*texts: Tensor) -> Denoiser:
            prompts, run = Prompts(torch.cat(texts).to(self.device.kind)), Pass(wrap, reporter)
            if regions:
                own = torch.cat([self.text.encode(each, reporter) for each in regions])
                masks = torch.stack([*regions.values()])
                prompts = RegionalPrompts(prompts.text, own.to(self.device.kind), masks.to(self.device.kind))

            def denoise(latents: Tensor, step: Step) -> Tensor:
                timestep = latents.new_full((1,), step.timestep)
                predicted = _channels_last(lambda x: unet(x, timestep, label, prompts, run), latents)
                pacer.keep_pace()
                return predicted

            return denoise

        cond = self.text.encode(prompt, reporter)
        if guidance <= 1:
            return prompted(cond)
        full = guided(prompted(self.text.encode(negative_prompt, reporter), cond), guidance)
        return guided_early(full, prompted(cond)) if draft else full

    def encode(
        self,
        picture: Tensor,
        *,
        wrap: Wrap = "none",
        generator: torch.Generator | None = None,
        reporter: Reporter = SILENT,
    ) -> Tensor:
        """Scaled latents: drawn from the posterior with `generator`, or without one its mean."""
        moments = self._one_by_one(self.vae.encode, picture * 2 - 1, self._pass(picture, 1, wrap, reporter))
        latents, log_variance = moments.chunk(2, dim=1)
        if generator is not None:
            spread = (log_variance.clamp(-30, 20) / 2).exp()
            latents = latents + spread * torch.randn(latents.shape, generator=generator)
        return (latents * self.vae.scale).to(self.device.kind)

    def decode(self, latents: Tensor, *, wrap: Wrap = "none", reporter: Reporter = SILENT) -> Tensor:
        """The picture that scaled latents stand for."""
        run = self._pass(latents, LATENT, wrap, reporter)
        return self._one_by_one(self.vae.decode, latents / self.vae.scale, run).div_(2).add_(0.5).clamp_(0, 1)

    def _pass(self, x: Tensor, cell: int, wrap: Wrap, reporter: Reporter) -> Pass:
        """For the autoencoder. Each element of `x` stands for `cell` pixels each way."""
        needed = x.shape[2] * x.shape[3] * cell**2 * _WHOLE_VALUES_PER_PIXEL * self.device.dtype.itemsize
        return Pass(wrap, reporter, self.device.has_own_memory and free_on_gpu(self.device.kind) > needed)

    def _one_by_one(self, coder: Callable[[Tensor, Pass], Tensor], batch: Tensor, run: Pass) -> Tensor:
        """One picture already fills any device, and more would only take memory. Gives CPU tensors."""
        pictures = torch.split(batch.to(self.device.kind), 1)
        return torch.cat([fetched(_channels_last(lambda x: coder(x, run), one)) for one in pictures])


def _channels_last(network: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    return plain(network(plain(x.detach().permute(0, 2, 3, 1).contiguous())).permute(0, 3, 1, 2).contiguous())
