"""All that a bake depends on, as plain data, so that a later export can tell whether it still holds."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from bpy.types import ID, Image, Material, Mesh, Node, NodeTree, Object

from ...blender import attributes, pixels

# The field, width and type of each kind of attribute.
_LAYOUTS: dict[str, tuple[str, int, Any]] = {
    "FLOAT": ("value", 1, np.float32),
    "INT": ("value", 1, np.int32),
    "INT8": ("value", 1, np.int32),
    "BOOLEAN": ("value", 1, bool),
    "FLOAT2": ("vector", 2, np.float32),
    "INT16_2D": ("value", 2, np.int32),
    "INT32_2D": ("value", 2, np.int32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "BYTE_COLOR": ("color", 4, np.float32),
}
_SELECTION = (".select", ".vs.", ".es.", ".pn.", ".uv_select")
# What every node has, such as its place in the editor, does not change its output.
_COMMON = {each.identifier for each in Node.bl_rna.properties} - {"mute", "name", "bl_idname"}


class Unknowable(Exception):
    """The look depends on something whose changes cannot be seen here, such as a movie or a script."""


def of_mesh(mesh: Any) -> list[object]:
    """With its materials."""
    normals = np.empty(3 * len(mesh.loops), np.float32)
    mesh.corner_normals.foreach_get("vector", normals)
    starts = np.empty(len(mesh.polygons), np.int32)
    mesh.polygons.foreach_get("loop_start", starts)
    return [
        *_attributes(mesh),
        [zlib.crc32(each.tobytes()) for each in (normals, starts)],
        [each.name for each in mesh.uv_layers if each.active_render],
        (mesh.color_attributes.default_color_name, mesh.texspace_location[:], mesh.texspace_size[:]),
        *map(_plain, mesh.materials),
    ]


def of_object(obj: Object) -> list[object]:
    """What a material can ask of the object that wears it."""
    return [obj.name, _plain(obj.matrix_world), _plain(obj.color), obj.pass_index, numbers_of(obj)]


def numbers_of(obj: Any) -> dict[str, Any]:
    """The custom properties that an Attribute node can read."""
    values = {key: value.to_list() if hasattr(value, "to_list") else value for key, value in obj.items()}
    return {key: value for key, value in values.items() if isinstance(value, int | float | list)}


def _attributes(mesh: Mesh) -> Iterator[object]:
    for name, kind in sorted((each.name, each.data_type) for each in mesh.attributes):
        if kind in _LAYOUTS and not name.startswith(_SELECTION):
            yield name, zlib.crc32(attributes.read(mesh, name, *_LAYOUTS[kind]).tobytes())


def _plain(value: Any) -> object:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, ID):
        return _data_block(value)
    if isinstance(value, set):
        return sorted(value)
    if hasattr(value, "__len__"):
        return [_plain(each) for each in value]
    return _settings(value, {"rna_type", "select"})


def _settings(struct: Any, without: set[str]) -> object:
    names = [each.identifier for each in struct.bl_rna.properties if each.identifier not in without]
    return [(name, _plain(getattr(struct, name))) for name in names]


def _data_block(data: Any) -> object:
    if isinstance(data, Material):
        return data.pass_index, data.displacement_method, _plain(data.node_tree)
    if isinstance(data, NodeTree):
        ends: list[Any] = [(link.from_socket, link.to_socket, link.is_muted) for link in data.links]
        links = [(a.node.name, a.identifier, b.node.name, b.identifier, muted) for a, b, muted in ends]
        return [_node(each) for each in data.nodes], links
    if isinstance(data, Object):
        return _plain(data.matrix_world)
    if (
        isinstance(data, Image)
        and data.source == "FILE"
        and not data.is_dirty
        and (file := pixels.file_bytes(data))
    ):
        # Cycles reads the file, not what Blender loaded from it.
        return zlib.crc32(file), pixels.color_space(data).name, data.alpha_mode
    raise Unknowable


def _node(node: Any) -> object:
    is_about_scene = node.type == "ATTRIBUTE" and node.attribute_type != "GEOMETRY"
    if is_about_scene or node.type in ("SCRIPT", "TEX_POINTDENSITY"):
        raise Unknowable
    values = [_plain(getattr(each, "default_value", None)) for each in (*node.inputs, *node.outputs)]
    return _settings(node, _COMMON | {"paired_output"}), values
