"""Wrappers that steer a denoiser: by the prompt, and by a picture."""

import torch
from torch import Tensor

from .loop import Denoiser
from .schedule import Step

# Of 1000. By then the layout is settled, and guidance only sharpens it.
_DRAFT_GUIDANCE_ENDS = 400


def guided(both: Denoiser, guidance: float) -> Denoiser:
    """Classifier-free guidance. `both` stacks its predictions: the negative prompt's, then the prompt's."""

    def denoise(latents: Tensor, step: Step) -> Tensor:
        uncond, cond = both(latents, step).chunk(2)
        return uncond + guidance * (cond - uncond)

    return denoise


def guided_early(full: Denoiser, unguided: Denoiser) -> Denoiser:
    """A guidance interval: halves the cost of the late steps. It alters the picture, so is for drafts."""
    return lambda latents, step: (full if step.timestep > _DRAFT_GUIDANCE_ENDS else unguided)(latents, step)


def conditioned(denoiser: Denoiser, condition: Tensor) -> Denoiser:
    """Appends the channels of `condition`, as LDM3D-SR takes the picture that it enlarges."""
    return lambda latents, step: denoiser(torch.cat([latents, condition], dim=1), step)
