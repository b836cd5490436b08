"""Finding the panes: glass so clear, thin and flat that what lies behind it is seen in its true place."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ..blender.nodes import Graph
from ..blender.triangles import triangle_corners, triangle_slots

# On an object, for its shaders to read: its glass is a pane, and that pane is a single sheet.
PANE, SHEET = "ldm3d_pane", "ldm3d_sheet"
_FROSTED = 0.15
# Metres: a shop window's thickness, and the side of the smallest pane. A tumbler's facets are smaller.
_THICKEST, _SMALLEST = 0.03, 0.15
# The share of a pane's area that is flat, leaving room for its rim.
_FLAT_SHARE = 0.7


def mark_panes(layer: Any, unit: float, eye_level: float) -> None:
    """`unit` and `eye_level` are in metres. A level sheet below it is water, and stays a surface."""
    clear = {each for each in bpy.data.materials if each.node_tree and any(_clear_shaders(each.node_tree))}
    marks = {}
    for instance in layer.depsgraph.object_instances if clear else ():
        obj, owner = instance.object, (instance.parent or instance.object).original
        slots = [
            n
            for n, slot in enumerate(obj.material_slots)
            if slot.material and slot.material.original in clear
        ]
        if obj.type == "MESH" and slots and owner not in marks:
            corners = _triangles(obj.data, slots, np.array(instance.matrix_world)) * unit
            marks[owner] = _judged(corners, eye_level)
    for owner, (is_pane, is_sheet) in marks.items():
        owner[PANE], owner[SHEET] = float(is_pane), float(is_sheet)
        owner.update_tag()


def see_through(mark: str) -> None:
    """Let the camera's rays pass straight through the clear glass of objects that have the `mark`."""
    materials: Any = bpy.data.materials
    for node in {node for each in materials if each.node_tree for node in _clear_shaders(each.node_tree)}:
        graph, targets = Graph(node.id_data), [link.to_socket for link in node.outputs[0].links]
        is_marked = graph.add("ShaderNodeAttribute", attribute_type="INSTANCER", attribute_name=mark)
        share = graph.math("MULTIPLY", is_marked.outputs[2], graph.add("ShaderNodeLightPath").outputs[0])
        color = node.inputs[0].links[0].from_socket if node.inputs[0].links else node.inputs[0].default_value
        tint = graph.add("ShaderNodeBsdfTransparent", {"Color": color if mark == SHEET else (1, 1, 1, 1)})
        mix = graph.add("ShaderNodeMixShader", {0: share, 1: node.outputs[0], 2: tint.outputs[0]})
        for target in targets:
            graph.tree.links.new(mix.outputs[0], target)


def _clear_shaders(tree: Any) -> Iterator[Any]:
    def value(node: Any, name: str, if_textured: float) -> float:
        return if_textured if node.inputs[name].is_linked else float(node.inputs[name].default_value)

    for node in tree.nodes:
        if node.type == "GROUP" and node.node_tree:
            yield from _clear_shaders(node.node_tree)
        is_glass = node.type in ("BSDF_GLASS", "BSDF_REFRACTION") or (
            node.type == "BSDF_PRINCIPLED"
            and value(node, "Transmission Weight", 0) * (1 - value(node, "Metallic", 1)) > 0.5
        )
        if is_glass and node.outputs[0].is_linked and value(node, "Roughness", 1) < _FROSTED:
            yield node


def _triangles(mesh: Any, slots: list[int], matrix: np.ndarray) -> np.ndarray:
    """Those that have one of the materials `slots`, (count, corner, xyz), in world space."""
    places = np.empty(3 * len(mesh.vertices))
    mesh.vertices.foreach_get("co", places)
    places = places.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]
    return np.asarray(places[triangle_corners(mesh)[np.isin(triangle_slots(mesh), slots)]])


def _judged(corners: np.ndarray, eye_level: float) -> tuple[bool, bool]:
    """Whether triangles, in metres, make panes, and whether those are single sheets."""
    spans = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    areas = np.linalg.norm(spans, axis=1)
    if not (total := areas.sum()):
        return False, False
    normals = spans / areas.clip(1e-20)[:, None]
    facing = np.unique(np.rint(50 * normals), axis=0, return_inverse=True)[1].ravel()
    if areas[np.bincount(facing, areas)[facing] > _SMALLEST**2].sum() < _FLAT_SHARE * total:
        return False, False
    # Imported meshes come split at their sharp edges, so edges are told by their middles.
    middles = np.rint((corners + np.roll(corners, 1, axis=1)).reshape(-1, 3) * 1e4)
    is_rim = np.unique(middles, axis=0, return_counts=True)[1] == 1
    # A fine grid has little rim, but faces one way.
    if is_rim.mean() < 0.25 and np.linalg.norm(spans.sum(axis=0)) < total / 2:
        volume = abs(np.vdot(spans, corners[:, 0] - corners.mean(axis=(0, 1)))) / 3
        return bool(2 * volume / total < _THICKEST), False
    is_water = abs(spans[:, 2]).sum() > _FLAT_SHARE * total and corners[..., 2].max() < eye_level
    return not is_water, not is_water
