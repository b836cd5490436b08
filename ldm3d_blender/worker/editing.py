"""Running any of `edits`: its pipeline, then what the result inherits."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..edits import Edit
from ..imaging.arrays import Floats
from ..jobs.protocol import find
from ..jobs.requests import Region, ResultFolder
from ..panorama import masks, store
from ..panorama.corrections.description import Corrections
from ..panorama.inheritance import inherited, inherited_shape, with_second_depth
from ..panorama.repairs.light import follow_color
from ..panorama.rgbd import Rgbd
from ..panorama.source import Source
from ..panorama.sphere import direction
from ..settings import MachineSettings
from ..settings.options import Settings
from .reporter import JobReporter
from .results import save_result

NOTICEABLE_LOSS = 0.2


def run(
    reporter: JobReporter,
    machine: MachineSettings,
    edit: Edit,
    folder: Path,
    settings: Settings,
    region: Region | None,
    corrections: Corrections,
    output: ResultFolder,
) -> None:
    source = Source(folder, corrections, region_mask(region) if region else None, reporter)
    save_edited(source, find(edit.pipeline)(source, settings, machine, reporter), edit, output, reporter)


def save_edited(source: Source, drawn: Rgbd, edit: Edit, output: ResultFolder, reporter: JobReporter) -> None:
    """What a pipeline has `drawn`, with all that it inherits. Its shape is found while it is written."""
    made = inherited(source, drawn, edit)
    if edit.changes == "region" and made.exr:
        made = replace(made, exr=_followed_light(made.exr, source.rgbd, made, reporter))
    elif source.rgbd.exr and not made.exr:
        reporter.notice("A remix has no HDR colour, so it lights the scene from its 8 bits.")
    if made.projection == "flat":
        save_result(made, output, reporter)
        return
    with ThreadPoolExecutor(1) as pool:
        shape = pool.submit(inherited_shape, source, made, edit, drawn)
        save_result(with_second_depth(source, made, edit, shape.result), output, reporter, shape)


def region_mask(region: Region) -> Floats:
    if region.mask is None:
        return masks.view_mask(direction(np.radians(region.right), np.radians(region.up)), region.width)
    return masks.read_mask(region.mask) if isinstance(region.mask, Path) else region.mask


def _followed_light(exr: Path, before: Rgbd, after: Rgbd, reporter: JobReporter) -> Path:
    """The HDR colour, changed where the 8-bit colour has been."""
    # Imported here: few panoramas need it, and it is slow to load.
    from ..panorama.reading import openimageio

    reporter.progress("Carrying over the HDR colour")
    light = openimageio.read(exr).channels.astype(np.float32)
    if (lost := follow_color(light, before.color, after.color)) > NOTICEABLE_LOSS:
        reporter.notice(f"A lamp or the sun was painted over, so the world gives {lost:.0%} less light.")
    return openimageio.write_exr(light, reporter.job.path / store.EXR)
