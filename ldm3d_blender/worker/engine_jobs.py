"""The requests that need torch. It takes seconds to import, so each says what it is doing first."""

import functools
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from ..catalog import MODELS
from ..engine.models.hub import fetch
from ..errors import UserError
from ..files import staged
from ..imaging.arrays import Floats
from ..imaging.color import quantise
from ..jobs import requests
from ..panorama import masks, store
from ..panorama.rgbd import Rgbd
from ..panorama.sphere import direction
from ..settings import MachineSettings
from .reporter import JobReporter

if TYPE_CHECKING:
    from ..engine.models.cache import ModelCache


@functools.cache
def _models() -> "ModelCache":
    from ..engine.models.cache import ModelCache

    return ModelCache(MachineSettings())


def perform(request: requests.EngineRequest, reporter: JobReporter) -> dict[str, str]:
    if isinstance(request, requests.Download):
        fetch(MODELS[request.model], request.machine, reporter)
        return {}
    reporter.progress("Starting the engine")
    from ..engine.models import devices
    from ..engine.pipelines import text_to_panorama

    models = _models()
    models.machine = request.machine
    if isinstance(request, requests.Generate | requests.Remix | requests.Repaint):
        reporter.wants_preview = request.live_preview
    match request:
        case requests.Generate():
            store.save(text_to_panorama.generate(request.settings, models, reporter), request.output)
        case requests.Edit():
            made = _edit(request, store.load(request.source), models, reporter)
            reporter.progress("Saving")
            store.save(replace(made, origin=replace(made.origin, parent=request.source.name)), request.output)
        case requests.UpscaleTexture():
            _upscale_texture(request, models, reporter)
        case requests.DescribeDevice():
            return devices.describe(request.machine)
        case requests.Verify():
            return _verify(request, models, reporter)
    return {}


def _verify(request: requests.Verify, models: "ModelCache", reporter: JobReporter) -> dict[str, str]:
    from ..engine.pipelines.verify import verify

    verdict = verify(models, reporter, request.model)
    facts = {
        name: f"{value:.4f}, published {verdict.expected[name]:.4f}"
        for name, value in verdict.measured.items()
    }
    if not verdict.agrees:
        figures = "; ".join(f"{name} {text}" for name, text in facts.items())
        raise UserError(
            f"{verdict.model} does not give the published figures: {figures}.",
            "Check that these are the weights of Intel/ldm3d-4c. If so, report this with doctor's output.",
        )
    return facts | {"Verified": f"{verdict.model} gives the published figures"}


def _edit(request: requests.Edit, source: Rgbd, models: "ModelCache", reporter: JobReporter) -> Rgbd:
    from ..engine.pipelines import depth_estimation, img2img, inpaint
    from ..engine.pipelines.upscale import pictures

    match request:
        case requests.Upscale():
            return pictures.upscale(source, request.settings, models, reporter)
        case requests.Remix():
            return img2img.remix(source, request.settings, models, reporter)
        case requests.Repaint():
            return inpaint.repaint(source, _mask(request.region), request.settings, models, reporter)
        case requests.EstimateDepth():
            return depth_estimation.estimate_depth(source, request.settings, request.machine, reporter)
    raise TypeError(f"Unknown request {request}")


def _mask(region: requests.Region) -> Floats:
    if region.mask:
        return masks.read_mask(region.mask)
    return masks.view_mask(direction(np.radians(region.right), np.radians(region.up)), region.width)


def _upscale_texture(request: requests.UpscaleTexture, models: "ModelCache", reporter: JobReporter) -> None:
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
