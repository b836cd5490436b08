"""Tasks that find a panorama's objects, pick one, and remove it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from ... import edits
from ...errors import UserError
from ...files import delete_folder
from ...imaging.arrays import Mask
from ...jobs import work
from ...jobs.protocol import Notice
from ...jobs.requests import Region, call_engine
from ...jobs.runner import Steps
from ...panorama import library, store
from ...panorama.objects.picking import ray_toward, stored_object
from ...panorama.record import Record
from ...settings import MachineSettings
from ...settings.options import Settings
from ..setup import missing
from .editing import edit

T = TypeVar("T")


def find_objects(machine: MachineSettings, source: Path, output: Path | None = None) -> Steps[Path]:
    """`source` with its objects, and its shape solved again with them. The model is fetched if need be."""
    return edit(machine, edits.FIND_OBJECTS, source, Settings(), output)


def can_find_objects(machine: MachineSettings) -> bool:
    """Without a download."""
    lacking = missing(machine, "objects")
    return not (lacking.runtime or lacking.models)


def found_unasked(machine: MachineSettings, made: Record, find: Callable[[], Steps[T]]) -> Steps[T | None]:
    """What `find` gives, if a new panorama should get its objects unasked. A failure is only a notice."""
    if not (can_find_objects(machine) and made.facts.has_depth) or made.origin.settings.get("reference"):
        return None
    try:
        return (yield from find())
    except UserError as error:
        yield Notice(f"No objects were found. {error}")
        return None


def with_objects(
    machine: MachineSettings,
    make: Callable[[Path | None], Steps[Path]],
    output: Path | None = None,
    scratch: Path | None = None,
) -> Steps[Path]:
    """The new panorama that the task `make` writes to a given path, with the objects `found_unasked`.

    What is not `output` goes to `scratch`, or else to the history.
    """
    if not can_find_objects(machine):
        return (yield from make(output))
    made = yield from make(scratch and scratch / "made")
    find = partial(find_objects, machine, made, output or (scratch and scratch / "found"))
    if not (result := (yield from found_unasked(machine, store.read_record(made), find))):
        if not output:
            return made
        store.copy(made, result := output)
    if not scratch:
        forget(machine, made.name)
    return result


def forget(machine: MachineSettings, name: str) -> None:
    """Take a new panorama out of the history, once its finished form is stored."""
    delete_folder(library.location(machine.data_path) / library.safe_name(name))


def object_at(machine: MachineSettings, source: Path, right: float, up: float) -> Steps[Mask]:
    """The thing at these degrees from straight ahead: a stored object, or else what the model outlines."""
    ray = ray_toward(right, up)
    store.read_panorama_record(source)
    if (mask := stored_object(store.load_objects(source), ray)) is None:
        mask = yield from call_engine(work.objects.outline, machine, source, ray)
    if not mask.any():
        raise UserError("Nothing was recognised there.", "Try the middle of the thing, or paint a mask.")
    return mask


def remove(machine: MachineSettings, source: Path, region: Region, output: Path | None = None) -> Steps[Path]:
    return edit(machine, edits.REMOVE, source, Settings(), output, region)
