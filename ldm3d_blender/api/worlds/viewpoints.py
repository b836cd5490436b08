"""Tasks that give a world a second stop, at another spot on its floor."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mathutils import Matrix, Vector

from ...files import scratch_folder
from ...jobs.protocol import Notice
from ...jobs.runner import ApplyStep, Steps
from ...panorama import store
from ...scene.blender.context import scene_of, view_layer
from ...scene.guides.corrections import corrections_of
from ...scene.tour import links, stops, viewpoints
from ...scene.viewport import stepping
from ...scene.world import children, lifecycle, placement
from ...scene.world.destination import WorldRef, select_only
from ...scene.world.linked import refuse_linked
from ...scene.world.mesh_object import is_edited
from ...scene.world.state import is_world
from ...settings import MachineSettings, MeshSettings
from ...settings.viewpoints import ViewpointSettings
from ..panoramas.viewpoints import viewpoint
from .building import add, build_mesh, unpack

if TYPE_CHECKING:
    from bpy.types import Object

_UNDO_STEP = "Add Viewpoint"


def add_viewpoint(
    machine: MachineSettings,
    obj: Object,
    point: Sequence[float],
    settings: ViewpointSettings,
) -> Steps[Object]:
    """A new stop on the floor of the world `obj`, at or under `point` in world space, linked both ways."""
    refuse_linked(obj)
    ref, mesh, was_edited = WorldRef.to(obj), lifecycle.mesh_settings(obj), is_edited(obj)
    right, ahead, _ = (placement.floor_frame(obj).inverted_safe() @ Vector(point))[:]
    with scratch_folder() as scratch:
        source, guides = unpack(obj, scratch), corrections_of(obj)
        folder = yield from viewpoint(machine, source, (right, ahead), settings, None, guides)
    if was_edited:
        yield Notice(f"It is drawn from the shape of {ref.name}, without the edits to its mesh.")
    return (yield from add_beside(ref, folder, mesh))


def add_beside(ref: WorldRef, folder: Path, settings: MeshSettings) -> Steps[Object]:
    """Add the viewpoint in `folder` where it stands in the world that it was drawn from, and show it."""
    mesh, built = yield from build_mesh(folder, settings)
    yield ApplyStep(_UNDO_STEP)
    if not (source := ref.find()):
        yield Notice(f"{ref.name} is not in this file, so the viewpoint was added as a world of its own.")
        return (yield from add(folder, settings, _UNDO_STEP))
    scene, spot = scene_of(source), store.read_record(folder).facts.offset
    assert spot
    stops.show_alone(scene, source)
    viewpoints.follow(scene, source)
    world = lifecycle.add_world(scene, folder, mesh, settings, built)
    world.matrix_basis = placement.floor_frame(source) @ Matrix.Translation(spot)
    viewpoints.follow(scene, world)
    # It is the same place, so the same props, notes and sounds are in it.
    home, there = stops.make_stop(scene, source), stops.make_stop(scene, world)
    for obj in [each for each in home.all_objects if each.visible_get(view_layer=view_layer(scene))]:
        if not (is_world(obj) or links.is_link(obj) or children.is_part(obj)):
            there.objects.link(obj)
    links.add_link(scene, source, world, glide=True)
    links.add_link(scene, world, source, glide=True)
    stops.show_alone(scene, world)
    select_only(scene, world)
    stepping.step(source, world)
    yield Notice(f"{world.name} is shown alone, and linked with {source.name}. Both are under Tour.")
    return world
