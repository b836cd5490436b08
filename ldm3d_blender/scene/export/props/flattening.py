"""Playing a scene and noting what it shows, as plain meshes and their matrices.

Text, curves, particles, Geometry Nodes and constraints are all alike to the depsgraph, and so to this.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ....imaging.arrays import Floats
from ....settings.targets import Budget
from ...blender import snapshot
from ...blender.second import say
from ...world import material
from ...world.mesh_object import corners, positions
from ...world.state import is_world
from ..contents import FOG, FOREIGN, instanced, reason_to_leave_out
from . import channels

# The most vertices that are noted of one deforming mesh, over all its frames.
_MOST_POINTS = 10**7
# A mesh whose faces change is shown as at most this many meshes in turn.
_MOST_STAGES = 24
_NOT_MESHES = ("CURVES", "POINTCLOUD", "VOLUME", "GPENCIL", "GREASEPENCIL")


@dataclass(eq=False)
class Surface:
    """A copy of a mesh that `source` shows. Each dictionary is by frame, counted from 0.

    `controls` has the values of the shape keys, the rig's bones, and the matrix into the rig's space.
    """

    source: Any
    mesh: Any
    shapes: dict[int, Floats] = field(default_factory=dict)
    controls: dict[int, tuple[Floats, Floats, Floats]] = field(default_factory=dict)


@dataclass(eq=False)
class Track:
    """Where `source` shows `surface`, or only stands, if that is None. Both arrays have 1 or all frames."""

    source: Any
    surface: Surface | None
    path: NDArray[Any]
    is_shown: NDArray[Any]


def open_with(blend: str, names: Iterable[str]) -> tuple[Any, Any, dict[str, Any]]:
    """The snapshot's scene and layer, and the named objects. They are shown, even at a closed stop."""
    scene, layer = snapshot.reopen(Path(blend))
    everything = {obj.name_full: obj for obj in bpy.data.objects}
    scene.collection.children.link(shown := bpy.data.collections.new("LDM3D"))
    for obj in (named := {name: everything[name] for name in names}).values():
        shown.objects.link(obj)
    return scene, layer, named


def play(scene: Any, layer: Any) -> Iterator[dict[Any, bool]]:
    """Go to each frame in turn, and give what has changed, with whether its geometry has."""
    changes: dict[Any, bool] = {}

    def note(_: object, depsgraph: Any) -> None:
        if depsgraph == layer.depsgraph:
            changes.update({each.id.original: each.is_updated_geometry for each in depsgraph.updates})

    handlers: Any = bpy.app.handlers.frame_change_post
    handlers.append(note)
    for frame in range(scene.frame_start, scene.frame_end + 1):
        say("playing the scene", frame - scene.frame_start, scene.frame_end + 1 - scene.frame_start)
        changes.clear()
        scene.frame_set(frame)
        yield changes
    handlers.remove(note)


def rig_of(obj: Any) -> Any:
    rigs = (each.object for each in obj.modifiers if each.type == "ARMATURE" and each.show_viewport)
    return next(filter(None, rigs), None)


def render_as_viewport(obj: Any) -> bool:
    """Give the render's settings the viewport's values. Returns whether any differed."""
    pairs = [(each, "show_viewport", "show_render") for each in obj.modifiers]
    for holder in (*obj.modifiers, obj.data):
        names = ("levels", "steps", "resolution", "resolution_u")
        pairs += [(holder, name, f"render_{name}") for name in names if hasattr(holder, f"render_{name}")]
    # A curve's render resolution is 0 while it follows the viewport's.
    differing = [each for each in pairs if getattr(each[0], each[1]) != getattr(each[0], each[2])]
    differing = [each for each in differing if each[1] != "resolution_u" or each[0].render_resolution_u]
    for holder, viewport, render in differing:
        setattr(holder, render, getattr(holder, viewport))
    return bool(differing)


def topology(mesh: Any) -> tuple[int, int, int]:
    return len(mesh.vertices), len(mesh.polygons), zlib.crc32(corners(mesh).tobytes())


