"""An export as it was asked for, in plain data that outlasts whatever the artist does meanwhile."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix
from numpy.typing import NDArray

from ...errors import UserError
from ...gltf.glb import Json
from ...settings import ExportSettings
from ..blender.context import metres_per_unit
from ..tour import extras, links, viewpoints
from ..world import children, material
from ..world.state import is_world
from . import pictures
from .contents import Contents, Placed, Stop, gather, instanced, is_drawn, public_name
from .props import fingerprint


@dataclass(frozen=True)
class Marker:
    """A node that the second Blender does not write. It only says, under `key`, how it moves."""

    key: str
    matrix: NDArray[Any]
    fields: Json

    def path(self, played: Json) -> NDArray[Any]:
        return np.array(played["paths"].get(self.key, [self.matrix]))


@dataclass(frozen=True)
class World(Marker):
    """`frame` takes its own space to metres.

    `adjusters` has the name and the fingerprint of the material, if any, that adjusts each picture.
    """

    frame: Matrix
    session_uid: int
    name: str
    adjusters: list[tuple[str, object] | None]

    def find(self) -> Object:
        """After renaming or undo by its id, and after its file was reopened by its name."""
        found = [obj for obj in bpy.data.objects if obj.session_uid == self.session_uid]
        found = found or [obj for obj in bpy.data.objects if obj.name == self.name and is_world(obj)]
        if not found:
            raise UserError(f"{self.name} was removed while it was being exported.", "Export again.")
        return found[0]


@dataclass
class Group:
    """A stop, or what all stops share. `played` names the objects that need the second Blender."""

    id: str
    name: str
    extras: Json = field(default_factory=dict)
    worlds: list[World] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    played: list[str] = field(default_factory=list)


class Plan:
    """`groups` has what is shared, then each stop."""

    def __init__(self, scene: Scene, settings: ExportSettings, alone: str | None) -> None:
        # A script may have changed a world's Scale or Rotation, which the rest has yet to follow.
        for world in {obj.parent for obj in scene.objects if obj.parent and is_world(obj.parent)}:
            children.carry(world)
            viewpoints.follow(scene, world)
        contents = gather(scene, settings, alone)
        self.unit, self.left_out = metres_per_unit(scene), contents.left_out
        self.extras, self.notes = extras.of_tour(scene), list(_notes(contents))
        ids = {stop.collection: stop.id for stop in contents.stops}
        stops = [Stop("", props=contents.shared), *contents.stops]
        self.groups = [_group(scene, stop, ids, settings) for stop in stops]

    @property
    def needs_snapshot(self) -> bool:
        return any(group.played or any(any(each.adjusters) for each in group.worlds) for group in self.groups)


def key_of(owner: Object, obj: Object) -> str:
    return f"{owner.name_full}/{obj.name_full}"


def _group(scene: Scene, stop: Stop, ids: dict[Any, str], settings: ExportSettings) -> Group:
    group = Group(stop.id, stop.name, worlds=[_world(scene, each, settings) for each in stop.worlds])
    group.extras = extras.of_stop(scene, stop.collection, stop.worlds[0].world) if stop.worlds else {}
    own_worlds = [each.world for each in stop.worlds if each.owner == each.world]
    group.played = [each.name_full for each in own_worlds if _may_move(each) or _has_additions(each)]
    # Empties alone are not worth a second Blender.
    is_bare = not any(map(is_drawn, stop.props))
    for obj in stop.props:
        is_marker = bool(fields := extras.of_marker(scene, obj, ids)) or is_bare
        found = [(obj, obj.matrix_world, fields)] if is_marker else []
        for member, matrix, reason in instanced(obj):
            if not (reason or links.is_link(member)) and (fields := extras.of_marker(scene, member, ids)):
                found.append((member, matrix, fields))
        for each, matrix, fields in found:
            group.markers.append(Marker(key_of(obj, each), np.array(matrix), {"name": each.name} | fields))
        if _may_move(obj) or not is_marker:
            group.played.append(obj.name_full)
    return group


def _world(scene: Scene, placed: Placed, settings: ExportSettings) -> World:
    world, frame = placed.world, Matrix.Scale(metres_per_unit(scene), 4) @ placed.matrix
    fields = {"name": public_name(world, settings), "extras": extras.of_world(scene, world)}
    adjusters = [(one.name_full, fingerprint.of(one)) if one else None for one in pictures.adjusters(world)]
    key = key_of(placed.owner, world)
    return World(key, np.array(placed.matrix), fields, frame, world.session_uid, world.name, adjusters)


def _has_additions(world: Object) -> bool:
    """Whether it may show instances, or faces in the artist's own materials."""
    return len(world.modifiers) > 1 or len(world.material_slots) > 1 + bool(material.fill(world))


def _may_move(obj: Any) -> bool:
    if obj.animation_data or obj.constraints or obj.rigid_body or obj.parent_type != "OBJECT":
        return True
    return bool(obj.parent and (obj.parent.type == "CURVE" or _may_move(obj.parent)))


def _notes(contents: Contents) -> Iterator[str]:
    for stop in contents.stops:
        if others := ", ".join(placed.world.name for placed in stop.worlds[1:]):
            yield f"{stop.name} shows {others} too. For a stop of its own, click a world's eye under Tour."
    images: Any = bpy.data.images
    if tiled := ", ".join(each.name for each in images if each.is_dirty and each.source == "TILED"):
        yield f"Unsaved paint on the UDIM tiles of {tiled} did not go. Save them, and export again."
    # Add-ons have many handlers that animate nothing, so only the artist's own scripts are named.
    handlers: Any = (*bpy.app.handlers.frame_change_pre, *bpy.app.handlers.frame_change_post)
    own = [each for each in handlers if not getattr(sys.modules.get(each.__module__), "__spec__", None)]
    if scripts := ", ".join(getattr(each, "__name__", "a script") for each in own):
        yield f"What {scripts} does at each frame does not play in the file. Bake it to keyframes."
