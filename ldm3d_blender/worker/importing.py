"""Reading a user's pictures into a panorama folder."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from ..jobs.requests import ResultFolder
from ..panorama import store
from ..panorama.reading.openimageio import write_exr
from ..panorama.reading.readers import Reading, read_faces, read_pair, read_panorama
from ..settings.importing import CUBE_FACES, ImportSettings
from .reporter import JobReporter
from .results import save_result

# When the result is a flat picture and not a panorama.
Flat = Literal["never", "allowed", "always"]


def import_pictures(
    reporter: JobReporter, paths: list[Path], settings: ImportSettings, flat: Flat, output: ResultFolder
) -> str:
    """One picture, a picture and its depth, or six cube faces. Returns what the user should be told."""
    reporter.progress("Reading the pictures")
    reading = _read(paths, settings, flat)
    reporter.progress("Saving")
    rgbd = reading.rgbd
    if reading.light is not None:
        rgbd = replace(rgbd, exr=write_exr(reading.light, reporter.job.path / store.EXR))
        # At 16K this frees 1.6 GB before the rest is encoded.
        reading = replace(reading, light=None)
    save_result(rgbd, output, reporter)
    # Doubts come first, because the panel shows only the start.
    return "\n".join([*reading.doubts, reading.summary])


def _read(paths: list[Path], settings: ImportSettings, flat: Flat) -> Reading:
    if len(paths) == CUBE_FACES:
        return read_faces(paths, settings)
    color, depth = paths[0], paths[1] if len(paths) > 1 else None
    if flat == "never":
        return read_panorama(color, depth, settings)
    return read_pair(color, depth, settings, as_flat=flat == "always")
