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
from ...panorama import store
from ...panorama.objects.prop import Prop
from ...panorama.shape.stored import StoredShape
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
from .correcting import check_can_follow, drop_regions_of_removed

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
    if (found := ref.find()) and embedded.comes_from(found, ref.panorama):
        selected_region.change(found, mask, mode)


def remove(machine: MachineSettings, obj: Object, region: Region, lifts: bool = False) -> Steps[Object]:
    """Take what is in the region out of the world, with its shadow."""
    check_can_follow(obj)
    corrections, selected = corrections_of(obj), selected_region.as_text(obj)
    made: dict[str, tuple[Prop | None, StoredShape | None]] = {}

    def make(source: Path) -> Steps[Path]:
        folder = yield from objects.remove(machine, source, region)
        prop = (yield from call(work.objects.lift, source, folder, region, corrections)) if lifts else None
        made[folder.name] = prop, store.load_shape(source) if corrections.regions else None
        return folder

    obj = result = yield from edit(obj, make, "Lift Out" if lifts else REMOVE.label, is_quick=True)
    prop, before = made.get(embedded.panorama_name(obj), (None, None))
    # The artist may have clicked the next thing already.
    if selected_region.as_text(obj) == selected:
        selected_region.clear(obj)
    if prop:
        result = add_prop(obj, prop)
        yield Notice("Only the side that was seen is real. Its back is a guess.")
    if before:
        yield from drop_regions_of_removed(obj, before)
    return result


def lift_out(machine: MachineSettings, obj: Object, region: Region) -> Steps[Object]:
    """As `remove`, leaving the thing where it stood as an object of its own, which is returned."""
    return remove(machine, obj, region, lifts=True)
