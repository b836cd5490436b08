"""A loaded LDM3D checkpoint. Every tensor that goes in or comes out is float32, on the CPU.

A picture is (batch, 4, height, width) in [0, 1]: sRGB, then depth with near bright. Its sides are multiples
of 8, and of 64 along an axis that wraps.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ...imaging.arrays import Wrap
from ...progress import SILENT, Reporter
from ...settings import SamplingSettings
from ..network.layers import Pass
from ..network.transformer import Prompts
from ..network.unet import UNet
from ..network.vae import Autoencoder
from ..sampling.guidance import guided, guided_early
from ..sampling.loop import Denoiser, Schedule, Step, step_count
from .devices import Device
from .text_encoder import TextEncoder


class NotFinite(ArithmeticError):
    """A network gave NaN or infinity, as half precision does on some devices."""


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
        reporter: Reporter = SILENT,
    ) -> Denoiser:
        """A guided denoiser for latents of any size and batch.

        `label` is LDM3D-SR's class label. `draft` drops guidance from the late steps.
        """

        def prompted(*texts: Tensor) -> Denoiser:
            prompts, run = Prompts(torch.cat(texts).to(self.device.kind)), Pass(wrap, reporter)

            def denoise(latents: Tensor, step: Step) -> Tensor:
                return self._through(lambda x: self.unet(x, step.timestep, label, prompts, run), latents)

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
        moments = self._one_by_one(self.vae.encode, picture * 2 - 1, Pass(wrap, reporter))
        latents, log_variance = moments.chunk(2, dim=1)
        if generator is not None:
            spread = (log_variance.clamp(-30, 20) / 2).exp()
            latents = latents + spread * torch.randn(latents.shape, generator=generator)
        return latents * self.vae.scale

    def decode(self, latents: Tensor, *, wrap: Wrap = "none", reporter: Reporter = SILENT) -> Tensor:
        """The picture that scaled latents stand for."""
        picture = self._one_by_one(self.vae.decode, latents / self.vae.scale, Pass(wrap, reporter))
        return (picture / 2 + 0.5).clamp(0, 1)

    def _one_by_one(self, coder: Callable[[Tensor, Pass], Tensor], batch: Tensor, run: Pass) -> Tensor:
        """One picture already fills any device, and more would only take memory."""
        return torch.cat([self._through(lambda x: coder(x, run), one) for one in torch.split(batch, 1)])

    def _through(self, network: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        result = network(x.detach().permute(0, 2, 3, 1).contiguous().to(self.device.kind))
        result = result.cpu().permute(0, 3, 1, 2).contiguous()
        if not result.isfinite().all():
            raise NotFinite
        return result
