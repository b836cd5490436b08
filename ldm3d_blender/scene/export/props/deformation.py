"""Deforming a surface by its own rig and shape keys where that is exact, and else by morph targets."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ....gltf.geometry import moved
from ....imaging.arrays import Floats
from ....settings.targets import Budget
from ...world.mesh_object import positions
from .flattening import Surface, Track, copy_mesh, rig_of, topology

# How far a vertex may stray from where Blender has it, as a share of the mesh's size.
_TOLERANCE = 0.004
_MOST_TARGETS, _BONES_PER_VERTEX = 64, 4


@dataclass(frozen=True)
class Skin:
    """`bones` are (frames, bones, 4, 4) in the rig's space. One more joint holds unweighted vertices."""

    rig: Any
    into_rig: NDArray[Any]
    bones: NDArray[Any]
    joints: NDArray[Any]
    weights: Floats


@dataclass
class Deformation:
    """`targets` are the positions of each shape key, by name, and `weights` are (frames, targets)."""

    targets: dict[str, Floats] = field(default_factory=dict)
    weights: NDArray[Any] = field(default_factory=lambda: np.empty((1, 0)))
    skin: Skin | None = None

    @property
    def is_rigid(self) -> bool:
        return not (self.targets or self.skin)


def deformation_of(surface: Surface, frames: int, tracks: list[Track], budget: Budget) -> Deformation:
    """May give the surface another mesh, with the same faces: the one that is deformed."""
    shapes = np.array(list(surface.shapes.values()))
    tolerance = _TOLERANCE * float(np.linalg.norm(np.ptp(shapes, axis=1), axis=1).max())
    # Targets take 24 bytes a vertex, and get a quarter of the file.
    most = np.clip(budget.file_bytes // (4 * 24 * shapes.shape[1]), 1, _MOST_TARGETS)
    picked, weights, error = _morph_targets(shapes, tolerance, most)
    if authored := _as_authored(surface, frames, tracks, max(error, tolerance)):
        return authored
    targets = {f"Shape {number + 1}": shapes[index] for number, index in enumerate(picked)}
    return Deformation(targets, _at_all_frames(list(surface.shapes), weights, frames))


@contextmanager
def without(source: Any, modifiers: list[Any], key: int = 0) -> Iterator[Any]:
    """`source` as it is evaluated without `modifiers`, and with only its shape key number `key`."""
    source.show_only_shape_key, source.active_shape_key_index = True, key
    for each in modifiers:
        each.show_viewport = False
    yield source.evaluated_get(bpy.context.evaluated_depsgraph_get())
    for each in modifiers:
        each.show_viewport = True


def undeformed(surface: Surface) -> Floats:
    """The positions that Generated coordinates come from: without the modifiers that only move vertices."""
    source, faces, found, off = surface.source, topology(surface.mesh), positions(surface.mesh), list[Any]()
    for modifier in [each for each in source.modifiers if each.show_viewport and source.type == "MESH"]:
        with without(source, [*off, modifier]) as evaluated:
            if topology(evaluated.data) == faces:
                found, off = positions(evaluated.data), [*off, modifier]
    return found


def _morph_targets(shapes: Floats, tolerance: float, most: int) -> tuple[list[int], NDArray[Any], float]:
    """The shapes that become targets, each shape's weights, and the error that is left.

    Every shape is the nearest blend of two picked ones, so normals stay true and weights between 0 and 1.
    The worst fitted is picked next.
    """
    offsets, rows = (shapes - shapes[0]).reshape(len(shapes), -1), np.arange(len(shapes))
    # The squared distance from each shape to each picked one.
    picked, apart = [0], np.square(offsets).sum(axis=1, keepdims=True)
    while True:
        a, b = np.triu_indices(len(picked))
        length = apart[np.array(picked)[a], b].clip(1e-20)
        along = (apart[:, a] - apart[:, b] + length) / (2 * length)
        share = along.clip(0, 1)
        best = (apart[:, a] + length * share * (share - 2 * along)).argmin(axis=1)
        weights = np.zeros((len(shapes), len(picked)), np.float32)
        weights[rows, a[best]] = 1 - share[rows, best]
        weights[rows, b[best]] += share[rows, best]
        errors = np.abs(weights @ offsets[picked] - offsets).max(axis=1)
        if errors.max() <= tolerance or len(picked) > most:
            return picked[1:], weights[:, 1:], float(errors.max())
        picked.append(int(errors.argmax()))
        apart = np.column_stack([apart, np.square(offsets - offsets[picked[-1]]).sum(axis=1)])


def _as_authored(surface: Surface, frames: int, tracks: list[Track], tolerance: float) -> Deformation | None:
    """By the source's shape keys and rig, if glTF's arithmetic on them gives the shapes that Blender had."""
    source, rig, noted = surface.source, rig_of(surface.source), list(surface.controls)
    keys = source.data.shape_keys if source.type == "MESH" else None
    # Engines cannot hide a skin, and turn one inside out if its rig is mirrored.
    side = np.linalg.det(surface.controls[noted[0]][2])
    can_skin = all(each.is_shown.all() and (np.linalg.det(each.path) * side >= 0).all() for each in tracks)
    if source.type != "MESH" or not (keys or rig) or (rig and not can_skin):
        return None
    rigs, targets = [each for each in source.modifiers if each.type == "ARMATURE" and each.show_viewport], {}
    for number, name in enumerate(keys.key_blocks.keys() if keys else [""]):
        with without(source, rigs, number) as evaluated:
            if topology(evaluated.data) != topology(surface.mesh):
                return None
            if number:
                targets[name] = positions(evaluated.data)
            else:
                rest = copy_mesh(evaluated, surface.mesh.materials[:])
    controls = zip(*surface.controls.values(), strict=True)
    weights, bones, into_rig = (_at_all_frames(noted, np.array(each), frames) for each in controls)
    skin, base = Skin(rig, into_rig[0], bones, *_weights(source, rest, rig)) if rig else None, positions(rest)
    offsets = np.reshape(list(targets.values()), (-1, *base.shape)) - base
    for frame, shape in surface.shapes.items():
        made = base + np.tensordot(weights[frame], offsets, 1)
        made = moved(_posed(made, skin, frame), np.linalg.inv(skin.into_rig)) if skin else made
        if np.abs(made - shape).max() > tolerance:
            return None
    surface.mesh = rest
    return Deformation(targets, weights, skin)


def _weights(source: Any, mesh: Any, rig: Any) -> tuple[NDArray[Any], Floats]:
    """Each vertex's strongest joints, and their weights."""
    bones = {each.name: number for number, each in enumerate(rig.pose.bones) if each.bone.use_deform}
    joint_of = {group.index: bones[group.name] for group in source.vertex_groups if group.name in bones}
    pairs = np.zeros((len(mesh.vertices), _BONES_PER_VERTEX, 2), np.float32)
    for row, vertex in zip(pairs, mesh.vertices, strict=True):
        own = [(each.weight, joint_of[each.group]) for each in vertex.groups if each.group in joint_of]
        strongest = sorted((each for each in own if each[0] > 1e-4), reverse=True)[:_BONES_PER_VERTEX]
        row[: len(strongest) or 1] = strongest or (1, len(rig.pose.bones))
    return pairs[..., 1].astype(np.uint16), pairs[..., 0] / pairs[..., 0].sum(axis=1, keepdims=True)


def rest_pose(rig: Any) -> NDArray[Any]:
    """The matrix of each joint of a `Skin`."""
    return np.array([*(each.bone.matrix_local for each in rig.pose.bones), np.eye(4)])


def _posed(points: Floats, skin: Skin, frame: int) -> Floats:
    """Linear blend skinning, into the rig's space."""
    joints = (np.array([*skin.bones[frame], np.eye(4)]) @ np.linalg.inv(rest_pose(skin.rig))).astype("f4")
    blended = np.einsum("vk,vkij->vij", skin.weights, joints[skin.joints, :3])
    return np.asarray(
        np.einsum("vij,vj->vi", blended[..., :3], moved(points, skin.into_rig)) + blended[..., 3]
    )


def _at_all_frames(noted: list[int], values: NDArray[Any], frames: int) -> NDArray[Any]:
    """Linear between the frames that were `noted`."""
    place = np.interp(range(frames if len(noted) > 1 else noted[0] + 1), noted, range(len(noted)))
    share = (place % 1).reshape(-1, *[1] * (values.ndim - 1))
    return np.asarray((1 - share) * values[place.astype(int)] + share * values[np.ceil(place).astype(int)])
