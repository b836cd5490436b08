"""Tasks that find a panorama's objects, pick one, and remove it."""

from pathlib import Path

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


def find_objects(machine: MachineSettings, source: Path, output: Path | None = None) -> Steps[Path]:
    """`source` with its objects, and its shape solved again with them. The model is fetched if need be."""
    return edit(machine, edits.FIND_OBJECTS, source, Settings(), output)


def can_find_objects(machine: MachineSettings) -> bool:
    """Without a download."""
    lacking = missing(machine, "objects")
    return not (lacking.runtime or lacking.models)


def wants_objects(machine: MachineSettings, made: Record) -> bool:
    """Whether the objects of a new panorama should be found without being asked for."""
    return can_find_objects(machine) and made.facts.has_depth and not made.origin.settings.get("reference")


def with_objects(machine: MachineSettings, made: Path, output: Path | None = None) -> Steps[Path]:
    """`find_objects` in place of a panorama that the caller has just made, if it `wants_objects`.

    A failure is only a notice.
    """
    if not wants_objects(machine, store.read_record(made)):
        return made
    try:
        found = yield from find_objects(machine, made, output)
    except UserError as error:
        yield Notice(f"No objects were found. {error}")
        return made
    if made.parent == library.location(machine.data_path):
        forget(machine, made.name)
    return found


def forget(machine: MachineSettings, name: str) -> None:
    """Take a new panorama out of the history, once the same one with its objects is there."""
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
