"""The nodes, skins and animation of a group of props, and the triangles that cast their contact shadows."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ....gltf import geometry, tour
from ....gltf.glb import Glb, Json
from ....gltf.nodes import Y_UP, Node, NodeWriter, relative
from ....gltf.subset import subset
from ....settings.targets import Budget
from ...blender.triangles import triangle_corners, triangle_slots
from ...world import naming
from ...world.state import is_world
from ..plan import key_of
from ..writer import PROP
from .deformation import Deformation, Skin, rest_pose
from .flattening import Surface, Track

# More instances than this that stand still on their owner become one mesh, to save draw calls.
_MOST_COPIES = 16
# A prop stands still while its middle strays by less than this share of its size.
_STILL = 0.15


@dataclass(frozen=True)
class Written:
    """A surface as the exporter wrote it. `is_solid` is by material slot."""

    mesh: int
    motion: Deformation
    is_solid: list[bool]


@dataclass(frozen=True)
class Library:
    """The meshes and materials that all groups draw on. `markers` are the keys of what gets no node."""

    glb: Glb
    written: dict[Surface | None, Written]
    markers: set[str]
    times: list[float]
    now: int


class Hierarchy:
    def __init__(self, library: Library, tracks: dict[Any, list[Track]], budget: Budget) -> None:
        own: Json = {"nodes": [], "animations": [], "skins": [], "scenes": [{"nodes": []}]}
        self._glb = Glb(library.glb.document | own, library.glb.views)
        self._nodes, self._budget = NodeWriter(self._glb, library.times, library.now), budget
        self._written, self._markers, self._tracks = library.written, library.markers, tracks
        self._made: dict[Any, Node | None] = {}
        self._rigs: dict[object, tuple[list[int], Node]] = {}
        self._casters: list[Any] = []
        for owner in tracks:
            self._add(owner)

    def save(self, stem: Path, unit: float) -> None:
        tour.scale(self._glb, unit)
        subset(self._glb, self._glb.roots()).write(stem.with_suffix(".glb"))
        casters = np.concatenate([np.empty((0, 3, 3), np.float32), *self._casters]) * np.float32(unit)
        np.savez(stem.with_suffix(".npz"), props=casters, sizes=[len(each) for each in self._casters])

    def _add(self, owner: Any) -> Node | None:
        """After its parent. Returns its node, if it has one here."""
        if owner not in self._made and (tracks := self._tracks.get(owner)):
            name, drawn = naming.of_prop(owner), [each for each in tracks if each.surface in self._written]
            # The artist's Blender writes the node of a world or a marker, and a skin has no use for one.
            is_skin = any(one.source == owner and self._written[one.surface].motion.skin for one in drawn)
            self._made[owner] = None
            if not (is_skin or key_of(owner, owner) in self._markers):
                parents = [self._add(owner.parent), None]
                self._made[owner] = self._nodes.add({"name": name}, tracks[0].path, name, parents)
            self._add_surfaces(owner, self._made[owner], drawn)
        return self._made.get(owner)

    def _add_surfaces(self, owner: Any, node: Node | None, tracks: list[Track]) -> None:
        clip, fixed, loose = naming.of_prop(owner), defaultdict[Any, list[Any]](list), list[Any]()
        for track in tracks:
            self._add_caster(owner, track)
            local = relative(track.path, node.path) if node else None
            is_rigid = local is not None and len(local) == 1 and self._written[track.surface].motion.is_rigid
            (fixed[track.surface] if is_rigid and track.is_shown.all() else loose).append((track, local))
        for surface, copies in fixed.items():
            fields = {"name": naming.of_prop(surface.source), PROP: owner.name_full}
            triangles = len(copies) * len(surface.mesh.loop_triangles)
            if node and len(copies) > _MOST_COPIES and triangles <= self._budget.triangles:
                matrices = Y_UP @ np.concatenate([local for _, local in copies]) @ Y_UP.T
                matrices = matrices[np.abs(np.linalg.det(matrices)) > 1e-18]
                mesh = geometry.add_copies(self._glb, self._written[surface].mesh, matrices)
                self._nodes.add(fields | {"mesh": mesh}, node.path, clip, [node])
            else:
                loose += copies
        for track, _ in loose:
            self._add_track(owner, node, track, clip)

    def _add_track(self, owner: Any, parent: Node | None, track: Track, clip: str) -> None:
        written, nodes = self._written[track.surface], self._nodes
        name = {"name": naming.of_prop(track.source)}
        fields: Json = {"mesh": written.mesh, PROP: owner.name_full}
        if skin := written.motion.skin:
            # Only its joints move a skinned mesh, and the validator wants it at the root.
            fields["skin"] = self._add_skin(skin, track.path @ np.linalg.inv(skin.into_rig))
            node = nodes.add(name | fields, np.eye(4)[None], clip)
        else:
            is_free = parent and track.source == owner and "mesh" not in self._glb.all("nodes")[parent.index]
            is_in_place = parent and is_free and np.allclose(track.path, parent.path)
            node = parent if parent and is_in_place else nodes.add(name, track.path, clip, [parent, None])
            if not track.is_shown.all():
                node = nodes.add_blinking({"name": f"{name['name']} shown"}, node, track.is_shown, clip)
            self._glb.all("nodes")[node.index] |= fields
        if written.motion.targets:
            nodes.play(node.index, "weights", written.motion.weights, clip)

    def _add_skin(self, skin: Skin, path: Any) -> int:
        """`path` is the rig's. Its meshes share its joints."""
        if (key := (skin.rig, (path[0].round(4) + 0).tobytes())) not in self._rigs:
            clip, bones = skin.rig.name, skin.rig.pose.bones
            joints = {None: (root := self._nodes.add({"name": clip}, path, clip))}
            # Parents come first. As from Blender's exporter, a bone points along its node's +Y.
            for number, bone in enumerate(bones):
                place = path @ skin.bones[:, number] @ Y_UP
                joints[bone] = self._nodes.add({"name": bone.name}, place, clip, [joints[bone.parent], root])
            self._rigs[key] = [joints[bone].index for bone in bones], root
        listed, root = self._rigs[key]
        if skin.joints.max() == len(listed):
            still = self._nodes.add({"name": "Unweighted"}, root.path @ Y_UP, skin.rig.name, [root])
            listed.append(still.index)
        inverses = np.linalg.inv(Y_UP @ rest_pose(skin.rig)[: len(listed)]).swapaxes(1, 2).reshape(-1, 16)
        matrices = self._glb.add_array(inverses.astype(np.float32))
        return self._glb.add("skins", {"joints": list(listed), "inverseBindMatrices": matrices})

    def _add_caster(self, owner: Any, track: Track) -> None:
        """What is opaque, and neither leaves its place nor vanishes."""
        surface, path, now = track.surface, track.path, self._nodes.now
        assert surface
        casts = track.source.visible_shadow and (owner.visible_shadow or is_world(owner))
        sizes = np.abs(np.linalg.det(path))
        if not (casts and track.is_shown.all() and sizes.min() > sizes.max() / 8):
            return
        shape = surface.shapes[min(surface.shapes, key=lambda frame: abs(frame - now))]
        placed = geometry.moved(shape, Y_UP @ path[min(now, len(path) - 1)])
        middles = np.array([(each.min(axis=0) + each.max(axis=0)) / 2 for each in surface.shapes.values()])
        if np.ptp(geometry.moved(middles, path), axis=(0, 1)).max() <= _STILL * np.ptp(placed, axis=0).max():
            slots = triangle_slots(surface.mesh)
            if (is_solid := np.take(self._written[surface].is_solid, slots, mode="clip")).any():
                self._casters.append(placed[triangle_corners(surface.mesh)[is_solid]])
