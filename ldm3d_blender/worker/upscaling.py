"""Upscaling panoramas and textures."""

import time
from typing import TYPE_CHECKING, assert_never

import numpy as np
from PIL import Image

from ..catalog import SR
from ..files import staged
from ..imaging.arrays import Floats
from ..imaging.color import quantise
from ..jobs import upscale_times
from ..jobs.requests.upscaling import Upscale, UpscaleTexture
from ..panorama import store
from .reporter import JobReporter
from .results import save_edit
from .warm_engine import models_for

if TYPE_CHECKING:
    from ..engine.models.cache import ModelCache
    from ..engine.pipelines.upscale.fast import FastUpscaler


def perform(request: Upscale | UpscaleTexture, reporter: JobReporter) -> dict[str, str]:
    reporter.progress("Starting the engine")
    from ..engine.pipelines.upscale import fast, pictures

    settings = request.settings
    upscaler: FastUpscaler | ModelCache
    if settings.upscaler == "fast":
        # Past the cache, so that the model that generates stays warm.
        upscaler = fast.FastUpscaler.load(settings.model, request.machine, reporter)
    else:
        upscaler = models_for(request, reporter)
    match request:
        case Upscale():
            source = store.load(request.source)
            if not isinstance(upscaler, fast.FastUpscaler):
                # Downloading and loading are no part of the time that is recorded.
                upscaler.run(SR, settings, reporter, lambda model: None)
            start = time.monotonic()
            made = pictures.upscale(source, settings, upscaler, reporter)
            save_edit(request, made, reporter)
            pixels, seconds = made.color[..., 0].size, time.monotonic() - start
            upscale_times.record(request.machine.data_path, settings, pixels, seconds)
        case UpscaleTexture():
            _upscale_texture(request, upscaler, reporter)
        case _:
            assert_never(request)
    return {}


def _upscale_texture(
    request: UpscaleTexture, upscaler: "FastUpscaler | ModelCache", reporter: JobReporter
) -> None:
    from ..engine.pipelines.upscale.fast import FastUpscaler
    from ..engine.pipelines.upscale.pictures import fast_if_at_hand, upscale_map, upscale_texture

    def save(name: str, values: Floats | None) -> None:
        if values is None:
            return
        reporter.progress("Saving")
        if name in request.floats:
            np.save(folder / f"{name}.npy", values)
        levels = quantise(values, np.uint16 if name == "depth" else np.uint8)
        Image.fromarray(levels).save(folder / f"{name}.png", compress_level=1)

    settings = request.settings
    with np.load(request.source) as arrays, staged(request.output) as folder:
        folder.mkdir()
        # The quick ones first, so that no fault in them can waste the slow one.
        if maps := [name for name in arrays if name not in ("color", "depth")]:
            fast = (
                upscaler if isinstance(upscaler, FastUpscaler) else fast_if_at_hand(request.machine, reporter)
            )
            for name in maps:
                save(name, upscale_map(arrays[name], name in request.normals, settings, fast, reporter))
        if "color" in arrays:
            color, depth = upscale_texture(arrays["color"], arrays.get("depth"), settings, upscaler, reporter)
            save("color", color)
            save("depth", depth)
