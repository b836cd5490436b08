"""Img2img (Remix): a new panorama from a new prompt, starting from an old one's colour and depth."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ...catalog import PANO
from ...errors import UserError
from ...imaging.arrays import PANORAMA, Floats, Mask, Size
from ...imaging.resample import BICUBIC, resize
from ...panorama.rgbd import Origin, Rgbd
from ...panorama.shape.distances import Shape
from ...panorama.source import Source
from ...progress import Reporter
from ...settings import MachineSettings, RemixSettings, RepaintSettings
from ..models.cache import ModelCache
from ..models.model import Model
from ..models.warm import warm_models
from ..sampling import preview
from ..sampling.langevin import is_free, reconciling
from ..sampling.loop import Denoiser, Projection, sample
from ..sampling.schedule import Step, resolved
from ..sampling.tiling import LATENT
from .holding import Hold
from .normalised_depth import Depth, normalised_shape
from .text_to_panorama import LATENT_SHAPE, color_and_depth, panorama_prompt, panorama_wrap
from .upscale.pictures import brought_to

SHAPE = LATENT_SHAPE[2] * LATENT, LATENT_SHAPE[3] * LATENT
# For each Quality, the extra calls of the model with which an early step of a repaint is reconciled.
RECONCILING_ROUNDS = {"draft": 0, "standard": 1, "best": 2}


def run(source: Source, settings: RemixSettings, machine: MachineSettings, reporter: Reporter) -> Rgbd:
    shape = source.shape if settings.keep_shape else None
    return remix(source.rgbd, settings, warm_models(machine), reporter, shape)


def remix(
    source: Rgbd,
    settings: RemixSettings,
    models: ModelCache,
    reporter: Reporter,
    shape: Shape | None = None,
) -> Rgbd:
    """At the source's size, or else 1024×512 if that is larger, and with LDM3D's own kind of depth.

    Given the source's `shape`, the model is held to it, and told what is in its `named` regions.
    """
    require_panorama(source, "remixed")
    settings = resolved(settings)
    picture = model_picture(
        source, shape or Depth.read(source.depth, source.meaning, PANORAMA, like_pano=True)
    )
    is_measured = source.meaning.kind != "estimated"
    hold = Hold.of(shape, SHAPE, is_measured, settings, source.named) if shape else None

    def job(model: Model) -> Rgbd:
        color, depth = color_and_depth(img2img(model, picture, settings, reporter, hold=hold))
        title = " ".join(settings.prompt.split())
        origin = Origin("remix", title, settings.prompt, settings.values(), model.name, model.revision)
        return Rgbd(color, depth, origin=origin)

    made, size = models.run(PANO, settings, reporter, job), source.color.shape[:2]
    if not settings.reference and size[1] > SHAPE[1]:
        made = brought_to(made, size, models.machine, reporter)
    return made


def require_panorama(source: Rgbd, treated: str) -> None:
    if source.projection != "equirectangular":
        raise UserError(f"A flat picture cannot be {treated}.", "Choose a 360° panorama.")


def model_picture(source: Rgbd, depth: Depth | Shape) -> Floats:
    """(4, 512, 1024): the source as LDM3D-pano might have drawn it."""
    if isinstance(depth, Shape):
        normalised = normalised_shape(depth, SHAPE)
    else:
        normalised = resize(depth.normalised(), SHAPE, PANORAMA, BICUBIC)
    picture: Floats = np.stack([*color_planes(source, SHAPE), normalised])
    return picture.clip(0, 1)


def color_planes(source: Rgbd, size: Size) -> list[Floats]:
    return [resize(np.divide(source.color[..., n], 255, dtype=np.float32), size, PANORAMA) for n in range(3)]


def img2img(
    model: Model,
    picture: Floats,
    settings: RemixSettings | RepaintSettings,
    reporter: Reporter,
    change_map: Tensor | None = None,
    hold: Hold | None = None,
    is_flat: bool = False,
) -> Tensor:
    """The decoded result, (1, 4, height, width), from a `picture` that is (4, height, width).

    `hold` keeps the layout to the picture's depth. For the rest, see `img2img_latents`.
    """
    wrap, given = panorama_wrap(settings), torch.from_numpy(picture)[None]
    reporter.progress("Encoding")
    start = model.encode(hold.applied(given, given) if hold else given, wrap=wrap, reporter=reporter)
    project = hold.projection(model, given, settings, reporter) if hold else None
    named = hold.named if hold else {}
    latents = img2img_latents(model, start, settings, reporter, change_map, project, is_flat, named)
    reporter.progress("Decoding")
    return model.decode(latents, wrap=wrap, reporter=reporter)


def img2img_latents(
    model: Model,
    start: Tensor,
    settings: RemixSettings | RepaintSettings,
    reporter: Reporter,
    change_map: Tensor | None = None,
    project: Projection | None = None,
    is_flat: bool = False,
    named: Mapping[str, Mask] | None = None,
) -> Tensor:
    """SDEdit. `change_map`, from 0 to 1, is the share of the steps in which each latent may change.

    A picture that `is_flat` is an ordinary photo, so its prompt does not ask for a panorama.
    """
    schedule = model.schedule(settings, settings.strength)
    stage = "Remixing" if change_map is None else "Repainting"
    reporter.progress(stage, 0, schedule.count)
    denoiser = model.denoiser(
        settings.prompt if is_flat else panorama_prompt(settings),
        settings.negative_prompt,
        settings.guidance,
        wrap=panorama_wrap(settings),
        draft=settings.is_draft,
        regions={
            panorama_prompt(replace(settings, prompt=f"{name}, {settings.prompt}")): torch.from_numpy(
                mask
            ).float()
            for name, mask in (named or {}).items()
        },
        reporter=reporter,
    )
    generator, correct = torch.Generator().manual_seed(settings.seed), None
    noise = torch.randn(start.shape, generator=generator)
    if change_map is not None:
        change_map = change_map.to(start.device)
        rounds = 0 if settings.reference else RECONCILING_ROUNDS[settings.quality]
        correct = reconciling(denoiser, start, change_map, schedule, rounds, generator)
        denoiser = differential_mask(denoiser, start, change_map)

    def on_step(step: Step, clean: Tensor) -> None:
        preview.show(model, clean, reporter)
        reporter.progress(stage, step.index + 1, step.count)

    latents = sample(denoiser, noise.to(start.device), schedule, start, on_step, project, correct)
    return latents if change_map is None else torch.where(change_map > 0, latents, start)


def differential_mask(denoiser: Denoiser, start: Tensor, change_map: Tensor) -> Denoiser:
    """Differential diffusion: holds each latent to `start` until only its share of the steps is left.

    A feathered rim is thus let go last, when the model can only adjust fine things, and knits old to new.
    """

    def denoise(latents: Tensor, step: Step) -> Tensor:
        return torch.where(is_free(change_map, step), denoiser(latents, step), step.noise(latents, start))

    return denoise
