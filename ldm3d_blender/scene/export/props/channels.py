"""A material's channels: which of them glTF cannot hold, and materials that show one for baking."""

from collections.abc import Iterator
from typing import Any

from bpy.types import Material, NodeSocket

from ...blender.nodes import Graph, cycles_output, upstream

COLOR, ALPHA, FINISH, EMISSION, NORMAL = "colour", "alpha", "roughness and metal", "emission", "normal"
# The Principled BSDF's inputs that make up each channel.
INPUTS = {
    COLOR: ("Base Color",),
    ALPHA: ("Alpha",),
    FINISH: ("Roughness", "Metallic"),
    EMISSION: ("Emission Color", "Emission Strength"),
    NORMAL: ("Normal",),
}
_UNLIT = ("EMISSION", "BACKGROUND", "MIX_SHADER", "LIGHT_PATH", "BSDF_TRANSPARENT")
_GLOWING, _METALS = ("EMISSION", "BACKGROUND"), ("BSDF_GLOSSY", "BSDF_ANISOTROPIC", "BSDF_METALLIC")
# What the exporter reads between a picture and each input, and before the picture.
_READ = {
    "Base Color": {"TEX_IMAGE", "VERTEX_COLOR", "RGB", "MIX"},
    "Alpha": {"TEX_IMAGE", "VERTEX_COLOR", "VALUE", "MATH"},
    "Roughness": {"TEX_IMAGE", "SEPARATE_COLOR", "VALUE", "MATH"},
    "Metallic": {"TEX_IMAGE", "SEPARATE_COLOR", "VALUE", "MATH"},
    "Emission Color": {"TEX_IMAGE", "RGB", "MIX"},
    "Emission Strength": {"VALUE"},
    "Normal": {"TEX_IMAGE", "NORMAL_MAP"},
}
_COORDINATES = {"UVMAP", "TEX_COORD", "MAPPING"}
_JOINS = ("MIX_SHADER", "ADD_SHADER", "GROUP", "GROUP_INPUT", "REROUTE")


def output_of(material: Any) -> Any:
    """The Material Output that Cycles uses, if anything feeds its surface."""
    output = cycles_output(material)
    return output if output and output.inputs["Surface"].is_linked else None


def principled_of(material: Material) -> Any:
    """The Principled BSDF that is the whole surface, if there is one."""
    nodes = (node for node in upstream(output_of(material).inputs["Surface"]) if node.type != "REROUTE")
    first = next(nodes, None)
    return first if first and first.type == "BSDF_PRINCIPLED" else None


def unportable(material: Material | None) -> set[str]:
    """The channels that Blender's exporters would get wrong."""
    if material is None or (output := output_of(material)) is None:
        return set()
    displaced = {NORMAL} if output.inputs["Displacement"].is_linked else set()
    if shader := principled_of(material):
        return displaced | {
            channel
            for channel, names in INPUTS.items()
            if not all(_is_portable(list(upstream(shader.inputs[name])), name) for name in names)
        }
    nodes = list(upstream(output.inputs["Surface"]))
    mixes = [node for node in nodes if node.type == "MIX_SHADER"]
    is_unlit = any(node.type == "LIGHT_PATH" if mixes else node.type != "BSDF_TRANSPARENT" for node in nodes)
    inputs = ("Base Color", "Alpha") if mixes else ("Base Color",)
    if is_unlit and _is_portable([node for node in nodes if node.type not in _UNLIT], *inputs):
        return set()
    found = {COLOR, FINISH} | displaced
    for node in all_nodes(material):
        found |= _extra_channels(node)
    return found


def has_normal(material: Material | None) -> bool:
    return any(node.type in ("BUMP", "NORMAL_MAP") for node in all_nodes(material))


def depends_on_place(material: Material | None) -> bool:
    """Whether two objects with one mesh may look different in it."""
    placed = ("NEW_GEOMETRY", "OBJECT_INFO", "ATTRIBUTE", "VECT_TRANSFORM")
    return any(node.type in placed or getattr(node, "object", None) for node in all_nodes(material))


def is_glass(material: Material) -> bool:
    shaders = {node.type for node in all_nodes(material) if _is_shader(node)}
    return bool(shaders & {"BSDF_GLASS", "BSDF_REFRACTION"}) and "BSDF_PRINCIPLED" not in shaders


def all_nodes(material: Material | None) -> Iterator[Any]:
    """What feeds the surface, and all that is inside its groups."""
    output = output_of(material)
    waiting = list(upstream(output.inputs["Surface"])) if output else []
    while waiting:
        yield (node := waiting.pop())
        if node.type == "GROUP" and node.node_tree:
            waiting += node.node_tree.nodes


