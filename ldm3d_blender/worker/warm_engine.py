"""The engine that stays loaded between jobs. Importing torch takes seconds, so it is put off until used."""

import functools
from typing import TYPE_CHECKING

from ..jobs.requests import EngineRequest
from ..settings import MachineSettings
from .reporter import JobReporter

if TYPE_CHECKING:
    from ..engine.models.cache import ModelCache


def models_for(request: EngineRequest, reporter: JobReporter) -> "ModelCache":
    reporter.progress("Starting the engine")
    models = _models()
    models.machine = request.machine
    return models


@functools.cache
def _models() -> "ModelCache":
    from ..engine.models.cache import ModelCache

    return ModelCache(MachineSettings())
