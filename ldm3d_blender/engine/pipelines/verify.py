"""Checking this engine, on real weights, against the figures that diffusers' own test expects."""

from dataclasses import dataclass

import numpy as np
import torch

from ...catalog import HubModel
from ...progress import Reporter
from ...settings import SamplingSettings
from ..models.cache import ModelCache
from ..models.model import Model
from ..sampling.loop import sample
from ..sampling.schedule import REFERENCE_STEPS

# The figures were published for this model, which runs through the same code as LDM3D-pano.
LDM3D_4C = HubModel("Intel/ldm3d-4c", "main", "LDM3D-4c", 4_270_000_000)
PROMPT = "a photograph of an astronaut riding a horse"
GUIDANCE = 7.5
EXPECTED = {"RGB mean": 0.4194127, "RGB std": 0.35375586, "Depth mean": 0.5638502, "Depth std": 0.34686103}
TOLERANCE = 0.001


@dataclass(frozen=True)
class Verdict:
    model: str
    measured: dict[str, float]
    expected: dict[str, float]
    agrees: bool


def verify(models: ModelCache, reporter: Reporter, model: str = "") -> Verdict:
    """`model` is a folder that holds Intel/ldm3d-4c; without one, it is downloaded."""
    settings = SamplingSettings(model=model, reference=True)
    name, measured = models.run(LDM3D_4C, settings, reporter, lambda each: _measure(each, settings, reporter))
    agrees = all(abs(measured[figure] - EXPECTED[figure]) < TOLERANCE for figure in EXPECTED)
    return Verdict(name, measured, dict(EXPECTED), agrees)


def _measure(model: Model, settings: SamplingSettings, reporter: Reporter) -> tuple[str, dict[str, float]]:
    reporter.progress("Verifying", 0, REFERENCE_STEPS)
    latents = sample(
        model.denoiser(PROMPT, "", GUIDANCE, reporter=reporter),
        torch.from_numpy(np.random.RandomState(0).standard_normal((1, 4, 64, 64)))
        .float()
        .to(model.device.kind),
        model.schedule(settings),
        on_step=lambda step, _: reporter.progress("Verifying", step.index + 1, step.count),
    )
    reporter.progress("Decoding")
    picture = model.decode(latents, reporter=reporter)[0]
    figures = picture[:3].mean(), picture[:3].std(), picture[3].mean(), picture[3].std()
    return model.name, dict(zip(EXPECTED, map(float, figures), strict=True))
