"""The models that stay loaded between the jobs of one process."""

import functools
from typing import TYPE_CHECKING

from ...settings import MachineSettings

if TYPE_CHECKING:
    from .cache import ModelCache


def warm_models(machine: MachineSettings) -> "ModelCache":
    models = _cache()
    models.machine = machine
    return models


@functools.cache
def _cache() -> "ModelCache":
    # Imported here: the Fast upscaler does without diffusers, which takes seconds to load.
    from .cache import ModelCache

    return ModelCache(MachineSettings())
