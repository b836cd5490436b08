"""Img2img (Remix): a new panorama from a new prompt, starting from an old one's colour and depth."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ...catalog import PANO
from ...errors import UserError
from ...imaging.arrays import PANORAMA, Floats, Size
from ...imaging.resample import BICUBIC, resize
from ...panorama.rgbd import Origin, Rgbd
from ...panorama.shape.distances import Shape
from ...panorama.source import Source
from ...progress import Reporter
from ...settings import GenerateSettings, MachineSettings, RemixSettings, RepaintSettings
from ..models.cache import ModelCache
from ..models.model import Model
from ..models.warm import warm_models
from ..sampling import preview
from ..sampling.loop import Denoiser, Projection, sample
from ..sampling.schedule import Step, step_count
from ..sampling.tiling import LATENT
from .normalised_depth import Depth, normalised_shape
from .text_to_panorama import LATENT_SHAPE, color_and_depth, panorama_prompt, panorama_wrap
from .upscale.pictures import brought_to

SHAPE = LATENT_SHAPE[2] * LATENT, LATENT_SHAPE[3] * LATENT
# Of 1000: from when the first masses appear until the layout is settled. Each costs a decode and an encode.
HOLD_TIMESTEPS = 900, 700, 500


def run(source: Source, settings: RemixSettings, machine: MachineSettings, reporter: Reporter) -> Rgbd:
    shape = source.shape if settings.keep_shape else None
    return remix(source.rgbd, settings, warm_models(machine), reporter, shape)


def remix(
    source: Rgbd, settings: RemixSettings, models: ModelCache, reporter: Reporter, shape: Shape | None = None
) -> Rgbd:
    """At the source's size, or else 1024×512 if that is larger, and with LDM3D's own kind of depth.

    Given the source's `shape`, the model is held to it.
    """
    require_panorama(source, "remixed")
    settings = replace(settings.with_seed(), steps=step_count(settings))
    picture = model_picture(
        source, shape or Depth.read(source.depth, source.meaning, PANORAMA, like_pano=True)
    )

    def job(model: Model) -> Rgbd:
        color, depth = color_and_depth(img2img(model, picture, settings, reporter, holds_depth=bool(shape)))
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
    holds_depth: bool = False,
    is_flat: bool = False,
) -> Tensor:
    """The decoded result, (1, 4, height, width), from a `picture` that is (4, height, width).

    With `holds_depth`, the layout is held to the picture's depth. For the rest, see `img2img_latents`.
    """
    wrap, given = panorama_wrap(settings), torch.from_numpy(picture)[None]
    reporter.progress("Encoding")
    start = model.encode(given, wrap=wrap, reporter=reporter)
    hold = depth_hold(model, given[:, 3:], settings, reporter) if holds_depth else None
    latents = img2img_latents(model, start, settings, reporter, change_map, hold, is_flat)
    reporter.progress("Decoding")
    return model.decode(latents, wrap=wrap, reporter=reporter)


def depth_hold(model: Model, depth: Tensor, settings: GenerateSettings, reporter: Reporter) -> Projection:
    """Puts `depth`, (1, 1, height, width), back into the predicted picture at the steps that form the layout.

    Colour and depth share the latents, so this goes through the autoencoder. A run that starts after one of
    those steps does without it: its start already has the depth.
    """
    timesteps, wrap = model.schedule(settings).timesteps, panorama_wrap(settings)
    held = {min(timesteps, key=lambda each: abs(each - wanted)) for wanted in HOLD_TIMESTEPS}

    def project(clean: Tensor, step: Step) -> Tensor | None:
        if step.timestep not in held:
            return None
        color = model.decode(clean, wrap=wrap, reporter=reporter)[:, :3]
        return model.encode(torch.cat([color, depth], dim=1), wrap=wrap, reporter=reporter)

    return project


def img2img_latents(
    model: Model,
    start: Tensor,
    settings: RemixSettings | RepaintSettings,
    reporter: Reporter,
    change_map: Tensor | None = None,
    project: Projection | None = None,
    is_flat: bool = False,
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
        reporter=reporter,
    )
    if change_map is not None:
        change_map = change_map.to(start.device)
        denoiser = differential_mask(denoiser, start, change_map)

    def on_step(step: Step, clean: Tensor) -> None:
        preview.show(model, clean, reporter)
        reporter.progress(stage, step.index + 1, step.count)

    noise = torch.randn(start.shape, generator=torch.Generator().manual_seed(settings.seed))
    latents = sample(denoiser, noise.to(start.device), schedule, start, on_step, project)
    return latents if change_map is None else torch.where(change_map > 0, latents, start)


def differential_mask(denoiser: Denoiser, start: Tensor, change_map: Tensor) -> Denoiser:
    """Differential diffusion: holds each latent to `start` until only its share of the steps is left.

    A feathered rim is thus let go last, when the model can only adjust fine things, and knits old to new.
    """

    def denoise(latents: Tensor, step: Step) -> Tensor:
        is_free = change_map > 1 - (step.index + 1) / step.count
        return torch.where(is_free, denoiser(latents, step), step.noise(latents, start))

    return denoise
