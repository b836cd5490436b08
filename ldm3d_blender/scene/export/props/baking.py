"""Baking a prop's materials with Cycles, a channel at a time, into pictures on a new UV map.

A bake outlives the steps of its task, so it holds no Blender data: the surface is evaluated for each step.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bmesh
import bpy
import numpy as np
import PIL.Image
from bpy.types import Material, Object

from ....imaging.arrays import Floats
from ....imaging.color import quantise, to_srgb
from ...blender import attributes, pixels
from ...blender.context import is_linked, link, metres_per_unit, scratch_data, scratch_scene
from ...blender.nodes import Graph, tree_of
from ..cycles import bake_into
from . import channels, likeness
from .channels import ALPHA, COLOR, EMISSION, FINISH, NORMAL
from .instances import realize_instances

_UV_MAP = "LDM3D Bake"
_PIXELS_PER_METRE, _LEAST_SIDE, _MARGIN, _SAMPLES = 256, 128, 4, 4


class SceneChanged(Exception):
    """The artist has changed what an export had already begun on."""


@dataclass
class Bake:
    """`slots` has the channels to bake for each material slot; `pictures` a file and a gain for each done."""

    slots: list[set[str]]
    uv: Floats
    side: int
    pictures: dict[str, tuple[Path, float]] = field(default_factory=dict)

    @property
    def channels(self) -> list[str]:
        return [channel for channel in channels.INPUTS if any(channel in slot for slot in self.slots)]

    def save(self, path: Path) -> None:
        """The pictures lie beside `path`."""
        pictures = {channel: (file.name, gain) for channel, (file, gain) in self.pictures.items()}
        about = json.dumps([[sorted(slot) for slot in self.slots], self.side, pictures])
        with path.open("wb") as file:
            np.savez(file, uv=self.uv, about=about)

    @classmethod
    def load(cls, path: Path) -> "Bake":
        with np.load(path) as saved:
            uv, (slots, side, pictures) = saved["uv"], json.loads(saved["about"].item())
        files = {channel: (path.with_name(name), gain) for channel, (name, gain) in pictures.items()}
        return cls([set(slot) for slot in slots], uv, side, files)


def key_of(obj: Object) -> tuple[int, ...]:
    """Equal for objects that can share one bake."""
    materials = [slot.material for slot in obj.material_slots]
    if obj.modifiers or obj.data is None or any(map(channels.depends_on_place, materials)):
        return (obj.session_uid,)
    return obj.data.session_uid, *(each.session_uid if each else 0 for each in materials)


def find(session_uid: int) -> Object:
    if (obj := next((each for each in bpy.data.objects if each.session_uid == session_uid), None)) is None:
        raise SceneChanged
    return obj


def may_need_baking(obj: Object) -> bool:
    """Geometry Nodes can bring materials of their own."""
    has_nodes = any(each.type == "NODES" for each in obj.modifiers)
    return has_nodes or any(channels.unportable(slot.material) for slot in obj.material_slots)


def is_deformed(obj: Any) -> bool:
    """Such a mesh is baked as it is modelled, and keeps its modifiers, so that it still animates."""
    has_rig = any(each.type == "ARMATURE" for each in obj.modifiers)
    return obj.type == "MESH" and bool(has_rig or obj.data.shape_keys)


def sources(obj: Object) -> list[object] | None:
    """Plain data that changes whenever the bake of `obj` would, or None if there is no telling.

    `obj` is shown in the context's scene.
    """
    assert bpy.context.scene
    with scratch_data():
        mesh = surface(obj)
        try:
            found = likeness.of_mesh(mesh)
        except likeness.Unknowable:
            return None
        # Only the size of the pictures, and the depth of bumps, follow any other object's transform.
        is_placed = any(map(channels.depends_on_place, mesh.materials))
        stance = (
            likeness.of_object(obj) if is_placed else np.round(obj.matrix_world.to_scale()[:], 4).tolist()
        )
        return [found, stance, metres_per_unit(bpy.context.scene)]


def unwrap(obj: Object, largest_side: int) -> Bake | None:
    """Begin a bake, or find that none is needed. `obj` is shown in the context's scene."""
    assert bpy.context.scene
    unit = metres_per_unit(bpy.context.scene)
    with scratch_data():
        mesh, matrix = surface(obj), obj.matrix_world.copy()
        slots = [channels.unportable(each) for each in mesh.materials]
        if any(NORMAL in slot for slot in slots):
            # A mesh has one set of tangents, which will be those of the new map.
            slots = [
                s | {NORMAL} if channels.has_normal(m) else s
                for s, m in zip(slots, mesh.materials, strict=True)
            ]
        if not (mesh.polygons and any(slots)):
            return None
        areas = np.empty(len(mesh.polygons), np.float32)
        mesh.polygons.foreach_get("area", areas)
        metres = np.sqrt(areas.sum()) * np.abs(matrix.to_scale()[:]).max() * unit
        side = int(
            np.clip(2 ** np.ceil(np.log2(max(metres * _PIXELS_PER_METRE, 1))), _LEAST_SIDE, largest_side)
        )
        with scratch_scene() as scene:
            return Bake(slots, _smart_project(scene, mesh, slots, side), side)


