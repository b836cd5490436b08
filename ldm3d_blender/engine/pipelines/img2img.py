"""Img2img (Remix): a new panorama from a new prompt, starting from an old one's colour and depth."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ...catalog import PANO
from ...errors import UserError
from ...imaging.arrays import PANORAMA, Floats
from ...imaging.resample import BICUBIC, resize
from ...panorama.rgbd import Origin, Rgbd
from ...progress import Reporter
from ...settings import RemixSettings, RepaintSettings
from ..models.cache import ModelCache
from ..models.model import Model
from ..sampling import preview
from ..sampling.loop import Denoiser, Step, sample, step_count
from ..sampling.tiling import LATENT
from .normalised_depth import Depth
from .text_to_panorama import LATENT_SHAPE, color_and_depth, panorama_prompt, panorama_wrap
from .upscale.pictures import brought_to

SHAPE = LATENT_SHAPE[2] * LATENT, LATENT_SHAPE[3] * LATENT


def remix(source: Rgbd, settings: RemixSettings, models: ModelCache, reporter: Reporter) -> Rgbd:
    """With LDM3D's own kind of depth, at the source's size or else 1024×512 if that is larger."""
    require_panorama(source, "remixed")
    settings = replace(settings.with_seed(), steps=step_count(settings))
    picture = model_picture(source, Depth.read(source.depth, source.meaning, PANORAMA, like_pano=True))

    def job(model: Model) -> Rgbd:
        color, depth = color_and_depth(img2img(model, picture, settings, reporter))
        title = " ".join(settings.prompt.split())
        origin = Origin("remix", title, settings.prompt, settings.values(), model.name, model.revision)
        return Rgbd(color, depth, origin=origin)

    made, shape = models.run(PANO, settings, reporter, job), source.color.shape[:2]
    if settings.reference or shape[1] <= SHAPE[1]:
        return made
    return brought_to(made, shape, models.machine, reporter)


def require_panorama(source: Rgbd, treated: str) -> None:
    if source.projection != "equirectangular":
        raise UserError(f"A flat picture cannot be {treated}.", "Choose a 360° panorama.")


def model_picture(source: Rgbd, depth: Depth) -> Floats:
    """(4, 512, 1024): the source as LDM3D-pano might have drawn it."""
    color = [
        resize(np.divide(source.color[..., n], 255, dtype=np.float32), SHAPE, PANORAMA) for n in range(3)
    ]
    picture: Floats = np.stack([*color, resize(depth.normalised(), SHAPE, PANORAMA, BICUBIC)])
    return picture.clip(0, 1)


def img2img(
    model: Model,
    picture: Floats,
    settings: RemixSettings | RepaintSettings,
    reporter: Reporter,
    change_map: Tensor | None = None,
) -> Tensor:
    """The decoded result, (1, 4, 512, 1024). `change_map` is as for `img2img_latents`."""
    wrap = panorama_wrap(settings)
    reporter.progress("Encoding")
    start = model.encode(torch.from_numpy(picture)[None], wrap=wrap, reporter=reporter)
    latents = img2img_latents(model, start, settings, reporter, change_map)
    reporter.progress("Decoding")
    return model.decode(latents, wrap=wrap, reporter=reporter)


def img2img_latents(
    model: Model,
    start: Tensor,
    settings: RemixSettings | RepaintSettings,
    reporter: Reporter,
    change_map: Tensor | None = None,
) -> Tensor:
    """SDEdit. `change_map`, from 0 to 1, is the share of the steps in which each latent may change."""
    schedule = model.schedule(settings, settings.strength)
    stage = "Remixing" if change_map is None else "Repainting"
    reporter.progress(stage, 0, schedule.count)
    prompt, wrap = panorama_prompt(settings), panorama_wrap(settings)
    denoiser = model.denoiser(
        prompt,
        settings.negative_prompt,
        settings.guidance,
        wrap=wrap,
        draft=settings.is_draft,
        reporter=reporter,
    )
    if change_map is not None:
        denoiser = differential_mask(denoiser, start, change_map)

    def on_step(step: Step, clean: Tensor) -> None:
        preview.show(model, clean, reporter)
        reporter.progress(stage, step.index + 1, step.count)

    noise = torch.randn(start.shape, generator=torch.Generator().manual_seed(settings.seed))
    latents = sample(denoiser, noise, schedule, start, on_step)
    return latents if change_map is None else torch.where(change_map > 0, latents, start)


def differential_mask(denoiser: Denoiser, start: Tensor, change_map: Tensor) -> Denoiser:
    """Differential diffusion: holds each latent to `start` until only its share of the steps is left.

    A feathered rim is thus let go last, when the model can only adjust fine things, and knits old to new.
    """

    def denoise(latents: Tensor, step: Step) -> Tensor:
        is_free = change_map > 1 - (step.index + 1) / step.count
        return torch.where(is_free, denoiser(latents, step), step.noise(latents, start))

    return denoise
