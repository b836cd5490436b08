"""The one description of a job: a call of a function in `worker`.

In a task, `plan = yield from call(work.building.fit_room, folder)` runs that function in another process.
Its arguments and result are type-checked like those of any call.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

from ..errors import UserError
from ..settings import MachineSettings

if TYPE_CHECKING:
    from ..imaging.arrays import Floats
    from ..worker.reporter import JobReporter

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class ResultFolder:
    """Where a job puts a new folder. If that place is taken meanwhile, it goes under `data_folder`."""

    path: Path
    data_folder: Path


@dataclass(frozen=True)
class Request(Generic[R]):
    """`function` is a dotted name within `worker`. With an `engine`, it takes turns with the other requests
    that need torch, in the worker that keeps a model warm. Otherwise it gets a process under the caller's
    Python, and so needs no runtime."""

    function: str
    arguments: tuple[Any, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)
    engine: MachineSettings | None = None
    wants_preview: bool = False

    def __iter__(self) -> Generator[Request[Any], Any, R]:
        result: R = yield self
        return result

    def calls(self, function: Callable[..., Any]) -> bool:
        return self.function == str(function)

    @property
    def outputs(self) -> list[Path]:
        """The folders that the job stages, which its owner clears away if it is killed."""
        given = (*self.arguments, *self.keywords.values())
        flat = (item for each in given for item in (each if isinstance(each, list) else [each]))
        return [each.path for each in flat if isinstance(each, ResultFolder)]


def call(
    function: Callable[Concatenate[JobReporter, P], R], *arguments: P.args, **keywords: P.kwargs
) -> Request[R]:
    """`function` comes from `jobs.work`."""
    return Request(str(function), arguments, keywords)


def call_engine(
    function: Callable[Concatenate[JobReporter, MachineSettings, P], R],
    machine: MachineSettings,
    *arguments: P.args,
    **keywords: P.kwargs,
) -> Request[R]:
    """As `call`, for a function that needs torch."""
    return replace(call(function, machine, *arguments, **keywords), engine=machine)


@dataclass(frozen=True, eq=False)
class Region:
    """Where an edit acts: the white of `mask`, which is a picture's file or its values from 0 to 1.
    Without one, a disc around a direction, in degrees."""

    mask: Path | Floats | None = None
    right: float = 0.0
    up: float = 0.0
    width: float = 60.0

    def __post_init__(self) -> None:
        if not (abs(self.right) <= 360 and abs(self.up) <= 90 and 0 < self.width <= 360):
            raise UserError(
                "The look is out of range.", "Give degrees: right within ±360, up ±90, width up to 360."
            )
