"""All that a bake depends on, as plain data, so that a later export can use it again."""

import secrets
import zlib
from typing import Any

import numpy as np
from bpy.types import ID, Image, Material, Node, NodeTree, Object

from ...blender import pixels

# Selections, and what every node has, such as its place in the editor, do not change a bake.
_SELECTION = (".select", ".vs.", ".es.", ".pn.", ".uv_select")
_COMMON = {each.identifier for each in Node.bl_rna.properties} - {"mute", "name", "bl_idname"}


def of_mesh(mesh: Any) -> list[object]:
    """Without its materials."""
    found = [_array(mesh.corner_normals, "vector"), _array(mesh.polygons, "loop_start")]
    for each in sorted(mesh.attributes, key=lambda each: each.name):
        if len(each.data) and each.data_type != "STRING" and not each.name.startswith(_SELECTION):
            name = next(name for name in ("vector", "color", "value") if hasattr(each.data[0], name))
            found.append((each.name, _array(each.data, name)))
    maps = [each.name for each in mesh.uv_layers if each.active_render]
    space = mesh.texspace_location, mesh.texspace_size
    return [found, maps, mesh.color_attributes.default_color_name, of(space)]


def of(value: Any) -> object:
    """What cannot be seen into, such as a movie or a script, is never the same twice."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Material):
        return value.pass_index, value.displacement_method, of(value.node_tree)
    if isinstance(value, NodeTree):
        ends: list[Any] = [(link.from_socket, link.to_socket, link.is_muted) for link in value.links]
        links = [(a.node.name, a.identifier, b.node.name, b.identifier, muted) for a, b, muted in ends]
        return of(value.nodes), links
    if isinstance(value, Object):
        return of(value.matrix_world)
    if isinstance(value, Image) and not value.is_dirty and (file := pixels.file_bytes(value)):
        return zlib.crc32(file), value.source, pixels.color_space(value).name, value.alpha_mode
    if isinstance(value, ID) or getattr(value, "attribute_type", "GEOMETRY") != "GEOMETRY":
        return secrets.token_hex()
    if isinstance(value, Node):
        sockets = [getattr(each, "default_value", None) for each in (*value.inputs, *value.outputs)]
        return _settings(value, _COMMON | {"paired_output"}), of(sockets)
    if isinstance(value, set):
        return sorted(value)
    return (
        [of(each) for each in value]
        if hasattr(value, "__len__")
        else _settings(value, {"rna_type", "select"})
    )


def _settings(struct: Any, without: set[str]) -> object:
    names = [each.identifier for each in struct.bl_rna.properties if each.identifier not in without]
    return [(name, of(getattr(struct, name))) for name in names]


def _array(items: Any, name: str) -> object:
    first = np.array(getattr(items[0], name) if len(items) else 0)
    values = np.empty(len(items) * first.size, {"f": np.float32, "i": np.int32, "b": bool}[first.dtype.kind])
    items.foreach_get(name, values)
    return zlib.crc32(values.tobytes())
