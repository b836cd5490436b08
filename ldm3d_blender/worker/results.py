"""Saving a job's panorama together with its shape."""

from dataclasses import replace
from pathlib import Path

from ..jobs.requests import Edit
from ..panorama import store
from ..panorama.rgbd import Rgbd
from ..panorama.shape.stored import StoredShape
from ..panorama.shape.updating import solved, up_to_date
from .reporter import JobReporter

SOLVING = "Solving the shape"


def save_new(made: Rgbd, folder: Path, reporter: JobReporter, shape: StoredShape | None = None) -> None:
    """A panorama is solved here, once, unless its `shape` is given."""
    if shape is None and made.projection == "equirectangular":
        reporter.progress(SOLVING)
        shape = solved(made)
    reporter.progress("Saving")
    store.save(made, folder, shape)


def save_edit(request: Edit, made: Rgbd, reporter: JobReporter) -> None:
    made = replace(made, origin=replace(made.origin, parent=request.source.name))
    shape = None
    if made.projection == "equirectangular":
        reporter.progress(SOLVING)
        shape = _inherited_shape(request.source, made)
    save_new(made, request.output, reporter, shape)


def _inherited_shape(source: Path, made: Rgbd) -> StoredShape:
    """An upscale and Keep Shape keep the source's shape, and a repaint all of it outside the region."""
    stored = store.load_shape(source)
    if not made.origin.keeps_shape:
        return solved(made, stored.place if stored else "auto")
    stored = up_to_date(stored, store.load(source))
    if made.origin.operation == "upscale":
        return StoredShape.of(stored.shape, made.depth, stored.place)
    return up_to_date(stored, made, is_repaint=True)
