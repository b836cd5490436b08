"""Enlarging a colour picture and its depth with LDM3D-SR. See docs/upscaling.md."""

from dataclasses import dataclass, replace
from typing import Literal, cast

import numpy as np

from ....catalog import SR
from ....errors import UserError
from ....imaging.arrays import PANORAMA, Floats, Wrap
from ....imaging.color import quantise
from ....imaging.dequantise import dequantise, is_eight_bit
from ....imaging.fill import wrapping_edges
from ....panorama.rgbd import LEAST_VALUE, DepthMeaning, Origin, Rgbd
from ....progress import Reporter
from ....settings import UpscaleSettings
from ...models.cache import ModelCache
from ...models.model import Model
from ...sampling.loop import step_count
from ..normalised_depth import Depth
from .pair import Pair

# Renderers write 1e10, or infinity, where a ray hit nothing.
BACKGROUND = 1e9


def upscale(source: Rgbd, settings: UpscaleSettings, models: ModelCache, reporter: Reporter) -> Rgbd:
    """A panorama or a flat pair, `settings.scale` times as wide and tall. Its depth means what it did."""
    shape = settings.output_size(source.color.shape[1], source.color.shape[0])[::-1]
    settings = replace(settings.with_seed(), steps=step_count(settings))
    channels = [channel / np.float32(255) for channel in source.color.transpose(2, 0, 1)]
    is_panorama = source.projection == "equirectangular"
    wrap = _wrap(settings, [*channels, source.depth], is_panorama)
    values = _unterraced(source) if is_panorama and not settings.reference else source.depth
    pair = Pair(channels, Depth.read(values, source.meaning, wrap), wrap, is_panorama)

    def job(model: Model) -> Rgbd:
        planes = pair.upscaled(model, shape, settings, reporter)
        color = np.empty((*shape, len(channels)), np.uint8)
        for channel in range(len(channels)):
            color[..., channel] = quantise(next(planes))
        title, prompt = source.origin.title, source.origin.prompt
        origin = Origin("upscale", title, prompt, settings.values(), model.name, model.revision)
        return replace(source, color=color, depth=next(planes), origin=origin)

    return models.run(SR, settings, reporter, job)


def upscale_texture(
    color: Floats,
    depth: Floats | None,
    settings: UpscaleSettings,
    models: ModelCache,
    reporter: Reporter,
    near_is: Literal["bright", "dark"] = "bright",
) -> tuple[Floats, Floats | None]:
    """Display-encoded colour, (height, width, 3 or 4), which may exceed 1, and a height map if there is one.

    The height map has any size and range, and comes back in its own scale.
    """
    shape = settings.output_size(color.shape[1], color.shape[0])[::-1]
    if not np.isfinite(color).all():
        raise UserError("The picture has pixels that are infinite or not a number.", "Paint over them first.")
    settings = replace(settings.with_seed(), steps=step_count(settings))
    channels = list(color.astype(np.float32, copy=False).transpose(2, 0, 1))
    # With no partner, the model is shown a level surface.
    heights = Heights.read(np.zeros((8, 8), np.float32) if depth is None else depth)
    wrap = _wrap(settings, [*channels, heights.values], is_panorama=False)
    meaning = DepthMeaning(near_is=near_is, zero="missing")
    pair = Pair(channels, Depth.read(heights.values, meaning, wrap), wrap)

    def job(model: Model) -> tuple[Floats, Floats | None]:
        planes = pair.upscaled(model, shape, settings, reporter)
        result = np.empty((*shape, len(channels)), np.float32)
        for channel in range(len(channels)):
            result[..., channel] = next(planes)
        return result, None if depth is None else heights.restored(next(planes))

    return models.run(SR, settings, reporter, job)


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
