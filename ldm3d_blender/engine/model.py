"""A loaded LDM3D checkpoint. Every tensor that goes in or comes out is float32, on the CPU.

A picture is (batch, 4, height, width) in [0, 1]: sRGB, then depth with near bright. Its sides are multiples
of 8, and of 64 along an axis that wraps.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..progress import SILENT, Reporter
from ..settings import SamplingSettings
from .network import unet, vae
from .network.layers import Pass
from .sampling import Denoiser, Schedule, Step, guided, step_count
from .wrap import Wrap


class NotFinite(ArithmeticError):
    """A network gave NaN or infinity, as half precision does on some devices."""


def _finite(result: Tensor) -> Tensor:
    result = result.to("cpu", torch.float32).contiguous()
    if not result.isfinite().all():
        raise NotFinite
    return result


@dataclass(eq=False)
class Model:
    """`name` and `revision` are what a result's Origin records."""

    name: str
    revision: str
    training: dict[str, Any]
    tokenizer: Any
    text_encoder: Any
    unet: Any
    vae: Any

    def schedule(self, settings: SamplingSettings, strength: float = 1.0) -> Schedule:
        return Schedule(self.training, step_count(settings), settings.reference, strength)

    @torch.no_grad()
    def denoiser(
        self,
        prompt: str,
        negative_prompt: str = "",
        guidance: float = 1.0,
        *,
        wrap: Wrap = "none",
        label: int | None = None,
        reporter: Reporter = SILENT,
    ) -> Denoiser:
        """A guided denoiser for latents of any size and batch. `label` is LDM3D-SR's class label."""
        prompts = [negative_prompt, prompt] if guidance > 1 else [prompt]
        tokens = self.tokenizer(prompts, padding="max_length", truncation=True, return_tensors="pt")
        text = self.text_encoder(tokens.input_ids)[0].to(self.unet.dtype)

        @torch.no_grad()
        def denoise(latents: Tensor, step: Step) -> Tensor:
            run = Pass(wrap, reporter)
            return _finite(unet.predict(self.unet, latents.to(text), step.timestep, text, label, run))

        return guided(denoise, guidance) if guidance > 1 else denoise

    @torch.no_grad()
    def encode(
        self,
        picture: Tensor,
        *,
        wrap: Wrap = "none",
        generator: torch.Generator | None = None,
        reporter: Reporter = SILENT,
    ) -> Tensor:
        """Scaled latents: drawn from the posterior with `generator`, or without one its mean."""
        moments = vae.encode(self.vae, (picture * 2 - 1).to(self.vae.dtype), Pass(wrap, reporter))
        latents, log_variance = _finite(moments).chunk(2, dim=1)
        if generator is not None:
            spread = (log_variance.clamp(-30, 20) / 2).exp()
            latents = latents + spread * torch.randn(latents.shape, generator=generator)
        return latents * float(self.vae.config.scaling_factor)

    @torch.no_grad()
    def decode(self, latents: Tensor, *, wrap: Wrap = "none", reporter: Reporter = SILENT) -> Tensor:
        """The picture that scaled latents stand for."""
        latents = (latents / self.vae.config.scaling_factor).to(self.vae.dtype)
        return (_finite(vae.decode(self.vae, latents, Pass(wrap, reporter))) / 2 + 0.5).clamp(0, 1)
