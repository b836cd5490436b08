"""The models that stay loaded between the jobs of one process."""

import functools

from ...settings import MachineSettings
from .cache import ModelCache


def warm_models(machine: MachineSettings) -> ModelCache:
    models = _cache()
    models.machine = machine
    return models


@functools.cache
def _cache() -> ModelCache:
    return ModelCache(MachineSettings())
