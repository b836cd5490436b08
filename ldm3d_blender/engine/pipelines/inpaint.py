"""Inpainting (Repaint): changing one region of a panorama, in colour and depth together, and nothing else."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray

from ...catalog import PANO, SR
from ...errors import UserError
from ...imaging.arrays import PANORAMA, Bytes, Floats, Size
from ...imaging.color import quantise
from ...imaging.dequantise import is_eight_bit
from ...imaging.fill import push_pull
from ...imaging.resample import BICUBIC, BILINEAR, BOX, resize
from ...panorama.masks import feathered
from ...panorama.rgbd import Origin, Rgbd
from ...panorama.shape.distances import Shape
from ...panorama.source import Source
from ...progress import Reporter
from ...settings import MachineSettings, RepaintSettings, UpscaleSettings
from ...settings.upscaling import MAX_UPSCALED_SIDE
from ..models.cache import ModelCache
from ..models.model import Model
from ..models.warm import warm_models
from ..sampling.schedule import resolved
from ..sampling.tiling import LATENT
from .holding import Hold
from .img2img import SHAPE, img2img, model_picture, require_panorama
from .normalised_depth import Depth
from .upscale.fast import FastUpscaler
from .upscale.pictures import upscale

# Pixels around the region that an upscaler sees with it.
CONTEXT = 8
# Degrees inside the rim over which depth always fades in, however hard the mask: a step would be a cliff.
DEPTH_RAMP = 1.5
# Normalised depth below which new depth is sky, in a panorama that marks its sky.
SKY = 0.02


def run(source: Source, settings: RepaintSettings, machine: MachineSettings, reporter: Reporter) -> Rgbd:
    assert source.mask is not None
    return repaint(source.rgbd, source.mask, settings, warm_models(machine), reporter)


def repaint(
    source: Rgbd,
    mask: Floats,
    settings: RepaintSettings,
    models: ModelCache,
    reporter: Reporter,
    shape: Shape | None = None,
) -> Rgbd:
    """The source's size and kind of depth. `mask` is equirectangular, of any size, and 1 where to change.

    Given the source's `shape`, the model is held to it, and only the colour changes.
    """
    require_panorama(source, "repainted")
    mask = mask.astype(np.float32).clip(0, 1)
    if not mask.any():
        raise UserError("The mask is empty.", "Paint the region to change in white.")
    settings = resolved(settings)
    reporter.progress("Preparing")
    weight = _weight(mask, settings.feather)
    depth = shape or Depth.read(source.depth, source.meaning, PANORAMA, like_pano=True)
    # With the region turned to the middle, the seam is no special place.
    turn = _turn_to_middle(weight)
    old, region = np.roll(model_picture(source, depth), turn, axis=-1), np.roll(weight, turn, axis=-1)
    new, origin = inpainted(old, region, settings, models, reporter, hold=Hold() if shape else None)
    planes = sharpened(new, region, source.color.shape[1] / SHAPE[1], settings, models, reporter)
    planes = [np.roll(plane, -turn * plane.shape[1] // SHAPE[1], axis=1) for plane in planes]

    reporter.progress("Blending")
    share = _share(mask, weight, source.color.shape, settings)
    fitted = (resize(plane, share.shape, PANORAMA) for plane in planes[:3])
    color = blend_color(source.color, fitted, share, reporter)
    if isinstance(depth, Shape):
        return replace(source, color=color, origin=origin)
    share = _share(mask, weight, source.depth.shape, settings) * _inward_ramp(weight, source.depth.shape)
    reporter.check_cancelled()
    blended = _blend_depth(source.depth, depth, planes[3], share)
    return replace(
        source, color=color, depth=blended, origin=origin, objects=_left_of(source.objects, weight)
    )


def inpainted(
    old: Floats,
    region: Floats,
    settings: RepaintSettings,
    models: ModelCache,
    reporter: Reporter,
    hold: Hold | None = None,
    is_flat: bool = False,
) -> tuple[list[Floats], Origin]:
    """The model's version of `old`, (4, height, width), redrawn where the feathered `region` is not 0."""

    def job(model: Model) -> tuple[Floats, Origin]:
        change_map = F.max_pool2d(torch.from_numpy(region)[None, None], LATENT)
        new = img2img(model, old, settings, reporter, change_map, hold, is_flat)[0].numpy()
        return new, Origin("repaint", settings=settings.values(), model=model.name, revision=model.revision)

    new, origin = models.run(PANO, settings, reporter, job)
    # The autoencoder changes even what was held. Its error around the region is taken out of the inside too.
    new += [push_pull(error, region == 0, "none" if is_flat else PANORAMA, relax=8) for error in old - new]
    return list(new.clip(0, 1)), origin


def _left_of(objects: NDArray[np.uint16] | None, weight: Floats) -> NDArray[np.uint16] | None:
    """The labels, less what has been painted over."""
    return None if objects is None else objects * (resize(weight, objects.shape, PANORAMA, BILINEAR) < 0.5)


