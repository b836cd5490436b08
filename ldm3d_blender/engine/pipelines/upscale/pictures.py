"""Enlarging panoramas, flat pairs and textures with either upscaler. See docs/upscaling.md."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, TypeVar, cast

import cv2
import numpy as np

from ....catalog import SR
from ....errors import UserError
from ....imaging.arrays import PANORAMA, Bytes, Floats, Size, Wrap
from ....imaging.dequantise import dequantise, is_eight_bit
from ....imaging.fill import wrapping_edges
from ....imaging.resample import local_range, resize
from ....panorama.rgbd import LEAST_VALUE, DepthMeaning, Origin, Rgbd
from ....progress import Reporter
from ....settings import MachineSettings, UpscaleSettings
from ...models.cache import ModelCache
from ...models.model import Model
from ...sampling.schedule import resolved
from ..normalised_depth import Depth
from .detail import enlarged
from .fast import FastUpscaler
from .ldm3d import upscaled
from .pair import Pair

T = TypeVar("T")

# Renderers write 1e10, or infinity, where a ray hit nothing.
BACKGROUND = 1e9


def upscale(
    source: Rgbd, settings: UpscaleSettings, upscaler: FastUpscaler | ModelCache, reporter: Reporter
) -> Rgbd:
    """A panorama or a flat pair, at the size that `settings` ask for. Its depth means what it did."""
    height, width = source.color.shape[:2]
    settings, *sizes = settings.plan(width, height, source.facts.upscaler)
    start, shape = (size[::-1] for size in sizes)
    pair = _pair(source, settings)
    if start != (height, width):
        reporter.notice(f"{SR.title} redraws the detail that the Fast upscaler added, at the same size.")
        pair = replace(pair, channels=[enlarged(each, start, pair.wrap) for each in pair.channels])
    facts = replace(source.facts, upscaler=settings.upscaler)
    if isinstance(upscaler, FastUpscaler):
        # It has no seed or prompt of its own, so those of the source still tell how to make the result.
        made_with = {"enlarges": source.origin.operation} | source.origin.settings
        made_with |= {"upscaler": "fast", "scale": settings.scale, "model": ""}
        origin = Origin("upscale", settings=made_with, model=upscaler.name)
        return _assembled(
            replace(source, origin=origin, facts=facts), upscaler.upscaled(pair, shape, reporter)
        )

    def collect(planes: Iterator[Floats], model: Model, used: UpscaleSettings) -> Rgbd:
        origin = Origin("upscale", settings=used.values(), model=model.name, revision=model.revision)
        return _assembled(replace(source, origin=origin, facts=facts), planes)

    return _with_ldm3d(pair, shape, settings, upscaler, reporter, collect)


def brought_to(source: Rgbd, shape: Size, machine: MachineSettings, reporter: Reporter) -> Rgbd:
    """A panorama that a model has just drawn, enlarged to any `shape`: by the Fast upscaler if it can be."""
    pair = _pair(source, UpscaleSettings())
    try:
        fast = FastUpscaler.load("", machine, reporter)
    except UserError as error:
        reporter.notice(f"The result is soft, because the Fast upscaler is missing. {error}")
        planes = (enlarged(plane, shape, pair.wrap) for plane in (*pair.channels, source.depth))
        return _assembled(source, planes)
    facts = replace(source.facts, upscaler="fast")
    return _assembled(replace(source, facts=facts), fast.upscaled(pair, shape, reporter))


def upscale_texture(
    color: Floats,
    depth: Floats | None,
    settings: UpscaleSettings,
    upscaler: FastUpscaler | ModelCache,
    reporter: Reporter,
    near_is: Literal["bright", "dark"] = "bright",
) -> tuple[Floats, Floats | None]:
    """Display-encoded colour, (height, width, 3 or 4), which may exceed 1, and a height map if there is one.

    The height map has any size and range, and comes back in its own scale.
    """
    shape = settings.output_size(color.shape[1], color.shape[0])[::-1]
    pair, heights = _texture_pair(color, depth, settings, near_is)

    def collect(planes: Iterator[Floats], *_: object) -> tuple[Floats, Floats | None]:
        result = np.empty((*shape, len(pair.channels)), np.float32)
        for channel in range(len(pair.channels)):
            result[..., channel] = next(planes)
        return result, None if depth is None else heights.restored(next(planes))

    if isinstance(upscaler, FastUpscaler):
        return collect(upscaler.upscaled(pair, shape, reporter))
    return _with_ldm3d(pair, shape, settings, upscaler, reporter, collect)


def upscale_map(
    values: Floats, is_normal: bool, settings: UpscaleSettings, fast: FastUpscaler | None, reporter: Reporter
) -> Floats:
    """A (height, width, 3 or 4) map of data, such as roughness. Without `fast`, by Lanczos.

    No channel leaves the range of the pixels around it, so those packed into one picture stay apart.
    A normal map's vectors, stored as (n + 1) / 2, get unit length again.
    """
    shape = settings.output_size(values.shape[1], values.shape[0])[::-1]
    pair, _ = _texture_pair(values, None, settings)
    planes = fast.color(pair, shape, reporter) if fast else []
    planes += [resize(channel, shape, pair.wrap) for channel in pair.channels[len(planes) :]]
    for plane, channel in zip(planes, pair.channels, strict=True):
        reporter.check_cancelled()
        np.clip(plane, *local_range(channel, shape, pair.wrap), out=plane)
    result = np.dstack(planes)
    # Some normal maps leave out z, or use its channel for something else.
    if is_normal and np.median(abs(np.linalg.norm(2 * values[..., :3] - 1, axis=-1) - 1)) < 0.1:
        normals = result[..., :3]
        normals -= 0.5
        normals /= 2 * np.linalg.norm(normals, axis=-1, keepdims=True).clip(1e-6)
        normals += 0.5
    return result


def fast_if_at_hand(machine: MachineSettings, reporter: Reporter) -> FastUpscaler | None:
    """For work that can do without it, and so downloads nothing."""
    with suppress(UserError):
        return FastUpscaler.load("", replace(machine, offline=True), reporter)
    return None


def _with_ldm3d(
    pair: Pair,
    shape: Size,
    settings: UpscaleSettings,
    models: ModelCache,
    reporter: Reporter,
    collect: Callable[[Iterator[Floats], Model, UpscaleSettings], T],
) -> T:
    used = resolved(settings)
    fast = fast_if_at_hand(models.machine, reporter) if used.is_draft else None

    def job(model: Model) -> T:
        return collect(upscaled(pair, shape, model, fast, used, reporter), model, used)

    return models.run(SR, used, reporter, job)


def _pair(source: Rgbd, settings: UpscaleSettings) -> Pair:
    channels = [channel / np.float32(255) for channel in source.color.transpose(2, 0, 1)]
    is_panorama = source.projection == "equirectangular"
    wrap = _wrap(settings, [*channels, source.depth], is_panorama)

    def depth() -> Depth:
        values = _unterraced(source) if is_panorama and not settings.reference else source.depth
        return Depth.read(values, source.meaning, wrap)

    return Pair(channels, depth, wrap, is_panorama, wrap == "xy")


def _texture_pair(
    color: Floats,
    depth: Floats | None,
    settings: UpscaleSettings,
    near_is: Literal["bright", "dark"] = "bright",
) -> tuple[Pair, "Heights"]:
    if not np.isfinite(color).all():
        raise UserError("The picture has pixels that are infinite or not a number.", "Paint over them first.")
    channels = list(color.astype(np.float32, copy=False).transpose(2, 0, 1))
    # With no partner, the model is shown a level surface.
    heights = Heights.read(np.zeros((8, 8), np.float32) if depth is None else depth)
    wrap = _wrap(settings, [*channels, heights.values], is_panorama=False)
    meaning = DepthMeaning(near_is=near_is, zero="missing")
    return Pair(
        channels, lambda: Depth.read(heights.values, meaning, wrap), wrap, is_height_map=True
    ), heights


def _assembled(source: Rgbd, planes: Iterator[Floats]) -> Rgbd:
    """`source` with these channels, and last the depth."""
    # This rounds in one pass, where `quantise` takes four.
    levels = [cv2.convertScaleAbs(next(planes), alpha=255) for _ in range(source.color.shape[2])]
    return replace(source, color=cast(Bytes, cv2.merge(levels)), depth=next(planes))


@dataclass(frozen=True, eq=False)
class Heights:
    """A height map of any range, stretched over (0, 1]. A value of 0 stands for `background`."""

    values: Floats
    low: float
    span: float
    background: float

    @classmethod
    def read(cls, depth: Floats) -> "Heights":
        depth = depth.astype(np.float32, copy=False)
        known = np.abs(depth) < BACKGROUND
        low, high = (float(depth[known].min()), float(depth[known].max())) if known.any() else (0, 0)
        stretched = (np.where(known, depth, np.float32(low)) - low) / (high - low or 1)
        values = np.asarray((LEAST_VALUE + stretched * (1 - LEAST_VALUE)) * known, np.float32)
        return cls(values, low, high - low, low if known.all() else float(depth[~known][0]))

    def restored(self, values: Floats) -> Floats:
        heights = np.asarray((values - LEAST_VALUE) * (self.span / (1 - LEAST_VALUE)) + self.low, np.float32)
        heights[values == 0] = self.background
        return heights


def _unterraced(source: Rgbd) -> Floats:
    """Building a world smooths 8-bit depth, but could no longer recognise it once it is enlarged."""
    if not is_eight_bit(source.depth):
        return source.depth
    is_hole = (source.depth == 0) & (source.meaning.zero != "value")
    smooth = dequantise(np.where(is_hole, np.float32(np.nan), source.depth))
    return np.asarray(np.nan_to_num(smooth.clip(LEAST_VALUE, 1)))


def _wrap(settings: UpscaleSettings, planes: list[Floats], is_panorama: bool) -> Wrap:
    if settings.wrap == "auto":
        return PANORAMA if is_panorama else wrapping_edges(planes)
    # A panorama's top and bottom are opposite poles.
    return PANORAMA if is_panorama and settings.wrap == "xy" else cast(Wrap, settings.wrap)
