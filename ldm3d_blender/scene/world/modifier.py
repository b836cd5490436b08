"""The Geometry Nodes modifier that displaces a world, and its live controls."""

from typing import Any

import bpy
from bpy.types import Object

from ...errors import UserError
from ...panorama.shape.distances import DEFAULT_FAR, SKY_DISTANCE
from ..blender.nodes import Graph
from . import mesh_object
from .state import KEY

SCALE, DEPTH_STRENGTH, FAR_DISTANCE, ROTATION = "Scale", "Depth Strength", "Far Distance", "Rotation"

SCALES = (0.01, 100.0)
# Enough depth to keep layers apart on the dome.
_LEAST_STRENGTH = 0.002
# Subtype, default, range and tooltip.
_CONTROLS = {
    SCALE: ("NONE", 1.0, SCALES, "Size of the whole world; the floor stays where it is"),
    DEPTH_STRENGTH: ("FACTOR", 1.0, (0.0, 2.0), "0 is a plain dome on a level floor, 1 the panorama's depth"),
    FAR_DISTANCE: ("DISTANCE", DEFAULT_FAR, (1.0, SKY_DISTANCE), "How far away the sky is, before Scale"),
    ROTATION: ("ANGLE", 0.0, (-100.0, 100.0), "Turn the world about the eye"),
}


def add(world: Object, far: float) -> None:
    modifier: Any = world.modifiers.new("LDM3D World", "NODES")
    modifier.node_group = _node_group()
    modifier.show_group_selector = False
    set_control(world, FAR_DISTANCE, far)


def controls(world: Object) -> list[tuple[str, Any, str]]:
    """Label, data and property for `layout.prop`; none once the modifier is applied or removed."""
    return [(name, *place) for name, place in _places(world).items()]


def get_control(world: Object, name: str) -> float:
    """Metres or radians; the default if the modifier is gone."""
    if name not in (places := _places(world)):
        return _CONTROLS[name][1]
    data, path = places[name]
    return float(data.path_resolve(path))


def set_control(world: Object, name: str, value: float) -> None:
    if name not in (places := _places(world)):
        raise UserError(f"{world.name} has no {name} control.", f"Use one of: {', '.join(places) or 'none'}.")
    data, path = places[name]
    if path == "value":
        data.value = value
    else:
        data[path[2:-2]] = float(value)
    world.update_tag()


def control_path(world: Object, name: str) -> str | None:
    """The control's data path from the object, for a driver."""
    if name not in (places := _places(world)):
        return None
    data, path = places[name]
    return f"{data.path_from_id()}{'' if path.startswith('[') else '.'}{path}"


def _places(world: Object) -> dict[str, tuple[Any, str]]:
    modifiers: Any = world.modifiers
    for modifier in modifiers:
        if modifier.type == "NODES" and modifier.node_group and KEY in modifier.node_group:
            sockets = modifier.node_group.interface.items_tree
            return {
                each.name: _place(modifier, each.identifier) for each in sockets if each.name in _CONTROLS
            }
    return {}


def _place(modifier: Any, identifier: str) -> tuple[Any, str]:
    if hasattr(modifier, "properties"):
        return getattr(modifier.properties.inputs, identifier), "value"
    return modifier, f'["{identifier}"]'


def _node_group() -> Any:
    group: Any = bpy.data.node_groups.new("LDM3D World", "GeometryNodeTree")
    group[KEY] = True
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    for name, (subtype, default, (low, high), tooltip) in _CONTROLS.items():
        group.interface.new_socket(name, description=tooltip, socket_type="NodeSocketFloat").subtype = subtype
        # Setting the subtype makes a new socket.
        socket = group.interface.items_tree[name]
        socket.default_value, socket.min_value, socket.max_value = default, low, high
        socket.force_non_field = True
    graph = Graph(group)
    given = graph.add("NodeGroupInput").outputs
    position = graph.add("GeometryNodeInputPosition").outputs[0]
    offset = graph.vector("SUBTRACT", position, _attribute(graph, mesh_object.EYE, "FLOAT_VECTOR"))
    position = graph.vector("ADD", position, graph.scale(offset, _growth(graph, given)))
    position = graph.turn(graph.scale(position, given[SCALE]), given[ROTATION])
    moved = graph.add("GeometryNodeSetPosition", {"Geometry": given["Geometry"], "Position": position})
    graph.add("NodeGroupOutput", {0: moved.outputs[0]})
    graph.arrange()
    return group


def _growth(graph: Graph, given: Any) -> Any:
    """How far each vertex moves from the eye, as a share of its resting distance.

    Nodes divide by zero to zero, so vertices that the artist added, which have no distances, stay put.
    """
    distance, rest, dome = (
        _attribute(graph, name) for name in (mesh_object.DISTANCE, mesh_object.REST, mesh_object.DOME)
    )
    strength = graph.math("MAXIMUM", given[DEPTH_STRENGTH], _LEAST_STRENGTH)
    relief = graph.math("POWER", graph.math("DIVIDE", distance, dome), strength)
    wanted = _pulled_in(graph, graph.math("MULTIPLY", dome, relief), given[FAR_DISTANCE])
    return graph.math("DIVIDE", graph.math("SUBTRACT", wanted, rest), rest)


def _pulled_in(graph: Graph, distance: Any, far: Any) -> Any:
    """`mesh_object.pulled_in`, in nodes."""
    knee = graph.math("MULTIPLY", far, mesh_object.FAR_KNEE)
    beyond = graph.math("SUBTRACT", 1, graph.math("DIVIDE", knee, graph.math("MAXIMUM", distance, knee)))
    room = graph.math("SUBTRACT", far, knee)
    return graph.math("MULTIPLY_ADD", beyond, room, graph.math("MINIMUM", distance, knee))


def _attribute(graph: Graph, name: str, data_type: str = "FLOAT") -> Any:
    node = graph.add("GeometryNodeInputNamedAttribute", {"Name": name}, data_type=data_type)
    return node.outputs["Attribute"]
