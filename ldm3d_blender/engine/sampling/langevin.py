"""A corrector that reconciles a repainted region with its surroundings, after LanPaint (arXiv 2502.03491).

Holding the surroundings is not enough. At high noise the model can hardly make them out, so it draws things
that it takes to go on there, and the region's edge cuts those off. Langevin steps at one noise level let the
region change its mind, while the held latents are pushed until the model sees in them what is there.
"""

import torch
from torch import Tensor

from .loop import Corrector, Denoiser
from .schedule import Schedule, Step

# Of 1000. After this the layout is settled.
_LAST_TIMESTEP = 400
# The paper's lambda, and a step's length in units of the time that the noise takes to be renewed.
_PUSH, _STRIDE = 4.0, 0.3


def reconciling(
    denoiser: Denoiser,
    known: Tensor,
    change_map: Tensor,
    schedule: Schedule,
    rounds: int,
    generator: torch.Generator,
) -> Corrector:
    """`rounds` more calls of the unmasked `denoiser` at each early step. `known` is what a mask holds."""
    count = sum(step.timestep > _LAST_TIMESTEP for step in schedule.levels())
    # Drawn at once, so that no step waits for a copy to the device.
    draws = torch.randn((count, rounds, *known.shape), generator=generator).to(known.device)

    def correct(latents: Tensor, step: Step) -> Tensor:
        push = _PUSH * ~is_free(change_map, step)
        decay = torch.exp(-_STRIDE * (1 + push))
        spread = step.sigma * ((1 - decay**2) / (1 + push)).sqrt()
        for draw in draws[step.index] if step.index < count else ():
            noise = denoiser(latents, step)
            held = step.noisy(known, noise * push / (1 + push))
            centre = torch.where(push > 0, held, latents - step.sigma * noise)
            latents = centre + decay * (latents - centre) + spread * draw
        return latents

    return correct


def is_free(change_map: Tensor, step: Step) -> Tensor:
    """A latent may change once only its share of the steps, from 0 to 1, is left."""
    return change_map > 1 - (step.index + 1) / step.count
