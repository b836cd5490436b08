"""Giving a surface materials that glTF holds exactly, by baking the channels that it cannot."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Matrix
from PIL.Image import fromarray

from ....files import staged
from ....files.cache import Cache
from ....imaging.arrays import Floats
from ....imaging.color import quantise, to_srgb
from ...blender import attributes, pixels
from ...blender.context import is_linked
from ...blender.nodes import Graph
from .. import cycles
from . import channels, fingerprint
from .channels import ALPHA, COLOR, EMISSION, FINISH, GLASS, INPUTS, NORMAL
from .forms import is_exact

_UV_MAP = "LDM3D Bake"
_PIXELS_PER_METRE, _LEAST_SIDE, _MARGIN, _SAMPLES = 256, 256, 4, 4


def needs_pictures(mesh: Any) -> bool:
    return any(_pictured(mesh))


def make_portable(obj: Any, undeformed: Floats | None, unit: float, largest_side: int, cache: Cache) -> None:
    """`obj` stands in for the artist's object, and has a mesh of its own.

    `undeformed` are the positions for Generated coordinates, which a mesh that `needs_pictures` must have.
    """
    mesh, baked = obj.data, dict[str, Any]()
    slots = _pictured(mesh)
    if any(map(channels.has_normal, mesh.materials)) or any(NORMAL in slot for slot in slots):
        _split_ngons(mesh)
    if undeformed is not None:
        areas = np.empty(len(mesh.polygons), np.float32)
        mesh.polygons.foreach_get("area", areas)
        metres = np.sqrt(areas.sum()) * np.abs(obj.matrix_world.to_scale()[:]).max() * unit
        side = 2 ** np.ceil(np.log2(max(metres * _PIXELS_PER_METRE, 1)))
        side = int(np.clip(side, _LEAST_SIDE, largest_side))
        # Unless a material asks, only the depth of bumps follows the object's transform.
        stance = np.round(obj.matrix_world.to_scale()[:], 4).tolist()
        if any(map(channels.depends_on_place, mesh.materials)):
            stance = [obj.name, fingerprint.of([obj, obj.color, obj.pass_index])]
        marks = fingerprint.of_mesh(mesh), fingerprint.of(mesh.materials)
        kept = cache.place_for(".npz", marks, undeformed.tobytes(), stance, side)
        if not kept.exists():
            _bake(obj, undeformed, slots, side, kept)
        with np.load(kept) as saved:
            baked = dict(saved)
        _add_map(mesh, baked["uv"], is_active=NORMAL in baked)
    for channel in baked.keys() & INPUTS:
        suffix = ".jpg" if channel in (COLOR, EMISSION) else ".png"
        baked[channel] = pixels.pack(channel, baked[channel].tobytes(), suffix, is_data=suffix == ".png")
    for index, (material, slot) in enumerate(zip(mesh.materials, slots, strict=True)):
        portable = _with_constants(material, frozenset(channels.to_bake(material, mesh) | slot))
        mesh.materials[index] = _with_pictures(portable, slot, baked) if slot else portable
        shader = channels.output_of(material) and channels.principled_of(mesh.materials[index])
        # The exporter would take any picture that it finds behind an input.
        for socket in shader.inputs if shader else ():
            if socket.is_linked and not is_exact(socket, mesh):
                Graph(socket.id_data).unlink(socket)


def _pictured(mesh: Any) -> list[set[str]]:
    """For each material slot, the channels that need a picture."""
    slots = [{each for each in channels.to_bake(one, mesh) if _varies(one, each)} for one in mesh.materials]
    if any(NORMAL in slot for slot in slots):
        # A mesh has one set of tangents, which will be those of the new map.
        for slot, material in zip(slots, mesh.materials, strict=True):
            slot |= {NORMAL} if channels.has_normal(material) else set()
    return slots


@functools.cache
def _varies(material: Any, channel: str) -> bool:
    return channel == NORMAL or (
        channel != GLASS and not channels.is_uniform(channels.showing_channel(material, channel))
    )


def _bake(obj: Any, undeformed: Floats, slots: list[set[str]], side: int, path: Path) -> None:
    """Write the new UV map, each channel's picture, and the strength of the emission."""
    own, saved = obj.data, dict[str, Any](uv=_smart_project(obj.data.copy(), slots, side))
    mesh = obj.data = own.copy()
    _add_map(mesh, saved["uv"], is_active=True)
    # Cycles takes Generated coordinates from the basis, and all else from the key.
    basis, key = obj.shape_key_add(), obj.shape_key_add()
    basis.data.foreach_set("co", undeformed.ravel())
    attributes.write(mesh, "position", "vector", undeformed)
    key.value = 1
    is_seen = np.ones((side, side), bool)
    for channel in sorted(set.union(*slots), key=ALPHA.__ne__):
        for index, (material, slot) in enumerate(zip(own.materials, slots, strict=True)):
            shown = material if slot else channels.default()
            mesh.materials[index] = channels.showing_channel(shown, channel)
        kind = "NORMAL" if channel == NORMAL else "EMIT"
        values = cycles.bake_values(obj, (side, side), kind, _SAMPLES, _MARGIN)
        color, covered = values[..., :3].copy(), (values[..., 3] > 0) & is_seen
        if channel == ALPHA:
            is_seen = color[..., 0] > 0
        # Filtering blends in the gaps between the islands, and whatever is cut out.
        color[~covered] = color[covered].mean(axis=0) if covered.any() else 0
        color = color[:4, :4] if np.ptp(color, axis=(0, 1)).max() < 1 / 512 else color
        if channel == EMISSION:
            saved["strength"] = color.max(initial=1)
            color /= saved["strength"]
        if channel in (COLOR, EMISSION):
            file = pixels.encode(fromarray(quantise(to_srgb(color))), "JPEG", quality=93, subsampling=0)
        else:
            file = pixels.encode(fromarray(quantise(color)), "PNG", compress_level=3)
        saved[channel] = np.frombuffer(file, np.uint8)
    obj.data = own
    with staged(path) as partial, partial.open("wb") as output:
        np.savez(output, **saved)


