"""Tasks that correct a world's shape. Each is one undo step, taken once its new mesh is ready."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...errors import UserError
from ...files import scratch_folder
from ...jobs import work
from ...jobs.protocol import Notice
from ...jobs.requests import call
from ...jobs.runner import ApplyStep, Steps
from ...panorama.corrections.description import Corrections, RegionCorrection
from ...panorama.shape.stored import StoredShape
from ...scene.blender import pixels
from ...scene.blender.context import is_linked
from ...scene.guides import objects
from ...scene.guides.corrections import can_follow, corrections_of, is_behind, regions_of, set_regions
from ...scene.world import embedded, lifecycle
from ...scene.world.destination import WorldRef
from ...scene.world.linked import refuse_linked
from ...settings.building import RoomSettings
from .building import build_again, found_again, unpack

if TYPE_CHECKING:
    from bpy.types import Object

AS_FOUND = RoomSettings()
REGION_NAMES = {"flatten": "Flatten", "distance": "Set Distance", "sky": "Make Sky"}


def use_as_guides(obj: Object, meshes: list[Object]) -> Steps[None]:
    """Make `meshes` guides of the world `obj`: the surfaces near them move onto them."""
    meshes = [each for each in meshes if each not in objects.guides_of(obj)]
    if not meshes:
        raise UserError(
            "No new mesh is selected.", "Put a plane or a box where a surface belongs, and select it."
        )
    for each in meshes:
        objects.check_usable(obj, each)
    now, chosen = corrections_of(obj), {each.session_uid for each in meshes}
    added = objects.triangles(obj, meshes)

    def keep(world: Object) -> None:
        for each in objects.with_ids(chosen):
            objects.make_guide(world, each)

    yield from _correct(obj, replace(now, guides=now.guides + added), "Use as Guide", keep)


def release_guide(obj: Object, guide: Object) -> Steps[None]:
    """Stop the world following `guide`."""
    if guide.parent != obj:
        raise UserError(f"{guide.name} is not a guide of {obj.name}.", "Select its own world first.")
    others = objects.triangles(obj, [each for each in objects.guides_of(obj) if each != guide])
    chosen = {guide.session_uid}

    def keep(world: Object) -> None:
        objects.forget(world, chosen)

    yield from _correct(obj, Corrections(others, regions_of(obj)), "Remove Guide", keep)


def fit_room(obj: Object, settings: RoomSettings = AS_FOUND) -> Steps[Object]:
    """Add and select a guide that follows the solved walls and ceiling. Returns the guide."""
    check_can_follow(obj)
    if fitted := [each for each in objects.guides_of(obj) if objects.is_fitted(each)]:
        raise UserError(f"{fitted[0].name} already fits this room.", "Edit it, or remove it and fit again.")
    ref = WorldRef.to(obj)
    with scratch_folder() as scratch:
        plan = yield from call(work.building.fit_room, unpack(obj, scratch), settings)
    yield ApplyStep()
    obj = found_again(ref)
    now, made = corrections_of(obj), []

    def keep(world: Object) -> None:
        made.append(objects.add_room(world, plan.corners, plan.ceiling))

    added = objects.room_triangles(plan.corners, plan.ceiling)
    yield from _correct(obj, replace(now, guides=(*now.guides, added)), "Fit Room", keep)
    return made[0]


def correct_region(obj: Object, region: RegionCorrection) -> Steps[None]:
    """Flatten a region, set its distance, or make it sky."""
    now = corrections_of(obj)

    def keep(world: Object) -> None:
        set_regions(world, (*regions_of(world), region))

    yield from _correct(obj, replace(now, regions=(*now.regions, region)), REGION_NAMES[region.kind], keep)


def remove_region(obj: Object, region: RegionCorrection) -> Steps[None]:
    """Take back one of the world's corrected regions, whatever was done since."""

    def others(world: Object) -> tuple[RegionCorrection, ...]:
        return tuple(each for each in regions_of(world) if each != region)

    wanted = replace(corrections_of(obj), regions=others(obj))
    yield from _correct(obj, wanted, "Remove Correction", lambda world: set_regions(world, others(world)))


def drop_regions_of_removed(obj: Object, before: StoredShape) -> Steps[None]:
    """Take back the corrections of a thing that has gone since `before`: they would bend the wall."""
    after = StoredShape.from_png(pixels.open_picture(embedded.shape_file(obj) or b""))
    is_gone = before.shape.distance != after.shape.distance
    masks = {each: each.on_rows(len(is_gone)) for each in regions_of(obj)}
    set_regions(obj, tuple(each for each, mask in masks.items() if 2 * is_gone[mask].sum() <= mask.sum()))
    yield from catch_up(obj)


def follow_guides(obj: Object) -> Steps[None]:
    """Build the world's mesh again, for its guides as they are now."""
    yield from _correct(obj, corrections_of(obj), "Follow Guides", lambda world: None)


def catch_up(obj: Object) -> Steps[None]:
    """`follow_guides`, if a guide has changed and the world can follow."""
    if is_linked(obj) or not is_behind(obj):
        return
    if can_follow(obj):
        yield from follow_guides(obj)
    else:
        yield Notice(f"{obj.name} keeps its edited mesh. Rebuild Mesh would make it follow its guides.")


def check_can_follow(obj: Object) -> None:
    refuse_linked(obj)
    if not can_follow(obj):
        raise UserError(
            f"The layered mesh of {obj.name} is edited, and cannot take a new shape.",
            "Press Sphere or Rebuild Mesh first. The edited mesh stays in the file.",
        )


def _correct(obj: Object, wanted: Corrections, undo_step: str, keep: Callable[[Object], None]) -> Steps[None]:
    """Build the mesh for `wanted`, then call `keep`, which makes those the world's own corrections."""
    check_can_follow(obj)
    ref, settings, shape = WorldRef.to(obj), lifecycle.mesh_settings(obj), embedded.shape_file(obj)
    mesh, built = yield from build_again(obj, settings, wanted)
    yield ApplyStep(undo_step)
    obj = found_again(ref)
    keep(obj)
    objects.note_guides(obj)
    # The artist, or another task, may have changed the world meanwhile.
    is_same = lifecycle.mesh_settings(obj) == settings and embedded.shape_file(obj) in (shape, built.shape)
    if is_same and can_follow(obj) and _are_alike(wanted, now := corrections_of(obj)):
        lifecycle.replace_mesh(obj, mesh, settings, replace(built, corrections=now.checksum()))
    else:
        yield from catch_up(obj)


def _are_alike(built: Corrections, now: Corrections) -> bool:
    """But for the guides' order, and the last digits that parenting changes."""

    def points(corrections: Corrections) -> np.ndarray:
        return np.sort(np.concatenate([np.empty((0, 3, 3)), *corrections.guides]).reshape(-1, 3), axis=0)

    before, after = points(built), points(now)
    return (
        built.regions == now.regions and before.shape == after.shape and np.allclose(before, after, atol=1e-3)
    )