def bake_channel(obj: Object, bake: Bake, channel: str, target: Path) -> None:
    """Write the picture of one channel, to `target` with a suffix added."""
    assert bpy.context.scene
    frame = bpy.context.scene.frame_current
    with scratch_data():
        mesh = _unwrapped(obj, bake)
        mesh.uv_layers.active = mesh.uv_layers[_UV_MAP]
        for index, (material, slot) in enumerate(zip(mesh.materials, bake.slots, strict=True)):
            mesh.materials[index] = channels.showing_channel(material, channel) if slot else _blank()
        image: Any = bpy.data.images.new(
            "LDM3D Baked", bake.side, bake.side, alpha=True, float_buffer=True, is_data=True
        )
        image.generated_color = (0, 0, 0, 0)
        with _stand_in(obj, mesh) as double, scratch_scene() as scene:
            scene.frame_current = frame
            bake_into(scene, double, image, "NORMAL" if channel == NORMAL else "EMIT", _SAMPLES, _MARGIN)
        bake.pictures[channel] = _save(pixels.raw(image), channel, target)


@contextmanager
def _stand_in(obj: Any, mesh: Any) -> Iterator[Object]:
    """A scratch object for `mesh`, with all that a material can ask of `obj`. Random comes from the name."""
    name, can_rename = obj.name, not is_linked(obj)
    if can_rename:
        obj.name = "LDM3D Baking"
    double = bpy.data.objects.new(name, mesh)
    try:
        double.matrix_world, double.color, double.pass_index = obj.matrix_world, obj.color, obj.pass_index
        for key, value in likeness.numbers_of(obj).items():
            double[key] = value
        yield double
    finally:
        bpy.data.objects.remove(double)
        if can_rename:
            obj.name = name


def baked_mesh(obj: Object, bake: Bake) -> Any:
    """The surface of `obj` with materials that show the finished bake. All of it is scratch data."""
    mesh = _unwrapped(obj, bake)
    for index, (material, slot) in enumerate(zip(mesh.materials, bake.slots, strict=True)):
        if slot:
            mesh.materials[index] = _baked_material(material, slot, bake)
    if NORMAL in bake.channels:
        mesh.uv_layers.active = mesh.uv_layers[_UV_MAP]
    return mesh


def surface(obj: Any) -> Any:
    """A new mesh of what `obj` shows, with its materials and without n-gons, which can have no tangents."""
    if is_deformed(obj):
        mesh, materials = obj.data.copy(), [slot.material for slot in obj.material_slots]
    else:
        copy = obj.copy()
        assert bpy.context.scene
        link(bpy.context.scene, copy)
        copy.hide_viewport = False
        realize_instances(copy)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        evaluated = copy.evaluated_get(depsgraph)
        mesh = bpy.data.meshes.new_from_object(evaluated, preserve_all_data_layers=True, depsgraph=depsgraph)
        materials = [slot.material and slot.material.original for slot in evaluated.material_slots]
        # Generated coordinates are measured in the box of the mesh before its modifiers.
        mesh.use_auto_texspace = False
        mesh.texspace_location, mesh.texspace_size = obj.data.texspace_location, obj.data.texspace_size
        bpy.data.objects.remove(copy)
    for _ in range(len(mesh.materials), max(len(materials), len(obj.material_slots))):
        mesh.materials.append(None)
    for index, material in enumerate(materials):
        mesh.materials[index] = material
    if any(channels.has_normal(each) or NORMAL in channels.unportable(each) for each in materials):
        _split_ngons(mesh)
    return mesh


def _split_ngons(mesh: Any) -> None:
    sizes = np.empty(len(mesh.polygons), np.int32)
    mesh.polygons.foreach_get("loop_total", sizes)
    if (sizes > 4).any():
        editable: Any = bmesh.new()
        editable.from_mesh(mesh)
        bmesh.ops.triangulate(editable, faces=[face for face in editable.faces if len(face.verts) > 4])
        editable.to_mesh(mesh)
        editable.free()


