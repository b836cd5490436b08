"""Asking LDM3D-SR for the fine detail of a picture of any size. Pictures are as `model` describes them."""

import math
import time
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ....imaging.arrays import Floats, Size, Wrap
from ....imaging.resample import low_pass, resize
from ....progress import Reporter, duration_text
from ....settings import UpscaleSettings
from ...models.memory import free_on_gpu
from ...models.model import Model
from ...sampling.guidance import conditioned
from ...sampling.loop import Denoiser, fetched, sample
from ...sampling.schedule import Step
from ...sampling.tiling import LATENT, Batcher, Grid, tiled
from . import polar_discs
from .detail import KEPT_CELL, shown
from .pair import Pair

# The class label that the published pipeline gives. It stands for a noise level, but no noise is added.
LABEL = 20
# The UNet halves the latents three times.
MULTIPLE = 8 * LATENT
# Shorter jobs get no forecast, which costs two tiles.
FORECAST_TILES, FORECAST_SECONDS = 64, 30
# Device memory allowed for each tile of a batch, and the batch past which a GPU gains nothing.
TILE_BYTES, MOST_TILES = 2**30, 4
# A draft runs only this last share of its steps, and only on tiles with a feature of this much contrast.
DRAFT_STRENGTH, LEAST_FEATURE = 0.4, 2 / 255


def fine_detail(
    model: Model,
    planes: list[Floats],
    start: list[Floats] | None,
    shape: Size,
    pair: Pair,
    settings: UpscaleSettings,
    reporter: Reporter,
) -> Tensor:
    """What the model adds to the `planes`, RGB and normalised depth: (4, height, width), just over `shape`.

    `start` is the RGB that a draft starts from, if not the planes' own.
    """
    in_parts = pair.is_panorama and shape[0] >= polar_discs.LEAST_HEIGHT
    size = _round_up(shape[0], 2 * MULTIPLE if in_parts else MULTIPLE), _round_up(shape[1], MULTIPLE)

    def parts(planes: list[Floats]) -> tuple[Tensor, ...]:
        picture = torch.empty(1, 4, *size)
        for channel, plane in enumerate(planes):
            reporter.check_cancelled()
            picture[0, channel] = torch.from_numpy(resize(shown(plane), size, pair.wrap))
        picture.clamp_(0, 1)
        reporter.check_cancelled()
        return polar_discs.split(picture) if in_parts else (picture,)

    pictures = parts(planes)
    starts = parts([*start, planes[3]]) if start else pictures
    wraps: tuple[Wrap, ...] = ("none", pair.wrap, "none") if in_parts else (pair.wrap,)
    sheets = [Sheet.of(*each, settings.is_draft) for each in zip(pictures, starts, wraps, strict=True)]
    _replace_with_detail(sheets, model, settings, reporter)
    reporter.progress("Adding detail")
    return (polar_discs.join(pictures[0], pictures[1], pictures[2]) if in_parts else pictures[0])[0]


@dataclass(frozen=True, eq=False)
class Sheet:
    """A flat picture that the model sees, and the one that a draft starts from."""

    picture: Tensor
    start: Tensor
    wrap: Wrap
    grid: Grid

    @classmethod
    def of(cls, picture: Tensor, start: Tensor, wrap: Wrap, is_draft: bool) -> "Sheet":
        grid = Grid.covering(tuple(side // LATENT for side in picture.shape[2:]), wrap)
        return cls(picture, start, wrap, grid.only_over(_has_features(picture)) if is_draft else grid)


def _has_features(picture: Tensor) -> Tensor:
    """For each latent, whether its colour departs from a smooth gradient, such as a clear sky's."""
    cells = F.avg_pool2d(picture[:, :3], LATENT)
    around = F.avg_pool2d(F.pad(cells, (1, 1, 1, 1), mode="replicate"), 3, stride=1)
    return (cells - around)[0].abs().amax(dim=0) > LEAST_FEATURE


def _replace_with_detail(
    sheets: list[Sheet], model: Model, settings: UpscaleSettings, reporter: Reporter
) -> None:
    is_draft = settings.is_draft
    schedule = model.schedule(settings, DRAFT_STRENGTH if is_draft else 1)
    # Each tile is also encoded and decoded, which together take about as long as two guided steps.
    passes = schedule.count + 2 + (sheets[0].start is not sheets[0].picture)
    done, total = 0, sum(len(sheet.grid) for sheet in sheets) * passes

    def advance(tiles: int) -> None:
        nonlocal done
        done += tiles
        reporter.progress("Upscaling", done, total, "tiles")

    guidance = 1 if is_draft else settings.guidance
    denoiser = model.denoiser(settings.prompt, "", guidance, label=LABEL, reporter=reporter)
    if total >= FORECAST_TILES:
        _forecast(denoiser, model.device.kind, sheets[0].grid, total, reporter)
    advance(0)
    generator = torch.Generator().manual_seed(settings.seed)
    singly, batched = Batcher(1, advance), Batcher(_batch_size(model), advance)
    encode, decode = partial(model.encode, reporter=reporter), partial(model.decode, reporter=reporter)
    for sheet in sheets:
        grid = sheet.grid
        condition = grid.blend(encode, sheet.picture, singly).to(model.device.kind)
        start = condition if sheet.start is sheet.picture else grid.blend(encode, sheet.start, singly)
        noise = torch.randn(condition.shape, generator=generator).to(condition.device)
        steered = conditioned(tiled(denoiser, grid, batched), condition)
        latents = sample(steered, noise, schedule, start.to(condition.device) if is_draft else None)
        drawn = grid.blend(decode, latents, singly, LATENT)
        if grid.skipped:
            drawn = sheet.start.lerp(drawn, grid.coverage(LATENT, drawn.device))
        # Each tile is normalised by its own statistics, as in training. The shift of colour that follows
        # is coarse, so it is dropped here with the rest of the model's coarse errors.
        for change in sheet.picture.neg_().add_(drawn)[0].numpy():
            reporter.check_cancelled()
            change -= low_pass(change, KEPT_CELL * settings.scale, sheet.wrap)


def _forecast(denoiser: Denoiser, device: str, grid: Grid, tiles: int, reporter: Reporter) -> None:
    """Time one tile, and warn of a long job."""
    reporter.progress("Timing a tile")
    latents = torch.zeros(1, 8, grid.rows.side, grid.columns.side, device=device)
    # A first call also warms the device up.
    for _ in range(2):
        start = time.monotonic()
        fetched(denoiser(latents, Step(0, 1, 999, 0, 1)))
        seconds = (time.monotonic() - start) * tiles
        if seconds < FORECAST_SECONDS:
            return
    reporter.notice(f"Upscaling will take about {duration_text(seconds)}.")


def _batch_size(model: Model) -> int:
    if not model.device.has_own_memory:
        return 1
    return max(1, min(MOST_TILES, free_on_gpu(model.device.kind) // TILE_BYTES))


def _round_up(size: int, multiple: int) -> int:
    return math.ceil(size / multiple) * multiple
