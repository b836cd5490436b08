"""Requests for the runtime, the models and the device."""

from dataclasses import dataclass

from ...settings import MachineSettings
from . import EngineRequest, Request


@dataclass(frozen=True)
class InstallRuntime(Request):
    machine: MachineSettings


@dataclass(frozen=True)
class RemoveDownloads(Request):
    machine: MachineSettings
    models_too: bool


@dataclass(frozen=True)
class Download(EngineRequest):
    model: str


@dataclass(frozen=True)
class DescribeDevice(EngineRequest):
    """With `afresh`, what the self-test found before is forgotten."""

    afresh: bool = False


@dataclass(frozen=True)
class Preload(EngineRequest):
    """Load the model that generates, from what is on this computer."""


@dataclass(frozen=True)
class Verify(EngineRequest):
    model: str
