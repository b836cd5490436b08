"""Preparing the copy of a blockout for Generate from My Scene: its viewport colours, and its names."""

import re
from typing import Any

import bpy

from ..blender.nodes import Graph, tree_of

_LABEL = "ldm3d_label"
# What Blender and importers call things, and what modellers put before or after a name.
_NO_NAME = re.compile(
    r"\b(cube|plane|(uv ?|ico ?)?sphere|cylinder|cone|torus|circle|grid|suzanne|mesh|text|mball"
    r"|(bezier|bézier|nurbs|surf) \w+|curve|empty|material"
    r"|block|box|object|node|group|collection|geo|sm|(low|high) poly|lod|[a-z])\b"
)
_DEFAULT_GREY = 0.8


def prompt_of(name: str) -> str:
    """The words in an object's name that say what it is: "bed" for SM_Bed.001, and "" for Cube.003."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = " ".join(re.findall(r"[^\W\d_]+", spaced))
    return " ".join(_NO_NAME.sub("", words).split())


def show_labels(layer: Any) -> list[str]:
    """Have each object glow with the number of its prompt, from 1, or 0 if it has none. Returns those."""
    prompts = list(dict.fromkeys(filter(None, (prompt_of(obj.name) for obj in layer.objects))))
    numbers = {prompt: float(number) for number, prompt in enumerate(prompts, 1)}
    for obj in layer.objects:
        obj[_LABEL] = numbers.get(prompt_of(obj.name), 0.0)
        # `find_eyes` has hidden from the viewport what has no surface, such as fog.
        obj.hide_render |= obj.hide_viewport
    material: Any = bpy.data.materials.new("Labels")
    layer.material_override, material.cycles.emission_sampling = material, "NONE"
    graph = Graph(tree_of(material))
    label = graph.add("ShaderNodeAttribute", attribute_type="INSTANCER", attribute_name=_LABEL)
    glow = graph.add("ShaderNodeEmission", {"Color": label.outputs["Color"]})
    graph.add("ShaderNodeOutputMaterial", {"Surface": glow.outputs[0]})
    return prompts


def use_viewport_colors(layer: Any) -> None:
    """A surface that renders in the default grey takes its object's viewport colour, and its material's."""
    plain = bpy.data.materials.new("Plain")
    graph = Graph(tree_of(plain))
    graph.add("ShaderNodeOutputMaterial", {"Surface": graph.add("ShaderNodeBsdfPrincipled").outputs[0]})
    for obj in layer.objects:
        if obj.type == "MESH" and not obj.material_slots:
            obj.data.materials.append(plain)
    materials: Any = bpy.data.materials
    for material in (each for each in materials if each.node_tree):
        graph = Graph(material.node_tree)
        for base in [node.inputs[0] for node in graph.tree.nodes if node.type == "BSDF_PRINCIPLED"]:
            if not base.is_linked and all(
                abs(each - _DEFAULT_GREY) < 1e-3 for each in base.default_value[:3]
            ):
                own = graph.add("ShaderNodeObjectInfo").outputs["Color"]
                graph.tree.links.new(graph.vector("MULTIPLY", own, material.diffuse_color[:3]), base)
