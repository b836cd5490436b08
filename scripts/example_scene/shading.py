"""The procedural materials and the sky. Colours are linear RGB."""

import math
from collections.abc import Mapping
from typing import Any

import bpy
from mathutils import Vector

Color = tuple[float, float, float]
# bpy's sockets take numbers, vectors or links according to the node, which its types cannot say.
Socket = Any

_BEARING, _ELEVATION = math.radians(-66), math.radians(17)
TO_SUN = Vector((math.sin(_BEARING), math.cos(_BEARING), math.tan(_ELEVATION))).normalized()

# Each separate piece takes a colour between the two; then come roughness, mottling and its scale.
SURFACES: dict[str, tuple[Color, Color, float, float, float]] = {
    "stone": ((0.62, 0.52, 0.39), (0.76, 0.68, 0.55), 0.8, 0.4, 5),
    "rose stone": ((0.52, 0.25, 0.15), (0.62, 0.36, 0.23), 0.8, 0.4, 5),
    "plaster": ((0.76, 0.62, 0.43), (0.78, 0.65, 0.46), 0.9, 0.35, 1.3),
    "ochre": ((0.72, 0.38, 0.15), (0.74, 0.42, 0.18), 0.9, 0.45, 0.9),
    "coral": ((0.66, 0.25, 0.15), (0.68, 0.28, 0.17), 0.9, 0.45, 0.9),
    "terracotta": ((0.42, 0.15, 0.07), (0.62, 0.3, 0.15), 0.7, 0.45, 6),
    "clay tile": ((0.42, 0.22, 0.13), (0.58, 0.38, 0.24), 0.65, 0.4, 4),
    "cream tile": ((0.66, 0.57, 0.44), (0.78, 0.71, 0.58), 0.65, 0.35, 4),
    "blue tile": ((0.02, 0.1, 0.25), (0.04, 0.22, 0.36), 0.45, 0.3, 12),
    "teal": ((0.04, 0.22, 0.24), (0.06, 0.29, 0.3), 0.55, 0.35, 7),
    "gold tile": ((0.7, 0.4, 0.08), (0.78, 0.52, 0.16), 0.55, 0.3, 9),
    "grout": ((0.24, 0.19, 0.14), (0.24, 0.19, 0.14), 1, 0.4, 3),
    "wood": ((0.24, 0.11, 0.045), (0.42, 0.23, 0.1), 0.6, 0.5, 14),
    "iron": ((0.02, 0.018, 0.016), (0.03, 0.025, 0.02), 0.5, 0.2, 20),
    "window": ((0.02, 0.03, 0.05), (0.04, 0.05, 0.07), 0.4, 0.2, 1),
    "water": ((0.05, 0.4, 0.42), (0.05, 0.4, 0.42), 0.35, 0.6, 9),
    "shade": ((0.03, 0.07, 0.015), (0.04, 0.09, 0.02), 1, 0.8, 25),
    "leaf": ((0.05, 0.15, 0.02), (0.24, 0.36, 0.05), 0.55, 0, 0),
    "needle": ((0.03, 0.08, 0.02), (0.13, 0.2, 0.04), 0.8, 0, 0),
    "magenta": ((0.6, 0.02, 0.2), (0.9, 0.16, 0.45), 0.8, 0, 0),
    "violet": ((0.22, 0.12, 0.6), (0.55, 0.4, 0.85), 0.8, 0, 0),
    "scarlet": ((0.7, 0.02, 0.02), (0.9, 0.14, 0.08), 0.8, 0, 0),
    "fruit": ((0.9, 0.3, 0.01), (0.95, 0.45, 0.02), 0.45, 0, 0),
}


