"""Turning the instances that Geometry Nodes make into part of their object's mesh."""

from typing import Any, cast

import bpy
from bpy.types import Modifier

from ...blender.nodes import Graph


def realize_instances(obj: Any) -> Modifier | None:
    """The modifier that was added, if one was needed. Its node group is scratch data."""
    if not any(each.type == "NODES" and each.show_viewport for each in obj.modifiers):
        return None
    modifier: Any = obj.modifiers.new("LDM3D Realize", "NODES")
    modifier.node_group = _realizer()
    return cast(Modifier, modifier)


def _realizer() -> Any:
    group: Any = bpy.data.node_groups.new("LDM3D Realize", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    graph = Graph(group)
    real = graph.add("GeometryNodeRealizeInstances", {0: graph.add("NodeGroupInput").outputs[0]})
    graph.add("NodeGroupOutput", {0: real.outputs[0]})
    return group
