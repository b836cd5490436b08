"""A colour picture and its depth on their way through LDM3D-SR."""

from collections.abc import Iterator

import numpy as np
import torch
from PIL import Image

from ....imaging.arrays import Floats, Size
from ....imaging.color import quantise
from ....imaging.resample import LANCZOS, resize
from ....progress import Reporter
from ....settings import UpscaleSettings
from ...models.model import Model
from ...sampling.guidance import conditioned
from ...sampling.loop import sample
from ...sampling.tiling import LATENT
from .detail import detailed_depth, enlarged, finished_color, shown, with_detail
from .diffusion import LABEL, fine_detail
from .fast import FastUpscaler
from .pair import Pair


def upscaled(
    pair: Pair,
    shape: Size,
    model: Model,
    fast: FastUpscaler | None,
    settings: UpscaleSettings,
    reporter: Reporter,
) -> Iterator[Floats]:
    """Each channel at `shape`, and last the depth. One at a time, because at 8K each is large.

    A draft starts from what `fast` draws.
    """
    if settings.reference:
        planes = _published(pair, shape, model, settings, reporter)
    else:
        planes = _guarded(pair, shape, model, fast, settings, reporter)
    for _ in range(3):
        yield next(planes)
    yield from pair.alpha(shape)
    yield next(planes)


def _guarded(
    pair: Pair,
    shape: Size,
    model: Model,
    fast: FastUpscaler | None,
    settings: UpscaleSettings,
    reporter: Reporter,
) -> Iterator[Floats]:
    planes = [*pair.channels[:3], pair.depth.normalised()]
    start = fast.color(pair, shape, reporter) if fast else None
    details = fine_detail(model, planes, start, shape, pair, settings, reporter).numpy()
    for channel, detail in zip(pair.channels, details[:3], strict=False):
        reporter.check_cancelled()
        base, detail = enlarged(shown(channel), shape, pair.wrap), resize(detail, shape, pair.wrap)
        reporter.check_cancelled()
        yield finished_color(channel, with_detail(base, detail), 0, pair.wrap, reporter)
    reporter.check_cancelled()
    if pair.depth.values.size > shape[0] * shape[1]:
        # Already finer than anything that the model drew.
        yield pair.depth.values * pair.depth.known
    else:
        detail = resize(details[3], shape, pair.wrap)
        reporter.check_cancelled()
        yield detailed_depth(pair.depth, detail, pair.wrap, not pair.is_panorama, reporter)


def _published(
    pair: Pair, shape: Size, model: Model, settings: UpscaleSettings, reporter: Reporter
) -> Iterator[Floats]:
    """Intel's pipeline: the whole picture at once, its depth as given, and no clean-up."""
    height, width = (max(side // LATENT, 1) * LATENT for side in shape)
    levels = quantise(np.dstack(pair.channels[:3]))
    color = np.asarray(Image.fromarray(levels).resize((width, height), LANCZOS)) / np.float32(255)
    depth = resize(pair.depth.values * pair.depth.known, (height, width), "none").clip(0, 1)
    picture = torch.from_numpy(np.dstack([color, depth])).permute(2, 0, 1)[None]

    reporter.progress("Upscaling", 0, settings.steps)
    generator = torch.Generator().manual_seed(settings.seed)
    condition = model.encode(picture, generator=generator, reporter=reporter)
    denoiser = model.denoiser(settings.prompt, "", settings.guidance, label=LABEL, reporter=reporter)
    latents = sample(
        conditioned(denoiser, condition),
        torch.randn(condition.shape, generator=generator).to(condition.device),
        model.schedule(settings),
        on_step=lambda step, _: reporter.progress("Upscaling", step.index + 1, step.count),
    )
    reporter.progress("Decoding")
    for plane in model.decode(latents, reporter=reporter)[0].numpy():
        yield resize(plane, shape, "none").clip(0, 1)
