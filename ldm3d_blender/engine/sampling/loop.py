"""The sampling loop. Latents are float32, (batch, 4, height / 8, width / 8), and stay on the noise's device.

Whatever runs in a step must not copy to or from the CPU: each copy waits until the GPU is idle.
"""

import math
import time
from collections.abc import Callable
from itertools import pairwise

from torch import Tensor

from .schedule import Schedule, Step

# A look for NaN waits for the device, so quick steps share one.
SECONDS_BETWEEN_CHECKS = 1.0

# Predicts the noise in some latents. Guidance, tiling and masks each wrap one.
Denoiser = Callable[[Tensor, Step], Tensor]
# Told of each step, and of the clean latents that it predicts.
StepCallback = Callable[[Step, Tensor], None]
# Given the clean latents that a step predicted, returns those to go on from, or None to leave them.
Projection = Callable[[Tensor, Step], Tensor | None]
# Moves noisy latents within their noise level, before a step.
Corrector = Callable[[Tensor, Step], Tensor]


class NotFinite(ArithmeticError):
    """A network gave NaN or infinity, as half precision does on some devices."""


def fetched(x: Tensor) -> Tensor:
    """`x` on the CPU, once the device has computed it. Raises NotFinite."""
    x = x.cpu()
    if not x.sum().isfinite():
        raise NotFinite
    return x


def sample(
    denoiser: Denoiser,
    noise: Tensor,
    schedule: Schedule,
    start: Tensor | None = None,
    on_step: StepCallback | None = None,
    project: Projection | None = None,
    correct: Corrector | None = None,
) -> Tensor:
    """Clean latents, from pure `noise` or from the clean latents `start` with `noise` added.

    Each step is DDIM's. DPM-Solver++ 2M (Lu et al., 2022) adds a term for how the prediction is changing.
    """
    levels, checked_at = schedule.levels(), time.monotonic()
    latents = noise if start is None else levels[0].noisy(start, noise)
    before: tuple[Step, Tensor] | None = None
    for step, following in pairwise(levels):
        if correct:
            latents = correct(latents, step)
        predicted = denoiser(latents, step)
        clean = step.clean(latents, predicted)
        if project and (projected := project(clean, step)) is not None:
            clean = projected
        if on_step:
            on_step(step, clean)
        latents = following.noisy(clean, predicted)
        if before and following.sigma and not schedule.reference:
            stride, last_stride = following.log_snr - step.log_snr, step.log_snr - before[0].log_snr
            latents += (clean - before[1]) * (
                -following.alpha * math.expm1(-stride) * stride / last_stride / 2
            )
        before = step, clean
        if following is levels[-1] or time.monotonic() > checked_at + SECONDS_BETWEEN_CHECKS:
            fetched(latents.sum())
            checked_at = time.monotonic()
    return latents