class _Graph:
    def __init__(self, owner: Any, output: str) -> None:
        owner.use_nodes = True
        self._tree = owner.node_tree
        self._tree.nodes.clear()
        self._output = self._tree.nodes.new(output)

    def node(self, kind: str, inputs: Mapping[str | int, Socket] | None = None, **properties: str) -> Any:
        made = self._tree.nodes.new(f"ShaderNode{kind}")
        for name, value in properties.items():
            setattr(made, name, value)
        for key, source in (inputs or {}).items():
            if isinstance(source, bpy.types.NodeSocket):
                self._tree.links.new(source, made.inputs[key])
            else:
                is_color = made.inputs[key].type == "RGBA"
                made.inputs[key].default_value = (*source, 1) if is_color else source
        return made

    def mix(self, share: Socket, first: Socket, second: Socket, blend: str = "MIX") -> Socket:
        return self.node("MixRGB", {0: share, 1: first, 2: second}, blend_type=blend).outputs[0]

    def remap(self, value: Socket, low: float, high: float, to_low: float = 0, to_high: float = 1) -> Socket:
        return self.node("MapRange", {0: value, 1: low, 2: high, 3: to_low, 4: to_high}).outputs[0]

    def math(self, operation: str, first: Socket, second: Socket) -> Socket:
        return self.node("Math", {0: first, 1: second}, operation=operation).outputs[0]

    def vector(self, operation: str, first: Socket, second: Socket = (0, 0, 0)) -> Socket:
        outputs = self.node("VectorMath", {0: first, 1: second}, operation=operation).outputs
        return outputs["Value" if operation in ("DOT_PRODUCT", "LENGTH") else "Vector"]

    def noise(self, position: Socket, scale: float, detail: float, roughness: float = 0.65) -> Socket:
        inputs: dict[str | int, Socket] = {"Scale": scale, "Detail": detail, "Roughness": roughness}
        return self.node("TexNoise", inputs | {"Vector": position}).outputs[0]

    def ramp(self, value: Socket, stops: Mapping[float, Color]) -> Socket:
        node = self.node("ValToRGB", {0: value})
        elements = node.color_ramp.elements
        elements.remove(elements[1])
        for index, (position, color) in enumerate(stops.items()):
            element = elements.new(position) if index else elements[0]
            element.position, element.color = position, (*color, 1)
        return node.outputs[0]

    def finish(self, shader: Any) -> None:
        self._tree.links.new(shader.outputs[0], self._output.inputs[0])


def make_materials() -> dict[str, bpy.types.Material]:
    special = {"flame": _flame, "land": _apply, "lake": _lake, "distance": _distance}
    materials: dict[str, Any] = {name: bpy.data.materials.new(name) for name in [*SURFACES, *special]}
    for name, material in materials.items():
        graph = _Graph(material, "ShaderNodeOutputMaterial")
        graph.finish(special[name](graph) if name in special else _surface(graph, *SURFACES[name]))
        # The glow of haze and lanterns lights next to nothing, so no samples are spent on it.
        material.cycles.emission_sampling = "NONE"
    return materials


def _surface(graph: _Graph, dark: Color, light: Color, roughness: float, mottle: float, scale: float) -> Any:
    geometry = graph.node("NewGeometry").outputs
    color = graph.mix(geometry["Random Per Island"], dark, light)
    if mottle:
        stain = graph.remap(graph.noise(geometry["Position"], scale, 4, 0.75), 0.42, 0.72, 0, mottle)
        color = graph.mix(stain, color, (0.36, 0.3, 0.25), "MULTIPLY")
    inputs: dict[str | int, Socket] = {"Base Color": color, "Roughness": roughness}
    return graph.node("BsdfPrincipled", inputs | {"Specular IOR Level": 0.3})


def _flame(graph: _Graph) -> Any:
    return graph.node("Emission", {"Color": (1, 0.52, 0.14), "Strength": 2.2})


def _distance(graph: _Graph) -> Any:
    """Glows with the distance from the camera, in metres."""
    return graph.node("Emission", {"Strength": graph.node("CameraData").outputs["View Distance"]})


def _sunward(graph: _Graph, direction: Socket) -> Socket:
    """1 toward the sun, falling to 0 opposite it."""
    return graph.remap(graph.vector("DOT_PRODUCT", graph.vector("NORMALIZE", direction), TO_SUN), -1, 1)


