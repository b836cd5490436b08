"""Reading a user's pictures into a panorama folder."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..jobs.requests.importing import Import
from ..panorama import store
from ..panorama.reading.decoding import Source
from ..panorama.reading.readers import read_pair, read_panorama
from .reporter import JobReporter

if TYPE_CHECKING:
    pass


def perform(request: Import, reporter: JobReporter) -> dict[str, str]:
    reporter.progress("Reading the pictures")
    color = Source(request.color.path, request.color.pixels)
    depth = Source(request.depth.path, request.depth.pixels) if request.depth else None
    reading = (read_pair if request.allow_flat else read_panorama)(color, depth, request.settings)
    reporter.progress("Saving")
    files = filter(None, (request.color, request.depth))
    exr = next((each.exr for each in files if each.path == reading.color_file), None)
    store.save(replace(reading.rgbd, exr=exr), request.output)
    return {"summary": reading.summary}
