"""Tasks that find a world's objects, select them, and take them out."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...edits import FIND_OBJECTS, REMOVE
from ...files import scratch_folder
from ...jobs import work
from ...jobs.protocol import Notice
from ...jobs.requests import Region, call
from ...jobs.runner import ApplyStep, Steps
from ...panorama.objects.prop import Prop
from ...scene.guides.corrections import corrections_of
from ...scene.viewport import selected_region
from ...scene.world import embedded
from ...scene.world.destination import WorldRef
from ...scene.world.lifted import add_prop
from ...scene.world.linked import refuse_linked
from ...settings import MachineSettings
from ...settings.options import Settings
from ..panoramas import objects
from .building import apply_edit, edit, found_again, unpack

if TYPE_CHECKING:
    from bpy.types import Object


def find_objects(machine: MachineSettings, obj: Object) -> Steps[Object]:
    """Find the world's objects, and solve its shape again with them."""
    return apply_edit(machine, obj, FIND_OBJECTS, Settings())


def finished(machine: MachineSettings, obj: Object, made: Path) -> Steps[Object]:
    """A world that has just been built from the new folder `made`, with its objects if they are wanted."""
    ref, record = WorldRef.to(obj), embedded.record(obj)
    # The artist may have swapped in a stored panorama meanwhile, whose shape must stay.
    if made.name not in (ref.panorama, record.origin.parent):
        return obj
    if not (
        found := (yield from objects.found_unasked(machine, record, partial(find_objects, machine, obj)))
    ):
        # A failed attempt was a wait, which undo may have crossed.
        return found_again(ref)
    objects.forget(machine, ref.panorama)
    return found


def select(
    machine: MachineSettings, obj: Object, right: float, up: float, mode: selected_region.Mode = "SET"
) -> Steps[None]:
    """Select the thing at these degrees from straight ahead, add it to the selection, or take it away."""
    refuse_linked(obj)
    ref = WorldRef.to(obj)
    if (mask := selected_region.object_at(obj, right, up)) is None:
        with scratch_folder() as scratch:
            mask = yield from objects.object_at(machine, unpack(obj, scratch), right, up)
    yield ApplyStep("Select")
    # An answer about a picture that the world no longer shows is dropped.
    if (found := ref.find()) and embedded.panorama_name(found) == ref.panorama:
        selected_region.change(found, mask, mode)


def remove(machine: MachineSettings, obj: Object, region: Region) -> Steps[Object]:
    """Take what is in the region out of the world, with its shadow."""
    obj = yield from apply_edit(machine, obj, REMOVE, Settings(), region)
    selected_region.clear(obj)
    return obj


def lift_out(machine: MachineSettings, obj: Object, region: Region) -> Steps[Object]:
    """As `remove`, leaving the thing where it stood as an object of its own, which is returned."""
    corrections, props = corrections_of(obj), list[Prop]()

    def make(source: Path) -> Steps[Path]:
        props.append((yield from call(work.objects.lift, source, region, corrections)))
        return (yield from objects.remove(machine, source, region))

    obj = yield from edit(obj, make, "Lift Out")
    selected_region.clear(obj)
    yield Notice("Only the side that was seen is real. Its back is a guess.")
    return add_prop(obj, props[0])