def _in_haze(graph: _Graph, position: Socket, surface: Any) -> Any:
    clear = graph.math("POWER", 0.5, graph.math("DIVIDE", graph.vector("LENGTH", position), 2300))
    tint = {0.3: (0.3, 0.33, 0.52), 0.75: (0.42, 0.36, 0.5), 1: (0.95, 0.58, 0.36)}
    haze = graph.node("Emission", {"Color": graph.ramp(_sunward(graph, position), tint)})
    return graph.node("MixShader", {0: clear, 1: haze.outputs[0], 2: surface.outputs[0]})


def _apply(graph: _Graph) -> Any:
    position = graph.node("NewGeometry").outputs["Position"]
    cover = {0.42: (0.025, 0.06, 0.02), 0.52: (0.1, 0.16, 0.03), 0.66: (0.3, 0.26, 0.08)}
    color = graph.ramp(graph.noise(position, 0.012, 6, 0.75), cover)
    return _in_haze(graph, position, graph.node("BsdfDiffuse", {"Color": color}))


def _lake(graph: _Graph) -> Any:
    position = graph.node("NewGeometry").outputs["Position"]
    ruffle = graph.remap(graph.noise(position, 0.008, 3), 0.35, 0.7, 0.2, 0.4)
    tint = graph.ramp(_sunward(graph, position), {0.8: (0.36, 0.58, 0.7), 0.96: (0.1, 0.11, 0.13)})
    water = graph.node("BsdfAnisotropic", {"Color": tint, "Roughness": ruffle})
    return _in_haze(graph, position, water)


def make_sky() -> bpy.types.World:
    world = bpy.data.worlds.new("Evening")
    graph = _Graph(world, "ShaderNodeOutputWorld")
    direction = graph.node("TexCoord").outputs["Generated"]
    height = graph.node("SeparateXYZ", {0: direction}).outputs["Z"]
    sunward = _sunward(graph, direction)
    cool = {0: (0.85, 0.6, 0.55), 0.14: (0.55, 0.56, 0.72), 0.42: (0.2, 0.38, 0.72), 1: (0.1, 0.24, 0.6)}
    warm = {0: (1.3, 0.62, 0.22), 0.2: (1.1, 0.72, 0.38), 0.45: (0.45, 0.54, 0.7), 0.9: (0.12, 0.28, 0.64)}
    sky = graph.mix(graph.remap(sunward, 0.4, 1), graph.ramp(height, cool), graph.ramp(height, warm))
    sky = _clouded(graph, sky, direction, height, sunward)
    for sharpness, glow in ((45, (0.55, 0.3, 0.08)), (900, (1.6, 1.0, 0.4)), (12000, (14, 11, 6))):
        sky = graph.mix(graph.math("POWER", sunward, sharpness), sky, glow, "ADD")
    graph.finish(graph.node("Background", {"Color": sky}))
    sampling: Any = world.path_resolve("cycles")
    sampling.sampling_method, sampling.sample_map_resolution = "MANUAL", 256
    return world


def _clouded(graph: _Graph, sky: Socket, direction: Socket, height: Socket, sunward: Socket) -> Socket:
    overhead = graph.vector("DIVIDE", direction, graph.math("ADD", height, 0.22))
    layer = graph.vector("MULTIPLY", overhead, (1, 1.35, 1.2))
    density = graph.noise(layer, 1.5, 7, 0.6)
    # Where the cloud thins toward the sun, its edge is lit.
    nearer_sun = graph.noise(graph.vector("ADD", layer, TO_SUN * 0.09), 1.5, 3, 0.6)
    lit = graph.remap(graph.math("SUBTRACT", density, nearer_sun), -0.07, 0.07)
    bright = graph.ramp(sunward, {0.2: (1.05, 0.78, 0.68), 1: (1.4, 0.95, 0.55)})
    cloud = graph.mix(lit, (0.56, 0.46, 0.56), bright)
    cover = graph.math("MULTIPLY", graph.remap(density, 0.49, 0.62), graph.remap(height, 0.03, 0.2))
    return graph.mix(cover, sky, cloud)