def _weight(mask: Floats, feather: float) -> Floats:
    """The feathered mask at the model's size. A stroke thinner than a pixel there still counts."""
    is_solid = resize((mask >= 0.5).astype(np.float32), SHAPE, PANORAMA, BOX) > 0
    small = resize(mask, SHAPE, PANORAMA, BOX)
    return feathered(np.maximum(small, is_solid / np.float32(2)), feather)


def _share(mask: Floats, weight: Floats, shape: Size, settings: RepaintSettings) -> Floats:
    """How much of each of the source's pixels is replaced."""
    share = resize(mask, shape[:2], PANORAMA, BOX)
    return np.maximum(share, resize(weight, shape[:2], PANORAMA, BILINEAR)) if settings.feather else share


def _inward_ramp(weight: Floats, shape: Size) -> Floats:
    outside = (weight == 0).astype(np.float32)
    return resize(1 - feathered(outside, DEPTH_RAMP), shape, PANORAMA, BILINEAR)


def _turn_to_middle(weight: Floats) -> int:
    """Columns to roll by, so that the seam falls as far from the region as it can."""
    width = weight.shape[1]
    used = np.flatnonzero(weight.any(axis=0))
    gaps = np.diff(used, append=used[0] + width)
    return int(-(used[gaps.argmax()] + gaps.max() // 2) % width)


def sharpened(
    planes: list[Floats],
    region: Floats,
    wanted: float,
    settings: RepaintSettings,
    models: ModelCache,
    reporter: Reporter,
) -> list[Floats]:
    """Enlarged about `wanted` times, the region by an upscaler, to be as sharp as what surrounds it."""
    if wanted < 1.5:
        return planes
    machine, (height, width) = models.machine, region.shape
    upscaler: FastUpscaler | ModelCache = models
    try:
        upscaler = FastUpscaler.load("", machine, reporter)
    except UserError as error:
        if not (machine.sr_folder or SR.is_downloaded(machine.data_path)):
            reporter.notice(f"The new region is soft, because the Fast upscaler is missing. {error}")
            return planes
    rows, columns = (np.flatnonzero(region.any(axis=axis)) for axis in (1, 0))
    top, left = max(rows[0] - CONTEXT, 0), max(columns[0] - CONTEXT, 0)
    crop = np.dstack(planes)[top : rows[-1] + 1 + CONTEXT, left : columns[-1] + 1 + CONTEXT]
    upscaling = UpscaleSettings(
        seed=settings.seed,
        quality=settings.quality,
        steps=settings.steps,
        wrap="x" if crop.shape[1] == SHAPE[1] else "none",
        max_size=MAX_UPSCALED_SIDE,
    )
    part, factor = Rgbd(quantise(crop[..., :3]), crop[..., 3], projection="flat"), 1
    for scale in _scales(min(wanted, MAX_UPSCALED_SIDE / width)):
        part, factor = upscale(part, replace(upscaling, scale=scale), upscaler, reporter), factor * scale
    # Outside the crop nothing is used.
    large = np.zeros((4, height * factor, width * factor), np.float32)
    inside = large[:, top * factor :, left * factor :][:, : part.color.shape[0], : part.color.shape[1]]
    inside[:3], inside[3] = part.color.transpose(2, 0, 1) / np.float32(255), part.depth
    return list(large)


def _scales(wanted: float) -> list[int]:
    """Steps that together enlarge about `wanted` times. The short one goes first, where it costs least."""
    doublings = math.floor(math.log2(wanted / 0.75))
    return [2] * (doublings % 2) + [4] * (doublings // 2)


def blend_color(old: Bytes, planes: Iterable[Floats], share: Floats, reporter: Reporter) -> Bytes:
    """`planes` and `share` have the size of `old`. Where the share is 0, it stays exactly as it is."""
    color, changed = old.copy(), share > 0
    for channel, plane in zip(color.transpose(2, 0, 1), planes, strict=True):
        reporter.check_cancelled()
        new, before = plane[changed].clip(0, 1) * 255, channel[changed]
        channel[changed] = np.rint(before + share[changed] * (new - before))
    return color


def _blend_depth(old: Floats, depth: Depth, plane: Floats, share: Floats) -> Floats:
    normalised = depth.normalised()
    normalised += share * (resize(plane, share.shape, PANORAMA, BICUBIC) - normalised)
    values = depth.in_range(depth.scale.depth(normalised))
    if depth.meaning.zero == "sky" and not depth.known.all():
        values[(normalised < SKY) & ((share >= 0.5) | ~depth.known)] = 0
    if is_eight_bit(old):
        # Finer values here would stop the rest from being smoothed when the world is built.
        values = np.asarray(np.rint(values * 255) / 255, np.float32)
    return np.where(share > 0, values, old)
