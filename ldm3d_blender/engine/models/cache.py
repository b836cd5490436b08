"""Finding the model that a job asks for, and keeping it warm for the next."""

import gc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import torch

from ...catalog import SR, HubModel
from ...progress import Reporter
from ...settings import MachineSettings, SamplingSettings
from ..sampling.loop import NotFinite
from . import hub
from .checkpoint import Checkpoint, damaged
from .devices import Device, choose
from .loading import load_model
from .memory import give_back, out_of_memory_advice
from .model import Model

T = TypeVar("T")


class ModelCache:
    """Holds one model at a time. `machine` may be replaced between jobs."""

    def __init__(self, machine: MachineSettings) -> None:
        self.machine = machine
        self._model: Model | None = None
        self._key: tuple[Path, HubModel, Device] | None = None
        self._failed_in_half: set[tuple[Path, str]] = set()

    def run(
        self, published: HubModel, settings: SamplingSettings, reporter: Reporter, job: Callable[[Model], T]
    ) -> T:
        """Run `job` on the model; again in float32 if it meets NaN, and without graphs if memory runs out.

        Any other lack of memory becomes a UserError.
        """
        device = choose(self.machine, reporter)
        while True:
            with out_of_memory_advice(device.kind):
                try:
                    return job(self.load(published, settings, reporter))
                except NotFinite:
                    self._distrust_half(reporter)
                except torch.OutOfMemoryError:
                    if not (self._model and self._model.graphed):
                        raise
                    self._model.graphed = None
                finally:
                    # Blender's viewport and renders want it next.
                    give_back(device.kind)

    def load(self, published: HubModel, settings: SamplingSettings, reporter: Reporter) -> Model:
        """The `published` model, or the one that the settings or the machine name in its place."""
        device = choose(self.machine, reporter)
        source = hub.locate(published, settings.model, self.machine, reporter)
        if settings.reference:
            device = Device(device.kind, torch.float32, half_weights=False)
        elif (source.folder, device.kind) in self._failed_in_half:
            device = replace(device, dtype=torch.float32, attention="")
        key = source.folder, published, device
        if self._model is None or self._key != key:
            checkpoint = Checkpoint.open(source.folder, upscales=published == SR)
            self.release()
            self._key = key
            self._model = load_model(
                checkpoint, source.name, source.revision, device, reporter, self.machine.data_path
            )
        return self._model

    def release(self) -> None:
        if self._key:
            kind = self._key[2].kind
            self._model = self._key = None
            gc.collect()
            give_back(kind)

    def _distrust_half(self, reporter: Reporter) -> None:
        assert self._key
        folder, _, device = self._key
        if device.dtype == torch.float32:
            raise damaged(folder, "it gives NaN even in float32")
        self._failed_in_half.add((folder, device.kind))
        reporter.notice(
            f"This device gave NaN in {device.precision}. Starting again in float32, which is slower."
        )
