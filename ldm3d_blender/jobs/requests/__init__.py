"""What a worker can be asked to do. Each request names the files that its results go to.

A request is performed by the module of `worker` that has the same name as its own.
"""

from dataclasses import dataclass
from pathlib import Path

from ...errors import UserError
from ...settings import MachineSettings


@dataclass(frozen=True)
class Request:
    """Runs in a process of its own under the caller's Python, so it works with no runtime."""

    @property
    def subject(self) -> str:
        return type(self).__module__.rpartition(".")[2]


@dataclass(frozen=True)
class EngineRequest(Request):
    """Needs torch. These take turns in one worker, which keeps its model warm."""

    machine: MachineSettings


@dataclass(frozen=True)
class Edit(EngineRequest):
    """Makes the panorama folder `output` from the folder `source`."""

    source: Path
    output: Path


@dataclass(frozen=True)
class Region:
    """A picture whose white is to change; without one, a disc around a direction, in degrees."""

    mask: Path | None = None
    right: float = 0.0
    up: float = 0.0
    width: float = 60.0

    def __post_init__(self) -> None:
        if not (abs(self.right) <= 360 and abs(self.up) <= 90 and 0 < self.width <= 360):
            raise UserError(
                "The look is out of range.", "Give degrees: right within ±360, up ±90, width up to 360."
            )
