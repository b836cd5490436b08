"""A material's channels: which of them must be baked, and materials that show one for baking."""

import functools
from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import Material, NodeSocket

from ...blender.nodes import Graph, cycles_output, source_of, tree_of, upstream
from .forms import is_exact

COLOR, ALPHA, FINISH, EMISSION, NORMAL, GLASS = "colour", "alpha", "finish", "emission", "normal", "glass"
# The Principled BSDF's inputs that make up each channel. A picture has them in its last components, so that
# roughness is green and metal is blue, as in glTF.
INPUTS = {
    COLOR: ("Base Color",),
    ALPHA: ("Alpha",),
    FINISH: ("Roughness", "Metallic"),
    EMISSION: ("Emission Color", "Emission Strength"),
    NORMAL: ("Normal",),
    GLASS: ("Transmission Weight", "IOR", "Specular IOR Level"),
}
# On a material that is made for the export: the artist's own.
SOURCE = "ldm3d_source"
# Nodes that read where an object is, or which it is.
PLACED = ("NEW_GEOMETRY", "OBJECT_INFO", "ATTRIBUTE", "VECT_TRANSFORM")
_GLOWING, _METALS = ("EMISSION", "BACKGROUND"), ("BSDF_GLOSSY", "BSDF_ANISOTROPIC", "BSDF_METALLIC")
_JOINS = ("MIX_SHADER", "ADD_SHADER", "GROUP", "GROUP_INPUT", "REROUTE")
# These give the same value everywhere if their inputs do.
_UNIFORM = (*_JOINS, "EMISSION", "RGB", "VALUE", "MATH", "VECT_MATH", "MIX", "COMBXYZ", "BLACKBODY")


def principled(name: str) -> Any:
    material = bpy.data.materials.new(name)
    graph = Graph(tree_of(material))
    graph.add("ShaderNodeOutputMaterial", {0: graph.add("ShaderNodeBsdfPrincipled").outputs[0]})
    return material


@functools.cache
def default() -> Any:
    """What Cycles shows where there is no material. glTF's own default is a metal."""
    return principled("Default")


@functools.cache
def left_out() -> Any:
    """Stands for faces that are not to be written."""
    return principled("LDM3D Left Out")


def output_of(material: Any) -> Any:
    """The Material Output that Cycles uses, if anything feeds its surface."""
    output = cycles_output(material)
    return output if output and source_of(output.inputs["Surface"]) else None


def is_unseen(material: Any) -> bool:
    output = cycles_output(material)
    return material == left_out() or bool(
        output and output.inputs["Volume"].links and not output_of(material)
    )


def principled_of(material: Material) -> Any:
    """The Principled BSDF that is the whole surface, if there is one."""
    node = source_of(output_of(material).inputs["Surface"]).node
    return node if node.type == "BSDF_PRINCIPLED" and not node.mute else None


def to_bake(material: Material, mesh: Any) -> set[str]:
    if (output := output_of(material)) is None:
        return set()
    found = {NORMAL} if output.inputs["Displacement"].is_linked else set()
    if shader := principled_of(material):
        return found | {
            channel
            for channel, names in INPUTS.items()
            for name in names
            if not is_exact(shader.inputs[name], mesh)
        }
    if is_exact(output.inputs["Surface"], mesh):
        return set()
    return found | INPUTS.keys() - (set() if has_normal(material) else {NORMAL})


def has_normal(material: Material | None) -> bool:
    return any(node.type in ("BUMP", "NORMAL_MAP") for node in all_nodes(material))


def depends_on_place(material: Material | None) -> bool:
    """Whether two objects with one mesh may look different in it."""
    return any(node.type in PLACED or getattr(node, "object", None) for node in all_nodes(material))


def is_uniform(material: Material) -> bool:
    """Of one from `showing_channel`. However equal values are mixed, they stay the same."""
    nodes = list(all_nodes(material))
    inputs = [node.inputs[:2] for node in nodes if node.type == "EMISSION"]
    values = {(*color.default_value, strength.default_value) for color, strength in inputs}
    are_equal = len(values) == 1 and not any(each.is_linked for pair in inputs for each in pair)
    joins = [node for node in nodes if node.type in ("MIX_SHADER", "ADD_SHADER")]
    only_mixes = all(node.type == "MIX_SHADER" and all(map(source_of, node.inputs[1:])) for node in joins)
    return (are_equal and only_mixes) or all(node.type in _UNIFORM for node in nodes)


