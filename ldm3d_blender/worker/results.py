"""Saving a job's panorama together with its shape."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..jobs.requests import Edit
from ..jobs.requests.repairing import BlendSeam
from ..panorama import store
from ..panorama.corrections.applying import corrected
from ..panorama.corrections.description import Corrections
from ..panorama.repairs.light import follow_color
from ..panorama.rgbd import Rgbd
from ..panorama.shape.distances import Shape
from ..panorama.shape.stored import StoredShape
from ..panorama.shape.updating import solved, up_to_date
from .reporter import JobReporter

SOLVING = "Solving the shape"
NOTICEABLE_LOSS = 0.2


def save_new(made: Rgbd, folder: Path, reporter: JobReporter, shape: StoredShape | None = None) -> None:
    """A panorama is solved here, once, unless its `shape` is given."""
    if shape is None and made.projection == "equirectangular":
        reporter.progress(SOLVING)
        shape = solved(made)
    reporter.progress("Saving")
    store.save(made, folder, shape)


def save_edit(request: Edit | BlendSeam, made: Rgbd, reporter: JobReporter) -> None:
    made = replace(made, origin=replace(made.origin, parent=request.source.name))
    shape = None
    if made.projection == "equirectangular":
        reporter.progress(SOLVING)
        shape = _inherited_shape(request.source, made)
    save_new(made, request.output, reporter, shape)


def save_repaint(request: Edit | BlendSeam, source: Rgbd, made: Rgbd, reporter: JobReporter) -> None:
    """`made` is `source` with some of its colour changed. Its HDR colour changes in the same places."""
    if source.exr:
        # Imported here: few panoramas need it, and it is slow to load.
        from ..panorama.reading import openimageio

        reporter.progress("Carrying over the HDR colour")
        light = openimageio.read(source.exr).channels.astype(np.float32)
        if (lost := follow_color(light, source.color, made.color)) > NOTICEABLE_LOSS:
            reporter.notice(f"A lamp or the sun was painted over, so the world gives {lost:.0%} less light.")
        made = replace(made, exr=openimageio.write_exr(light, reporter.job.path / store.EXR))
    save_edit(request, made, reporter)


def shape_as_built(folder: Path, source: Rgbd, corrections: Path | None, reporter: JobReporter) -> Shape:
    """The shape of `source`, which is stored in `folder`, with the artist's saved corrections."""
    shape = up_to_date(store.load_shape(folder), source).shape
    return corrected(shape, Corrections.load(corrections), reporter) if corrections else shape


def _inherited_shape(source: Path, made: Rgbd) -> StoredShape:
    """An upscale and Keep Shape keep the source's shape, and a repaint all of it outside the region."""
    stored = store.load_shape(source)
    if not made.origin.keeps_shape:
        return solved(made, stored.place if stored else "auto")
    stored = up_to_date(stored, store.load(source))
    if made.origin.operation == "upscale":
        return StoredShape.of(stored.shape, made.depth, stored.place)
    return up_to_date(stored, made, is_repaint=True)