def _split_ngons(mesh: Any) -> None:
    """They can have no tangents."""
    if any(face.loop_total > 4 for face in mesh.polygons):
        editable: Any = bmesh.new()
        editable.from_mesh(mesh)
        bmesh.ops.triangulate(editable, faces=[face for face in editable.faces if len(face.verts) > 4])
        editable.to_mesh(mesh)


def _smart_project(mesh: Any, slots: list[set[str]], side: int) -> Floats:
    """Texture coordinates for each corner of the scratch `mesh`. Faces that need no picture get no room."""
    while mesh.uv_layers:
        mesh.uv_layers.remove(mesh.uv_layers[0])
    mesh.uv_layers.new(name=_UV_MAP, do_init=False)
    cycles.select_only(bpy.data.objects.new(mesh.name, mesh))
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_mode(type="FACE")
    bpy.ops.mesh.reveal()
    bpy.ops.mesh.select_all(action="DESELECT")
    editable: Any = bmesh.from_edit_mesh(mesh)
    for face in editable.faces:
        if slots[min(face.material_index, len(slots) - 1)]:
            face.select_set(True)
    bpy.ops.uv.smart_project(island_margin=1.5 * _MARGIN / side, scale_to_bounds=True)
    bpy.ops.object.mode_set(mode="OBJECT")
    return attributes.read(mesh, _UV_MAP, "vector", 2)


def _add_map(mesh: Any, uv: Floats, is_active: bool) -> None:
    # A mesh can have eight.
    if mesh.uv_layers.new(name=_UV_MAP, do_init=False) is None:
        mesh.uv_layers[-1].name = _UV_MAP
    attributes.write(mesh, _UV_MAP, "vector", uv)
    if is_active:
        mesh.uv_layers.active = mesh.uv_layers[_UV_MAP]


@functools.cache
def _with_constants(material: Any, baked: frozenset[str]) -> Any:
    """A copy in which the `baked` channels are constants. Tiled pictures on the others stay as they are."""
    if not channels.output_of(material) or channels.is_unseen(material):
        return material
    copy = material.copy() if channels.principled_of(material) or not baked else channels.principled("Baked")
    copy[channels.SOURCE], copy.use_backface_culling = material, material.use_backface_culling
    graph, output = Graph(copy.node_tree), channels.output_of(copy)
    # The exporter may choose another output than Cycles does.
    for other in [each for each in graph.tree.nodes if each.type == "OUTPUT_MATERIAL" and each != output]:
        graph.tree.nodes.remove(other)
    output.target, output.is_active_output = "ALL", True
    graph.unlink(output.inputs["Displacement"])
    if wanted := [each for each in baked if not _varies(material, each)]:
        swatches = cycles.canvas([channels.showing_channel(material, each) for each in wanted])
        (colors,) = cycles.bake_values(swatches, (len(wanted), 1))[..., :3]
        for channel, color in zip(wanted, colors.tolist(), strict=True):
            strength = max(1, *color) if channel == EMISSION else 1
            values = [(*np.clip(np.divide(color, strength), 0, 1), 1), strength]
            values = values if channel in (COLOR, EMISSION) else color[-len(INPUTS[channel]) :]
            for name, value in zip(INPUTS[channel], values, strict=False):
                graph.feed(channels.principled_of(copy).inputs[name], value)
    return copy


def _with_pictures(material: Any, pictured: set[str], baked: dict[str, Any]) -> Any:
    copy = material.copy()
    graph, shader = Graph(copy.node_tree), channels.principled_of(copy)
    uv = graph.add("ShaderNodeUVMap", uv_map=_UV_MAP).outputs[0]
    for channel in sorted(pictured):
        color = graph.add("ShaderNodeTexImage", {"Vector": uv}, image=baked[channel]).outputs["Color"]
        if channel == NORMAL:
            sources = [graph.add("ShaderNodeNormalMap", {"Color": color}, uv_map=_UV_MAP).outputs[0]]
        elif channel == FINISH:
            sources = graph.add("ShaderNodeSeparateColor", {0: color}).outputs[1:]
        else:
            sources = [color, float(baked.get("strength", 1))]
        for name, source in zip(INPUTS[channel], sources, strict=False):
            graph.feed(shader.inputs[name], source)
    return copy


@contextmanager
def stand_in(source: Any, mesh: Any, matrix: Any) -> Iterator[Any]:
    """An object for `mesh`, with all that a material can ask of `source`. Random comes from the name."""
    name = source.name
    if not is_linked(source):
        source.name = "LDM3D Baking"
    obj = bpy.data.objects.new(name, mesh)
    obj.matrix_world, obj.color, obj.pass_index = Matrix(matrix.tolist()), source.color, source.pass_index
    for key, value in source.items():
        if isinstance(value, int | float) or hasattr(value, "to_list"):
            obj[key] = value
    yield obj
    obj.name = f"LDM3D {obj.session_uid}"
    if not is_linked(source):
        source.name = name
