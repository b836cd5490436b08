"""An export as it was asked for, in plain data that outlasts whatever the artist does meanwhile."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix
from numpy.typing import NDArray

from ...errors import UserError
from ...gltf.glb import Json
from ...settings import ExportSettings
from ..blender.context import metres_per_unit, view_layer
from ..tour import extras, links
from ..world import children, material
from ..world.state import is_world
from . import pictures
from .contents import Contents, Stop, instanced, is_drawn, public_name
from .props import fingerprint


@dataclass(frozen=True)
class Marker:
    """A node that the second Blender does not write. It only says, under `key`, how it moves."""

    key: str
    matrix: NDArray[Any]
    fields: Json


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
        if not (
            found := found or [obj for obj in bpy.data.objects if obj.name == self.name and is_world(obj)]
        ):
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

    def __init__(self, contents: Contents, settings: ExportSettings) -> None:
        self.unit, self.left_out = metres_per_unit(contents.scene), contents.left_out
        self.extras, self.notes = extras.of_tour(contents.scene), list(_notes(contents))
        ids = {stop.collection: stop.id for stop in contents.stops}
        stops = [Stop("", props=contents.shared), *contents.stops]
        self.groups = [_group(contents, stop, ids, settings) for stop in stops]

    @property
    def needs_snapshot(self) -> bool:
        return any(group.played or any(any(each.adjusters) for each in group.worlds) for group in self.groups)


def key_of(owner: Object, obj: Object) -> str:
    return f"{owner.name_full}/{obj.name_full}"


def _group(contents: Contents, stop: Stop, ids: dict[Any, str], settings: ExportSettings) -> Group:
    scene, group = contents.scene, Group(stop.id, stop.name)
    for placed in stop.worlds:
        world = placed.world
        about = {"name": public_name(world, settings), "extras": extras.of_world(scene, world)}
        adjusters = [
            (each.name_full, fingerprint.of(each)) if each else None for each in pictures.adjusters(world)
        ]
        key, frame = key_of(placed.owner, world), Matrix.Scale(metres_per_unit(scene), 4) @ placed.matrix
        group.worlds.append(
            World(key, np.array(placed.matrix), about, frame, world.session_uid, world.name, adjusters)
        )
        group.played += [world.name_full] if placed.owner == world and _is_more_than_a_world(world) else []
    group.extras = extras.of_stop(scene, stop.collection, stop.worlds[0].world) if stop.worlds else {}
    has_props = any(map(is_drawn, stop.props))
    for obj in stop.props:
        members = [(each, matrix) for each, matrix, why in instanced(obj) if not (why or links.is_link(each))]
        for each, matrix in [(obj, obj.matrix_world), *members]:
            fields = extras.of_marker(scene, each, ids)
            if fields or (each == obj and not has_props):
                group.markers.append(
                    Marker(key_of(obj, each), np.array(matrix), {"name": each.name} | fields)
                )
        if _may_move(obj) or not any(
            each.key == key_of(obj, obj) for each in group.markers[-1 - len(members) :]
        ):
            group.played.append(obj.name_full)
    return group


def _is_more_than_a_world(world: Object) -> bool:
    """Whether it may move, or show faces or instances in the artist's own materials."""
    return (
        _may_move(world)
        or len(world.modifiers) > 1
        or len(world.material_slots) > 1 + bool(material.fill(world))
    )


def _may_move(obj: Object | None) -> bool:
    if obj is None:
        return False
    is_carried = obj.parent_type != "OBJECT" or (obj.parent and obj.parent.type == "CURVE")
    return bool(obj.animation_data or obj.constraints or obj.rigid_body or is_carried) or _may_move(
        obj.parent
    )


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


def carry_children(scene: Any) -> None:
    """A script may have changed a world's Scale or Rotation, which its children have yet to follow."""
    for world in filter(is_world, view_layer(scene).objects):
        if world.children:
            children.carry(world)
