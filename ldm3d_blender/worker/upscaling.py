"""Upscaling panoramas and textures."""

from typing import TYPE_CHECKING, assert_never

import numpy as np
from PIL import Image

from ..files import staged
from ..imaging.color import quantise
from ..jobs.requests.upscaling import Upscale, UpscaleTexture
from ..panorama import store
from .reporter import JobReporter
from .results import save_edit
from .warm_engine import models_for

if TYPE_CHECKING:
    from ..engine.models.cache import ModelCache


def perform(request: Upscale | UpscaleTexture, reporter: JobReporter) -> dict[str, str]:
    models = models_for(request, reporter)
    from ..engine.pipelines.upscale.pictures import upscale

    match request:
        case Upscale():
            save_edit(
                request, upscale(store.load(request.source), request.settings, models, reporter), reporter
            )
        case UpscaleTexture():
            _upscale_texture(request, models, reporter)
        case _:
            assert_never(request)
    return {}


def _upscale_texture(request: UpscaleTexture, models: "ModelCache", reporter: JobReporter) -> None:
    from ..engine.pipelines.upscale.pictures import upscale_texture

    with np.load(request.source) as pair:
        color, depth = upscale_texture(pair["color"], pair.get("depth"), request.settings, models, reporter)
    reporter.progress("Saving")
    with staged(request.output) as folder:
        folder.mkdir()
        for name, values, level in (("color", color, np.uint8), ("depth", depth, np.uint16)):
            if values is None:
                continue
            if name in request.floats:
                np.save(folder / f"{name}.npy", values)
            Image.fromarray(quantise(values, level)).save(folder / f"{name}.png", compress_level=1)