def all_nodes(material: Material | None) -> Iterator[Any]:
    """What feeds the surface and its displacement, also inside groups."""
    output = output_of(material)
    waiting = [output.inputs["Surface"], output.inputs["Displacement"]] if output else []
    while waiting:
        for node in upstream(waiting.pop()):
            yield node
            inner = node.node_tree.nodes if node.type == "GROUP" and node.node_tree else ()
            waiting += [socket for each in inner if each.type == "GROUP_OUTPUT" for socket in each.inputs]


def showing_channel(material: Material, channel: str) -> Any:
    """A copy in which every shader emits its value of `channel`, so that mixes of shaders mix the values.

    For NORMAL, which Cycles bakes itself, a plain copy.
    """
    copy: Any = material.copy()
    if channel != NORMAL:
        _rewire(copy.node_tree, channel)
        Graph(copy.node_tree).unlink(output_of(copy).inputs["Displacement"])
    return copy


def _is_shader(node: Any) -> bool:
    return (
        node.type not in _JOINS and not node.mute and bool(node.outputs) and node.outputs[0].type == "SHADER"
    )


def _rewire(tree: Any, channel: str) -> None:
    graph = Graph(tree)
    # A colour that is plugged in for a shader glows.
    for source, target in [(link.from_socket, link.to_socket) for link in tree.links]:
        if target.type == "SHADER" != source.type:
            tree.links.new(graph.add("ShaderNodeEmission", {"Color": source}).outputs[0], target)
    for node in list(tree.nodes):
        if node.type == "GROUP" and node.node_tree:
            node.node_tree = node.node_tree.copy()
            _rewire(node.node_tree, channel)
        elif node.type == "MIX_SHADER" and channel != ALPHA:
            _skip_transparency(node)
    for node in list(filter(_is_shader, tree.nodes)):
        color, strength = _value(graph, node, channel)
        emission = graph.add("ShaderNodeEmission", {"Color": color, "Strength": strength})
        for target in [link.to_socket for link in node.outputs[0].links]:
            tree.links.new(emission.outputs[0], target)


def _skip_transparency(mix: Any) -> None:
    """Or the colour would fade to black where the surface fades out."""
    for clear, other in ((1, 2), (2, 1)):
        sources = [source_of(mix.inputs[index]) for index in (clear, other)]
        if all(sources) and sources[0].node.type == "BSDF_TRANSPARENT":
            mix.id_data.links.new(sources[1], mix.inputs[clear])


def _value(graph: Graph, node: Any, channel: str) -> tuple[Any, Any]:
    """A colour and a strength, each a socket or a constant."""

    def given(default: Any, *names: str) -> Any:
        socket = next((node.inputs[name] for name in names if name in node.inputs), None)
        return default if socket is None else source_of(socket) or socket.default_value

    white, black, glows = (1, 1, 1, 1), (0, 0, 0, 1), node.type in _GLOWING
    is_glass, is_matt = node.type in ("BSDF_GLASS", "BSDF_REFRACTION"), glows or node.type == "BSDF_DIFFUSE"
    if channel == ALPHA:
        return white, given(float(node.type not in ("BSDF_TRANSPARENT", "HOLDOUT")), "Alpha")
    if channel == FINISH:
        roughness = 1 if is_matt else given(1, "Roughness")
        return graph.combine(0, roughness, given(float(node.type in _METALS), "Metallic")), 1
    if channel == GLASS:
        defaults = float(is_glass), 1.5, 0 if is_matt else 0.5
        return graph.combine(*map(given, defaults, INPUTS[GLASS])), 1
    if channel == EMISSION and glows:
        return given(white, "Color"), given(1, "Strength")
    if channel == EMISSION:
        return given(black, "Emission Color"), given(0, "Emission Strength")
    color = black if glows else given(black, "Base Color", "Color")
    if is_glass:
        # It tints on the way in and again on the way out, where glTF's glass tints once.
        color = color if isinstance(color, NodeSocket) else color[:3]
        color = graph.vector("MULTIPLY", color, color)
    return color, 1
