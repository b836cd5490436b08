"""Upscaling panoramas and textures."""

import time
from pathlib import Path

import numpy as np

from ..catalog import SR
from ..engine.models.cache import ModelCache
from ..engine.models.warm import warm_models
from ..engine.pipelines.upscale import pictures
from ..engine.pipelines.upscale.fast import FastUpscaler
from ..files import staged
from ..imaging.arrays import Floats
from ..imaging.color import quantise
from ..imaging.png import write_png
from ..jobs import upscale_times
from ..jobs.requests import ResultFolder
from ..panorama.rgbd import Rgbd
from ..panorama.source import Source
from ..progress import Reporter
from ..settings import MachineSettings, UpscaleSettings
from .reporter import JobReporter


def upscale_panorama(
    source: Source, settings: UpscaleSettings, machine: MachineSettings, reporter: Reporter
) -> Rgbd:
    height, width = source.rgbd.color.shape[:2]
    settings = settings.plan(width, height, source.rgbd.facts.upscaler)[0]
    upscaler = _upscaler(settings, machine, reporter)
    if not isinstance(upscaler, FastUpscaler):
        # Downloading and loading are no part of the time that is recorded.
        upscaler.run(SR, settings, reporter, lambda model: None)
    start = time.monotonic()
    made = pictures.upscale(source.rgbd, settings, upscaler, reporter)
    upscale_times.record(machine.data_path, settings, made.color[..., 0].size, time.monotonic() - start)
    return made


def upscale_texture(
    reporter: JobReporter,
    machine: MachineSettings,
    source: Path,
    settings: UpscaleSettings,
    floats: list[str],
    normals: list[str],
    output: ResultFolder,
) -> None:
    """`source` is an .npz of float `color` and, where there is a partner, `depth`.

    Further arrays are the material's other maps: those named in `normals` are normal maps.
    `output` gets each as a .png, and also as an .npy if it is among `floats`.
    """

    def save(name: str, values: Floats | None) -> None:
        if values is None:
            return
        reporter.progress("Saving")
        if name in floats:
            np.save(folder / f"{name}.npy", values)
        levels = quantise(values, np.uint16 if name == "depth" else np.uint8)
        write_png(levels, folder / f"{name}.png")

    upscaler = _upscaler(settings, machine, reporter)
    with np.load(source) as arrays, staged(output.path) as folder:
        folder.mkdir()
        # The quick ones first, so that no fault in them can waste the slow one.
        if maps := [name for name in arrays if name not in ("color", "depth")]:
            fast = (
                upscaler
                if isinstance(upscaler, FastUpscaler)
                else pictures.fast_if_at_hand(machine, reporter)
            )
            for name in maps:
                save(name, pictures.upscale_map(arrays[name], name in normals, settings, fast, reporter))
        if "color" in arrays:
            color, depth = pictures.upscale_texture(
                arrays["color"], arrays.get("depth"), settings, upscaler, reporter
            )
            save("color", color)
            save("depth", depth)


def _upscaler(
    settings: UpscaleSettings, machine: MachineSettings, reporter: Reporter
) -> FastUpscaler | ModelCache:
    if settings.upscaler == "fast":
        # Past the cache, so that the model that generates stays warm.
        return FastUpscaler.load(settings.model, machine, reporter)
    return warm_models(machine)
