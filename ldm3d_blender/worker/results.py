"""Saving the panorama that a job has made."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from ..jobs.requests import ResultFolder
from ..panorama import library, store
from ..panorama.rgbd import Rgbd
from ..panorama.shape.stored import StoredShape
from ..panorama.shape.updating import solved
from ..progress import Reporter

SOLVING = "Solving the shape"


def save_result(
    made: Rgbd,
    output: ResultFolder,
    reporter: Reporter,
    shape: StoredShape | Future[StoredShape] | None = None,
) -> None:
    """A panorama is solved here, once, while its pictures are written, unless its `shape` is given."""
    with ThreadPoolExecutor(1) as pool:
        if shape is None and made.projection == "equirectangular":
            shape = pool.submit(solved, made)
        reporter.progress(SOLVING if isinstance(shape, Future) and not made.origin.keeps_shape else "Saving")
        # A job may take minutes, in which its place may be taken.
        store.save(made, output.path, shape, rescue=partial(library.keep, output.data_folder))
