"""From a prompt to an RGB-D panorama."""

import re

import torch
from torch import Tensor

from ...catalog import PANO
from ...imaging.arrays import Bytes, Floats, Wrap
from ...imaging.color import quantise
from ...panorama.rgbd import Facts, Origin, Rgbd
from ...progress import Reporter
from ...settings import GenerateSettings
from ..models.cache import ModelCache
from ..models.memory import give_back
from ..models.model import Model
from ..sampling import preview
from ..sampling.loop import sample
from ..sampling.schedule import Step, resolved

LATENT_SHAPE = (1, 4, 64, 128)
# Most of the captions that the model was trained on begin so.
PROMPT_PREFIX = "360 view of"
_HAS_PREFIX = re.compile(r"\b360\W*(degrees?\W+)?view\b", re.IGNORECASE)


def generate(settings: GenerateSettings, models: ModelCache, reporter: Reporter) -> Rgbd:
    """A 1024×512 equirectangular panorama, with depth as the decoder gave it."""
    settings = resolved(settings)
    return models.run(PANO, settings, reporter, lambda model: _generate(model, settings, reporter))


def warm_up(model: Model, reporter: Reporter) -> None:
    """Capture the usual step's graph, which with the loading of its kernels takes a second or two."""
    if model.graphed:
        usual = GenerateSettings(prompt=PROMPT_PREFIX, steps=1)
        denoiser = model.denoiser(
            usual.prompt, "", usual.guidance, wrap=panorama_wrap(usual), reporter=reporter
        )
        sample(denoiser, _noise(model, 0), model.schedule(usual))


def panorama_prompt(settings: GenerateSettings) -> str:
    """The prompt that the model is given."""
    if settings.reference or _HAS_PREFIX.search(settings.prompt):
        return settings.prompt
    return f"{PROMPT_PREFIX} {settings.prompt.strip()}"


def panorama_wrap(settings: GenerateSettings) -> Wrap:
    return "x" if settings.seamless and not settings.reference else "none"


def color_and_depth(picture: Tensor) -> tuple[Bytes, Floats]:
    """A decoded (1, 4, height, width) picture as 8-bit (height, width, 3) and float (height, width)."""
    return quantise(picture[0, :3].permute(1, 2, 0).contiguous().numpy()), picture[0, 3].numpy().copy()


def _noise(model: Model, seed: int) -> Tensor:
    """Drawn on the CPU, so that a seed means the same on every device."""
    return torch.randn(LATENT_SHAPE, generator=torch.Generator().manual_seed(seed)).to(model.device.kind)


def _generate(model: Model, settings: GenerateSettings, reporter: Reporter) -> Rgbd:
    wrap = panorama_wrap(settings)
    reporter.progress("Generating", 0, settings.steps)
    denoiser = model.denoiser(
        panorama_prompt(settings),
        settings.negative_prompt,
        settings.guidance,
        wrap=wrap,
        draft=settings.is_draft,
        reporter=reporter,
    )

    def on_step(step: Step, clean: Tensor) -> None:
        reporter.progress("Generating", step.index + 1, step.count)
        preview.show(model, clean, reporter)

    latents = sample(denoiser, _noise(model, settings.seed), model.schedule(settings), on_step=on_step)
    reporter.progress("Decoding")
    # Decoding is the peak, and cannot reuse what the UNet has freed.
    give_back(model.device.kind)
    color, depth = color_and_depth(model.decode(latents, wrap=wrap, reporter=reporter))
    title = " ".join(settings.prompt.split())
    origin = Origin("generate", title, settings.prompt, settings.values(), model.name, model.revision)
    return Rgbd(color, depth, origin=origin, facts=Facts(settings.prompt))
