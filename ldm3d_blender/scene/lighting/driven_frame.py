"""Shader nodes that take world space to a panorama's own metres, following its object by drivers."""

from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ..blender.nodes import Graph
from ..world import modifier

_COLUMNS = ("X", "Y", "Z", "Origin")
_CONTROLS = (modifier.ROTATION, modifier.SCALE)


class DrivenFrame:
    """The inverse of `placement.floor_frame`. Call `update` on the finished tree."""

    def __init__(self, graph: Graph, world: Object) -> None:
        self._graph = graph
        self._axes = [_driven_column(graph, world, column) for column in range(4)]
        self._rotation, self._scale = (_control(graph, world, name) for name in _CONTROLS)
        names = [f"Unapply {column}" for column in _COLUMNS]
        self._unapply = [graph.combine(name=name, label=name) for name in names]
        eye_height = graph.add("ShaderNodeValue", label="Eye Height").outputs[0]
        _drive(eye_height, world, 'data["ldm3d"]["eye_height"]')
        self.eye = graph.combine(0, 0, eye_height)

    def point(self, point: Any) -> Any:
        offset = self._graph.vector("SUBTRACT", point, self._axes[3])
        return self._graph.vector("ADD", self.vector(offset), self._unapply[3])

    def vector(self, vector: Any) -> Any:
        graph, dot = self._graph, "DOT_PRODUCT"
        local = [
            graph.math("DIVIDE", graph.vector(dot, vector, a), graph.vector(dot, a, a))
            for a in self._axes[:3]
        ]
        turned = graph.turn(graph.combine(*local), self._rotation, invert=True)
        parts = graph.add("ShaderNodeSeparateXYZ", {0: graph.vector("DIVIDE", turned, self._scale)}).outputs
        x, y, z = (graph.scale(self._unapply[axis], parts[axis]) for axis in range(3))
        return graph.vector("ADD", graph.vector("ADD", x, y), z)


def update(tree: Any, world: Object, applied: Matrix) -> None:
    """Set what no driver reaches: the transform applied to the mesh, and the controls of a lost modifier."""
    undo = np.array(applied.inverted_safe())
    for column, name in enumerate(_COLUMNS):
        if node := tree.nodes.get(f"Unapply {name}"):
            for row in range(3):
                _set(node.inputs[row], undo[row, column])
    for name in _CONTROLS:
        if (node := tree.nodes.get(name)) and not modifier.control_path(world, name):
            node.outputs[0].driver_remove("default_value")
            _set(node.outputs[0], modifier.get_control(world, name))


def _set(socket: Any, value: float) -> None:
    # Even writing the same value restarts a render in the viewport.
    if socket.default_value != np.float32(value):
        socket.default_value = value


def _control(graph: Graph, world: Object, name: str) -> Any:
    value = graph.add("ShaderNodeValue", name=name, label=name).outputs[0]
    value.default_value = modifier.get_control(world, name)
    if path := modifier.control_path(world, name):
        _drive(value, world, path)
    return value


def _driven_column(graph: Graph, world: Object, column: int) -> Any:
    node = graph.add("ShaderNodeCombineXYZ", label=f"Object {_COLUMNS[column]}")
    for row in range(3):
        node.inputs[row].default_value = world.matrix_world[row][column]
        _drive(node.inputs[row], world, f"matrix_world[{column}][{row}]")
    return node.outputs[0]


def _drive(socket: Any, world: Object, path: str) -> None:
    """An averaging driver runs no Python, so it works where scripts are not trusted."""
    driver = socket.driver_add("default_value").driver
    driver.type = "AVERAGE"
    target = driver.variables.new().targets[0]
    target.id, target.data_path = world, path
