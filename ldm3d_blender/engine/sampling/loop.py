"""The sampling loop. Latents are float32 tensors on the CPU, (batch, 4, height / 8, width / 8)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from diffusers.schedulers.scheduling_ddim import DDIMScheduler
from diffusers.schedulers.scheduling_dpmsolver_multistep import DPMSolverMultistepScheduler
from torch import Tensor

from ...settings import SamplingSettings

QUALITY_STEPS = {"draft": 10, "standard": 20, "best": 40}
REFERENCE_STEPS = 50


@dataclass(frozen=True)
class Step:
    """Step `index` of `count`, at which latents = alpha * clean + sigma * noise."""

    index: int
    count: int
    timestep: int
    alpha: float
    sigma: float

    def noisy(self, clean: Tensor, noise: Tensor) -> Tensor:
        return self.alpha * clean + self.sigma * noise

    def clean(self, latents: Tensor, noise: Tensor) -> Tensor:
        return (latents - self.sigma * noise) / self.alpha

    def noise(self, latents: Tensor, clean: Tensor) -> Tensor:
        return (latents - self.alpha * clean) / self.sigma


# Predicts the noise in some latents. Guidance, tiling and masks each wrap one.
Denoiser = Callable[[Tensor, Step], Tensor]
# Told of each finished step, and of the clean latents that it predicted.
StepCallback = Callable[[Step, Tensor], None]
# Given the clean latents that a step predicted, returns those to go on from, or None to leave them.
Projection = Callable[[Tensor, Step], Tensor | None]


@dataclass(frozen=True)
class Schedule:
    """`steps` from pure noise, of which only the last `strength` are run.

    `scheduler_config` is the checkpoint's scheduler file. `reference` takes DDIM in place of DPM-Solver++.
    """

    scheduler_config: Mapping[str, Any]
    steps: int
    reference: bool = False
    strength: float = 1.0

    @property
    def count(self) -> int:
        """How many steps are run."""
        return max(1, int(self.steps * self.strength))

    def solver(self) -> Any:
        # The class that the file names is ignored: LDM3D-SR's says PNDM, which its pipeline never used.
        kind: Any = DDIMScheduler if self.reference else DPMSolverMultistepScheduler
        # A file written for PNDM need not mention clipping, which DDIM would then turn on.
        choices = {"clip_sample": False} if self.reference else {"timestep_spacing": "linspace"}
        solver = kind.from_config(dict(self.scheduler_config), **choices)
        solver.set_timesteps(self.steps)
        return solver


def step_count(settings: SamplingSettings) -> int:
    """The number of steps that these settings ask for."""
    return settings.steps or (REFERENCE_STEPS if settings.reference else QUALITY_STEPS[settings.quality])


def sample(
    denoiser: Denoiser,
    noise: Tensor,
    schedule: Schedule,
    start: Tensor | None = None,
    on_step: StepCallback | None = None,
    project: Projection | None = None,
) -> Tensor:
    """Clean latents, from pure `noise` or from the clean latents `start` with `noise` added."""
    solver = schedule.solver()
    latents = noise
    for index, timestep in enumerate(solver.timesteps[-schedule.count :]):
        power = float(solver.alphas_cumprod[timestep])
        step = Step(index, schedule.count, int(timestep), power**0.5, (1 - power) ** 0.5)
        if index == 0 and start is not None:
            latents = step.noisy(start, noise)
        predicted = denoiser(latents, step)
        if project and (clean := project(step.clean(latents, predicted), step)) is not None:
            # Changing the prediction alone would move the latents by only one step's share of it.
            latents = step.noisy(clean, predicted)
        if on_step:
            on_step(step, step.clean(latents, predicted))
        latents = solver.step(predicted, timestep, latents).prev_sample
    return latents
