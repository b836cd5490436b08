"""Saving what a job made of a panorama."""

from dataclasses import replace

from ..jobs.requests import Edit
from ..panorama import store
from ..panorama.rgbd import Rgbd
from .reporter import JobReporter


def save_edit(request: Edit, made: Rgbd, reporter: JobReporter) -> None:
    reporter.progress("Saving")
    store.save(replace(made, origin=replace(made.origin, parent=request.source.name)), request.output)
