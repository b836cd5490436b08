"""Writing node trees as expressions, and walking them. Sockets are untyped: each kind of node has its own."""

from collections.abc import Iterator, Mapping
from typing import Any

import bpy
from bpy.types import Material, World

_COLUMN, _ROW = 240, 220


def tree_of(owner: Material | World) -> Any:
    """The emptied node tree of a new material or World."""
    if bpy.app.version < (5, 0):
        owner.use_nodes = True
    tree: Any = owner.node_tree
    tree.nodes.clear()
    return tree


def cycles_output(material: Any) -> Any:
    """The Material Output that Cycles uses, or None."""
    has_nodes = material and material.node_tree and (bpy.app.version >= (5, 0) or material.use_nodes)
    return material.node_tree.get_output_node("CYCLES") if has_nodes else None


class Graph:
    """Adds nodes to `tree`. An input is a socket to link, or a constant."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree

    def add(self, kind: str, inputs: Mapping[Any, Any] | None = None, **properties: Any) -> Any:
        node = self.tree.nodes.new(kind)
        for name, value in properties.items():
            setattr(node, name, value)
        for key, value in (inputs or {}).items():
            self.feed(node.inputs[key], value)
        return node

    def feed(self, socket: Any, value: Any) -> None:
        if isinstance(value, bpy.types.NodeSocket):
            self.tree.links.new(value, socket)
        else:
            self.unlink(socket)
            socket.default_value = value

    def unlink(self, socket: Any) -> None:
        for link in socket.links:
            self.tree.links.remove(link)

    def math(self, operation: str, *inputs: Any, **properties: Any) -> Any:
        node = self.add("ShaderNodeMath", dict(enumerate(inputs)), operation=operation, **properties)
        return node.outputs[0]

    def vector(self, operation: str, *inputs: Any, **properties: Any) -> Any:
        node = self.add("ShaderNodeVectorMath", dict(enumerate(inputs)), operation=operation, **properties)
        return node.outputs["Value" if operation in ("DOT_PRODUCT", "LENGTH") else "Vector"]

    def scale(self, vector: Any, factor: Any) -> Any:
        return self.add("ShaderNodeVectorMath", {0: vector, 3: factor}, operation="SCALE").outputs[0]

    def combine(self, *axes: Any, **properties: Any) -> Any:
        return self.add("ShaderNodeCombineXYZ", dict(enumerate(axes)), **properties).outputs[0]

    def turn(self, vector: Any, angle: Any, **properties: Any) -> Any:
        """`vector` turned anticlockwise about +Z."""
        inputs = {"Vector": vector, "Angle": angle}
        return self.add("ShaderNodeVectorRotate", inputs, rotation_type="Z_AXIS", **properties).outputs[0]

    def arrange(self) -> None:
        """Lay the nodes out in columns, for the artist who opens the tree. They were added inputs first."""
        columns = {node.name: 0 for node in self.tree.nodes}
        links = [(link.from_node.name, link.to_node.name) for link in self.tree.links]
        for name in reversed(columns):
            columns[name] = max((columns[to] + 1 for source, to in links if source == name), default=0)
        placed: list[int] = []
        for node in self.tree.nodes:
            column = columns[node.name]
            node.location = (-column * _COLUMN, -placed.count(column) * _ROW)
            node.select = False
            placed.append(column)


def source_of(socket: Any) -> Any:
    """The output that feeds the input `socket`, through any reroutes, or None."""
    source = next((link.from_socket for link in socket.links if not link.is_muted), None)
    return source_of(source.node.inputs[0]) if source and source.node.type == "REROUTE" else source


def upstream(socket: Any) -> Iterator[Any]:
    """Every node of the same tree that feeds the input `socket`, nearest first."""
    seen, waiting = set(), [socket]
    while waiting:
        for link in waiting.pop(0).links:
            if not link.is_muted and link.from_node not in seen:
                seen.add(link.from_node)
                waiting += link.from_node.inputs
                yield link.from_node
