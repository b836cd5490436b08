"""Asking LDM3D-SR for the fine detail of a picture of any size. Pictures are as `model` describes them."""

import math
import time
from dataclasses import dataclass

import torch
from torch import Tensor

from ....imaging.arrays import PANORAMA, Floats, Size, Wrap
from ....imaging.resample import low_pass, resize
from ....progress import Reporter, duration_text
from ....settings import UpscaleSettings
from ...models.memory import free_on_gpu
from ...models.model import Model
from ...sampling.guidance import conditioned
from ...sampling.loop import Denoiser, Step, sample
from ...sampling.tiling import LATENT, Batcher, Grid, tiled
from . import polar_discs

# The class label that the published pipeline gives. It stands for a noise level, but no noise is added.
LABEL = 20
# The UNet halves the latents three times.
MULTIPLE = 8 * LATENT
# Shorter jobs get no forecast, which costs two tiles.
FORECAST_TILES, FORECAST_SECONDS = 64, 30
# Device memory allowed for each tile of a batch, and the batch past which a GPU gains nothing.
TILE_BYTES, MOST_TILES = 2**30, 4


def detail_cell(settings: UpscaleSettings) -> int:
    """In output pixels: whatever is coarser than this is the input's, whatever is finer the model's."""
    return 2 * settings.scale


def fine_detail(
    model: Model,
    planes: list[Floats],
    shape: Size,
    wrap: Wrap,
    is_panorama: bool,
    settings: UpscaleSettings,
    reporter: Reporter,
) -> Tensor:
    """What the model adds to RGB and normalised depth: (4, height, width), a little over `shape`."""
    in_parts = is_panorama and shape[0] >= polar_discs.LEAST_HEIGHT
    height = _round_up(shape[0], 2 * MULTIPLE if in_parts else MULTIPLE)
    picture = torch.empty(1, 4, height, _round_up(shape[1], MULTIPLE))
    for channel, plane in enumerate(planes):
        reporter.check_cancelled()
        picture[0, channel] = torch.from_numpy(resize(plane.clip(0, 1), picture.shape[2:], wrap))
    picture.clamp_(0, 1)
    reporter.check_cancelled()
    if in_parts:
        top, band, bottom = polar_discs.split(picture)
        del picture
        sheets = [Sheet(top, "none"), Sheet(band, PANORAMA if "x" in wrap else "none"), Sheet(bottom, "none")]
    else:
        sheets = [Sheet(picture, wrap)]
    _replace_with_detail(sheets, model, settings, reporter)
    reporter.progress("Adding detail")
    return (polar_discs.join(top, band, bottom) if in_parts else picture)[0]


@dataclass(frozen=True, eq=False)
class Sheet:
    """A flat picture that the model sees."""

    picture: Tensor
    wrap: Wrap

    @property
    def grid(self) -> Grid:
        return Grid.covering(tuple(side // LATENT for side in self.picture.shape[2:]), self.wrap)


def _replace_with_detail(
    sheets: list[Sheet], model: Model, settings: UpscaleSettings, reporter: Reporter
) -> None:
    # Encoding and decoding a tile together take about as long as two of its steps.
    done, total = 0, sum(len(sheet.grid) for sheet in sheets) * (settings.steps + 2)

    def advance(tiles: int) -> None:
        nonlocal done
        done += tiles
        reporter.progress("Upscaling", done, total, "tiles")

    draft = settings.quality == "draft"
    denoiser = model.denoiser(
        settings.prompt, "", settings.guidance, label=LABEL, draft=draft, reporter=reporter
    )
    if total >= FORECAST_TILES:
        _forecast(denoiser, sheets[0].grid, total, reporter)
    advance(0)
    generator = torch.Generator().manual_seed(settings.seed)
    singly, batched = Batcher(1, advance), Batcher(_batch_size(model), advance)
    for sheet in sheets:
        grid = sheet.grid
        condition = grid.blend(lambda tile: model.encode(tile, reporter=reporter), sheet.picture, singly)
        noise = torch.randn(condition.shape, generator=generator)
        latents = sample(
            conditioned(tiled(denoiser, grid, batched), condition), noise, model.schedule(settings)
        )
        drawn = grid.blend(lambda tile: model.decode(tile, reporter=reporter), latents, singly, LATENT)
        # Each tile is normalised by its own statistics, as in training. The shift of colour that follows
        # is coarse, so it is dropped here with the rest of the model's coarse errors.
        for change in sheet.picture.neg_().add_(drawn)[0].numpy():
            reporter.check_cancelled()
            change -= low_pass(change, detail_cell(settings), sheet.wrap)


def _forecast(denoiser: Denoiser, grid: Grid, tiles: int, reporter: Reporter) -> None:
    """Time one tile, and warn of a long job."""
    reporter.progress("Timing a tile")
    latents = torch.zeros(1, 8, grid.rows.side, grid.columns.side)
    # A first call also warms the device up.
    for _ in range(2):
        start = time.monotonic()
        denoiser(latents, Step(0, 1, 999, 0, 1))
        seconds = (time.monotonic() - start) * tiles
        if seconds < FORECAST_SECONDS:
            return
    reporter.notice(f"Upscaling will take about {duration_text(seconds)}.")


def _batch_size(model: Model) -> int:
    """CPUs and Apple GPUs gain little from batches, and swap in place of reporting that memory ran out."""
    if model.device.kind in ("cpu", "mps"):
        return 1
    return max(1, min(MOST_TILES, free_on_gpu(model.device.kind) // TILE_BYTES))


def _round_up(size: int, multiple: int) -> int:
    return math.ceil(size / multiple) * multiple