def showing_channel(material: Material, channel: str) -> Any:
    """A copy in which every shader emits its value of `channel`, so that mixes of shaders mix the values.

    Roughness is green and metal is blue, as in glTF. For NORMAL, which Cycles bakes itself, a plain copy.
    """
    copy: Any = material.copy()
    if channel != NORMAL:
        _rewire(copy.node_tree, channel)
    return copy


def _is_portable(nodes: list[Any], *inputs: str) -> bool:
    """Whether the nodes that feed `inputs` are a constant, or one picture or vertex colours times one."""
    nodes = [node for node in nodes if node.type != "REROUTE"]
    pictures = [node for node in nodes if node.type == "TEX_IMAGE"]
    varies = any(node.type in ("TEX_IMAGE", "VERTEX_COLOR") for node in nodes)
    if not varies and any(node.type in ("MIX", "MATH", "SEPARATE_COLOR") for node in nodes):
        return False
    before = {node for picture in pictures for node in upstream(picture.inputs["Vector"])}
    read = {kind for name in inputs for kind in _READ[name]}
    return len(pictures) <= 1 and all(
        node.type in (_COORDINATES if node in before else read) and _is_understood(node, "Alpha" in inputs)
        for node in nodes
    )


def _is_understood(node: Any, is_alpha: bool) -> bool:
    if node.mute:
        return False
    fed = [socket for socket in node.inputs if socket.is_linked]
    match node.type:
        case "TEX_IMAGE":
            return bool(node.projection == "FLAT")
        case "TEX_COORD":
            return all(socket.name == "UV" for socket in node.outputs if socket.is_linked)
        case "MAPPING":
            return len(fed) == 1
        case "NORMAL_MAP":
            return bool(node.space == "TANGENT")
        case "MIX":
            factor = node.inputs[0]
            return bool(node.blend_type == "MULTIPLY" and not factor.is_linked and factor.default_value == 1)
        case "MATH":
            # The exporter reads a comparison in the alpha as a cut-off.
            cuts = ("ROUND", "LESS_THAN", "GREATER_THAN")
            is_cutoff = node.operation in cuts or (
                node.operation == "SUBTRACT"
                and any(getattr(each.links[0].from_node, "operation", "") in cuts for each in fed)
            )
            return (is_cutoff and is_alpha) or node.operation == "MULTIPLY"
    return True


def _extra_channels(node: Any) -> set[str]:
    if node.type == "BSDF_PRINCIPLED":
        alpha, strength = node.inputs["Alpha"], node.inputs["Emission Strength"]
        fades, glows = (
            alpha.is_linked or alpha.default_value < 1,
            strength.is_linked or strength.default_value,
        )
        return {channel for channel, is_used in ((ALPHA, fades), (EMISSION, glows)) if is_used}
    if node.type in _GLOWING or any(
        map(_is_bare_color, (link for each in node.outputs for link in each.links))
    ):
        return {EMISSION}
    return {"BSDF_TRANSPARENT": {ALPHA}, "BUMP": {NORMAL}, "NORMAL_MAP": {NORMAL}}.get(node.type, set())


def _is_shader(node: Any) -> bool:
    return node.type not in _JOINS and bool(node.outputs) and node.outputs[0].type == "SHADER"


def _is_bare_color(link: Any) -> bool:
    """A colour that is plugged in for a shader glows."""
    return bool(link.to_socket.type == "SHADER" != link.from_socket.type)


def _rewire(tree: Any, channel: str) -> None:
    graph = Graph(tree)
    for source, target in [(link.from_socket, link.to_socket) for link in tree.links if _is_bare_color(link)]:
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
        sources = [[link.from_socket for link in mix.inputs[index].links] for index in (clear, other)]
        if all(sources) and sources[0][0].node.type == "BSDF_TRANSPARENT":
            mix.id_data.links.new(sources[1][0], mix.inputs[clear])


def _value(graph: Graph, node: Any, channel: str) -> tuple[Any, Any]:
    """A colour and a strength, each a socket or a constant."""

    def given(default: Any, *names: str) -> Any:
        socket = next((node.inputs[name] for name in names if name in node.inputs), None)
        if socket is None:
            return default
        source: NodeSocket | None = next(
            (each.from_socket for each in socket.links if not each.is_muted), None
        )
        return source or socket.default_value

    white, black, glows = (1, 1, 1, 1), (0, 0, 0, 1), node.type in _GLOWING
    if channel == ALPHA:
        return white, given(float(node.type != "BSDF_TRANSPARENT"), "Alpha")
    if channel == FINISH:
        roughness = 1 if node.type == "BSDF_DIFFUSE" else given(1, "Roughness")
        return graph.combine(0, roughness, given(float(node.type in _METALS), "Metallic")), 1
    if channel == EMISSION and glows:
        return given(white, "Color"), given(1, "Strength")
    if channel == EMISSION:
        return given(black, "Emission Color"), given(0, "Emission Strength")
    return black if glows else given(black, "Base Color", "Color"), 1