def _smart_project(scene: Any, mesh: Any, slots: list[set[str]], side: int) -> Floats:
    """Texture coordinates for each corner. Faces that need no bake get no room."""
    while mesh.uv_layers:
        mesh.uv_layers.remove(mesh.uv_layers[0])
    mesh.uv_layers.new(name=_UV_MAP, do_init=False)
    obj = bpy.data.objects.new(mesh.name, mesh)
    link(scene, obj)
    scene.view_layers[0].objects.active = obj
    obj.select_set(True)
    scene.tool_settings.mesh_select_mode = (False, False, True)
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        editable: Any = bmesh.from_edit_mesh(mesh)
        bpy.ops.mesh.reveal()
        bpy.ops.mesh.select_all(action="DESELECT")
        for face in editable.faces:
            if slots[min(face.material_index, len(slots) - 1)]:
                face.select_set(True)
        bpy.ops.uv.smart_project(island_margin=1.5 * _MARGIN / side, scale_to_bounds=True)
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")
    return attributes.read(mesh, _UV_MAP, "vector", 2)


def _unwrapped(obj: Object, bake: Bake) -> Any:
    mesh = surface(obj)
    if (len(mesh.loops), len(mesh.materials)) != (len(bake.uv), len(bake.slots)):
        raise SceneChanged
    if mesh.uv_layers.new(name=_UV_MAP, do_init=False) is None:
        mesh.uv_layers[-1].name = _UV_MAP
    attributes.write(mesh, _UV_MAP, "vector", bake.uv)
    return mesh


def _blank() -> Material:
    material = bpy.data.materials.new("LDM3D Blank")
    tree_of(material)
    return material


def _save(values: Floats, channel: str, target: Path) -> tuple[Path, float]:
    color, covered = values[..., :3].copy(), values[..., 3] > 0
    if covered.any():
        # Mipmaps blend the gaps between the islands in.
        color[~covered] = color[covered].mean(axis=0)
    if np.ptp(color, axis=(0, 1)).max() < 1 / 512:
        color = color[:4, :4]
    gain = max(float(color.max()), 1) if channel == EMISSION else 1
    if channel in (COLOR, EMISSION):
        path, color = target.with_suffix(".jpg"), to_srgb(color / gain)
    else:
        path = target.with_suffix(".png")
    PIL.Image.fromarray(quantise(color)).save(path, quality=93, subsampling=0, compress_level=3)
    return path, gain


def _baked_material(material: Material, baked: set[str], bake: Bake) -> Material:
    """A copy whose unportable channels are pictures. Tiled textures on the others stay as they are."""
    copy: Any = material.copy()
    copy.name = f"{material.name} baked"
    if not channels.principled_of(copy):
        graph = Graph(tree_of(copy))
        inputs = {"Transmission Weight": float(channels.is_glass(material))}
        graph.add("ShaderNodeOutputMaterial", {0: graph.add("ShaderNodeBsdfPrincipled", inputs).outputs[0]})
    graph, shader = Graph(copy.node_tree), channels.principled_of(copy)
    for displacement in channels.output_of(copy).inputs["Displacement"].links:
        graph.tree.links.remove(displacement)
    uv = graph.add("ShaderNodeUVMap", uv_map=_UV_MAP).outputs[0]
    for channel in sorted(baked):
        path, gain = bake.pictures[channel]
        image: Any = bpy.data.images.load(str(path), check_existing=True)
        image.colorspace_settings.is_data = channel not in (COLOR, EMISSION)
        color = graph.add("ShaderNodeTexImage", {"Vector": uv}, image=image).outputs["Color"]
        if channel == NORMAL:
            sources = [graph.add("ShaderNodeNormalMap", {"Color": color}, uv_map=_UV_MAP).outputs[0]]
        elif channel in (FINISH, ALPHA):
            sources = graph.add("ShaderNodeSeparateColor", {0: color}).outputs[1:]
        else:
            sources = [color]
        for name in channels.INPUTS[channel]:
            for old in shader.inputs[name].links:
                graph.tree.links.remove(old)
        for name, source in zip(channels.INPUTS[channel], sources, strict=False):
            graph.tree.links.new(source, shader.inputs[name])
        if channel == EMISSION:
            shader.inputs["Emission Strength"].default_value = gain
    finished: Material = copy
    return finished