class Flattener:
    """`tracks` has those of each of the `owners`: first its own, then those of its instances.

    `reshaped` has all whose geometry changes after the first frame.
    """

    def __init__(self, scene: Any, layer: Any, owners: list[Any], budget: Budget) -> None:
        self.frames, self._budget = scene.frame_end + 1 - scene.frame_start, budget
        self.unwritten: dict[Any, str] = {}
        self.reshaped: set[Any] = set()
        self._surfaces: dict[object, Surface] = {}
        self._latest: dict[object, Surface] = {}
        self._members = {each: {member: why for member, _, why in instanced(each)} for each in owners}
        sources = {each: {each, *members} for each, members in self._members.items()}
        # An owner is looked at again only when something that it shows has changed.
        states: dict[Any, dict[int, dict[Any, Any]]] = {each: {} for each in owners}
        for frame, changes in enumerate(play(scene, layer)):
            self.reshaped |= {each for each, is_reshaped in changes.items() if frame and is_reshaped}
            due = {each for each in owners if not frame or not sources[each].isdisjoint(changes)}
            for owner, state in self._look(layer.depsgraph, due, frame, changes).items():
                states[owner][frame] = state
                sources[owner] |= {source for source, *_ in state}
        self.tracks = {owner: self._tracks(each) for owner, each in states.items()}

    def _look(self, depsgraph: Any, due: set[Any], frame: int, changes: dict[Any, bool]) -> dict[Any, Any]:
        """For each owner that is `due`, its matrices by source, surface and place among its instances."""
        found: dict[Any, dict[Any, Any]] = {owner: {} for owner in due}
        seen: dict[object, Surface | None] = {}
        rivals: dict[object, list[int]] = defaultdict(list)
        for each in depsgraph.object_instances if due else ():
            obj, source = each.object, each.object.original
            if (owner := each.parent.original if each.is_instance else source) not in due:
                continue
            if (kind := (owner, source, each.is_instance, obj.data and obj.data.as_pointer())) not in seen:
                members = self._members[owner]
                is_hidden = source in members and (members[source] or reason_to_leave_out(source))
                if is_hidden or reason_to_leave_out(owner):
                    continue
                if obj.type in _NOT_MESHES and source.type != "CURVE":
                    self.unwritten[owner] = FOREIGN
                seen[kind] = self._surface(each, owner, frame, changes, rivals) if _is_drawn(each) else None
            place, matrix = each.persistent_id[:] if each.is_instance else (), np.array(each.matrix_world)
            if not place or is_world(source):
                found[owner][source, None, place] = matrix
            if seen[kind]:
                found[owner][source, seen[kind], place] = matrix
        return found

    def _surface(self, instance: Any, owner: Any, frame: int, changes: Any, rivals: Any) -> Surface | None:
        obj, source = instance.object, instance.object.original
        materials = [slot.material and slot.material.original for slot in obj.material_slots] or [None]
        if is_world(source):
            # The panorama's own faces are written elsewhere.
            own = (material.main(source), material.fill(source))
            materials = [channels.left_out() if each in own else each for each in materials]
        if all(map(channels.is_unseen, materials)):
            self.unwritten |= {} if is_world(source) else {owner: FOG}
            return None
        # Linked duplicates share a surface, unless something can tell them apart.
        is_alone = source.modifiers or source.type != "MESH" or any(map(channels.depends_on_place, materials))
        family = (source if is_alone else source.data, *materials)
        # Geometry Nodes can give one object several meshes.
        if (pointer := obj.data.as_pointer()) not in rivals[family]:
            rivals[family].append(pointer)
        lineage = (family, rivals[family].index(pointer))
        if (surface := self._surfaces.get(key := (lineage, topology(obj.data)))) is None:
            stages = np.clip(self._budget.triangles // (2 * len(obj.data.loops)), 1, _MOST_STAGES)
            latest = self._latest.get(lineage)
            if latest and frame < min(latest.shapes) + self.frames // stages:
                return latest
            surface = self._surfaces[key] = self._latest[lineage] = Surface(source, copy_mesh(obj, materials))
        self._latest[lineage] = surface
        if not surface.shapes or changes.get(source):
            stride = 1 + self.frames * len(obj.data.vertices) // _MOST_POINTS
            if not surface.shapes or frame % stride == 0 or frame == self.frames - 1:
                surface.shapes[frame] = positions(obj.data)
            surface.controls[frame] = _controls(source)
        return surface

    def _tracks(self, states: dict[int, dict[Any, Any]]) -> list[Track]:
        last = np.searchsorted(list(states), range(self.frames if len(states) > 1 else 1), "right") - 1
        noted: dict[Any, dict[int, Any]] = defaultdict(dict)
        for number, state in enumerate(states.values()):
            for key, matrix in state.items():
                noted[key][number] = matrix
        tracks = []
        for (source, surface, _), matrices in sorted(noted.items(), key=lambda each: bool(each[0][2])):
            # While it is not shown, it waits where it was last, or will be first.
            nearest = (np.searchsorted(list(matrices), last, "right") - 1).clip(0)
            path = np.array(list(matrices.values()), np.float64)[nearest]
            path = path if np.ptp(path, axis=0).any() else path[:1]
            tracks.append(Track(source, surface, path, np.isin(last, list(matrices))))
        return tracks


def _is_drawn(instance: Any) -> bool:
    """Text, curves and metaballs come a second time, as an instance of their mesh."""
    obj, parent = instance.object, instance.object.parent
    if obj.type != "MESH" or not obj.data.polygons:
        return False
    if instance.is_instance:
        return bool(obj.original.visible_camera)
    # The viewport shows what is instanced on vertices or faces once more, only for editing it.
    is_model = parent and parent.instance_type in ("VERTS", "FACES")
    is_emitter = obj.particle_systems or obj.instance_type != "NONE"
    return bool(instance.show_self and not is_model and (obj.show_instancer_for_render or not is_emitter))


def copy_mesh(obj: Any, materials: list[Any]) -> Any:
    mesh: Any = bpy.data.meshes.new_from_object(obj)
    # Generated coordinates are measured in the box of the mesh before its modifiers.
    mesh.use_auto_texspace = False
    mesh.texspace_location, mesh.texspace_size = obj.data.texspace_location, obj.data.texspace_size
    for _ in range(len(mesh.materials), len(materials)):
        mesh.materials.append(None)
    for index, each in enumerate(materials):
        mesh.materials[index] = each or channels.default()
    return mesh


def _controls(source: Any) -> tuple[Floats, Floats, Floats]:
    keys, rig = getattr(source.data, "shape_keys", None), rig_of(source)
    values = np.array([each.value for each in keys.key_blocks[1:]] if keys else [], np.float32)
    bones = np.array([each.matrix for each in rig.pose.bones] if rig else [], np.float32)
    return values, bones, np.array((rig or source).matrix_world.inverted_safe() @ source.matrix_world)
