"""Reading a user's pictures into a panorama folder."""

from dataclasses import replace
from pathlib import Path

from PIL import Image

from ..files import staged
from ..jobs.requests.importing import Import
from ..panorama import store
from ..panorama.coverage import filled_mask
from ..panorama.reading.openimageio import write_exr
from ..panorama.reading.readers import Reading, read_faces, read_pair, read_panorama
from ..settings.importing import CUBE_FACES
from .reporter import JobReporter
from .results import save_new

MASK = "mask.png"


def perform(request: Import, reporter: JobReporter) -> dict[str, str]:
    reporter.progress("Reading the pictures")
    reading = _read(request)
    reporter.progress("Saving")
    rgbd = reading.rgbd
    if reading.light is not None:
        rgbd = replace(rgbd, exr=write_exr(reading.light, reporter.job.path / store.EXR))
        # At 16K this frees 1.6 GB before the rest is encoded.
        reading = replace(reading, light=None)
    save_new(rgbd, request.output, reporter)
    if (filled := filled_mask(rgbd.origin)) is not None:
        with staged(request.output / MASK) as partial:
            Image.fromarray(filled > 0.5).save(partial)
    # Doubts come first, because the panel shows only the start.
    return {"summary": "\n".join([*reading.doubts, reading.summary])}


def _read(request: Import) -> Reading:
    paths = [Path(name) for name in request.files]
    if len(paths) == CUBE_FACES:
        return read_faces(paths, request.settings)
    color, depth = paths[0], paths[1] if len(paths) > 1 else None
    if request.flat == "never":
        return read_panorama(color, depth, request.settings)
    return read_pair(color, depth, request.settings, as_flat=request.flat == "always")
