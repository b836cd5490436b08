"""The noise levels that sampling passes through. They are plain numbers, so they serve any device."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from torch import Tensor

from ...settings import SamplingSettings

S = TypeVar("S", bound=SamplingSettings)

QUALITY_STEPS = {"draft": 10, "standard": 20, "best": 40}
REFERENCE_STEPS = 50
# The power to which each kind of schedule raises evenly spaced values.
BETA_POWERS = {"linear": 1, "scaled_linear": 2}
# diffusers' defaults, which a scheduler file may leave out.
_DEFAULTS = {
    "num_train_timesteps": 1000,
    "beta_schedule": "linear",
    "beta_start": 0.0001,
    "beta_end": 0.02,
    "steps_offset": 0,
    "set_alpha_to_one": True,
}


@dataclass(frozen=True)
class Step:
    """Step `index` of `count`, at which latents = alpha * clean + sigma * noise."""

    index: int
    count: int
    timestep: int
    alpha: float
    sigma: float

    @property
    def log_snr(self) -> float:
        """DPM-Solver's lambda."""
        return math.log(self.alpha / self.sigma)

    def noisy(self, clean: Tensor, noise: Tensor) -> Tensor:
        return self.alpha * clean + self.sigma * noise

    def clean(self, latents: Tensor, noise: Tensor) -> Tensor:
        return (latents - self.sigma * noise) / self.alpha

    def noise(self, latents: Tensor, clean: Tensor) -> Tensor:
        return (latents - self.alpha * clean) / self.sigma


@dataclass(frozen=True)
class Schedule:
    """`steps` from pure noise, of which only the last `strength` are run.

    `scheduler_config` is the checkpoint's scheduler file, whose class is ignored: LDM3D-SR's says PNDM, which
    its pipeline never used. `reference` takes DDIM in place of DPM-Solver++.
    """

    scheduler_config: Mapping[str, Any]
    steps: int
    reference: bool = False
    strength: float = 1.0

    @property
    def count(self) -> int:
        """How many steps are run."""
        return max(1, int(self.steps * self.strength))

    @property
    def timesteps(self) -> list[int]:
        """Of all `steps`, noisiest first, spaced as diffusers does: "leading" for DDIM, else "linspace"."""
        trained = self._setting("num_train_timesteps")
        if self.reference:
            rising = np.arange(self.steps) * (trained // self.steps) + self._setting("steps_offset")
        else:
            rising = np.linspace(0, trained - 1, self.steps + 1).round()[1:]
        return [int(each) for each in rising[::-1]]

    def levels(self) -> list[Step]:
        """The steps that are run, and then the level at which the last one ends."""
        power = BETA_POWERS[self._setting("beta_schedule")]
        first, last = (self._setting(end) ** (1 / power) for end in ("beta_start", "beta_end"))
        signal = np.cumprod(1 - np.linspace(first, last, self._setting("num_train_timesteps")) ** power)
        shares = [(timestep, float(signal[timestep])) for timestep in self.timesteps[-self.count :]]
        shares.append(
            (0, float(signal[0]) if self.reference and not self._setting("set_alpha_to_one") else 1)
        )
        return [
            Step(index, self.count, timestep, math.sqrt(share), math.sqrt(1 - share))
            for index, (timestep, share) in enumerate(shares)
        ]

    def _setting(self, name: str) -> Any:
        return self.scheduler_config.get(name, _DEFAULTS[name])


def step_count(settings: SamplingSettings) -> int:
    """The number of steps that these settings ask for."""
    return settings.steps or (REFERENCE_STEPS if settings.reference else QUALITY_STEPS[settings.quality])


def resolved(settings: S) -> S:
    """With a definite seed and number of steps, as a result records them."""
    return replace(settings.with_seed(), steps=step_count(settings))
