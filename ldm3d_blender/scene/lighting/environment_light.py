"""The World and the shadow catcher's material: the panorama as light, aligned with its mesh by drivers."""

from functools import lru_cache
from typing import Any, cast

import bpy
import numpy as np
import PIL.Image
from bpy.types import Material, Object, World
from mathutils import Matrix, Vector

from ...imaging.arrays import Floats
from ...imaging.color import to_linear
from ...panorama.sphere import latitudes, pixel_directions
from ..blender import pixels
from ..blender.context import metres_per_unit, scene_of, scratch_data
from ..blender.nodes import Graph, tree_of
from ..world import embedded, mesh_object, placement
from ..world.material import never_sample_as_lamp
from . import driven_frame
from .driven_frame import DrivenFrame

SOURCE = "ldm3d_source"
# Linear luminance at which highlights begin, and the most that pure white is brightened by.
_KNEE, _MOST_GAIN = 0.6, 40.0
_LUMINANCE = (0.2126, 0.7152, 0.0722)
# The most light that highlights add, as a share of the picture's own: white walls are not lamps.
_MOST_ADDED = 0.6
_MOST_ALBEDO, _CONTACT_DISTANCE = 0.5, 1.0
# How tightly one source's light is gathered, as a von Mises-Fisher concentration: about 15°.
_SHARPNESS = 15.0
# The main light is raised to this slope, 30°, so that shadows end near their objects.
_LEAST_SLOPE = 0.58
_PICTURE, _GAIN, _TILT, _FLOOR_LIGHT = "Panorama", "Highlight Gain", "Tilt", "Floor Light"


def new(world: Object) -> World:
    lighting = bpy.data.worlds.new(f"{world.name} light")
    lighting[SOURCE] = {"object": world}
    graph = Graph(tree_of(lighting))
    direction = graph.add("ShaderNodeTexCoord").outputs["Generated"]
    is_camera = graph.add("ShaderNodeLightPath").outputs["Is Camera Ray"]
    frame = DrivenFrame(graph, world)
    color = _look_up(graph, _via_floor(graph, frame, frame.vector(direction), is_camera))
    # The camera sees the picture as it is, so that a shadow catcher matches the mesh around it.
    gain = graph.math("MULTIPLY", _highlights(graph, color), graph.math("SUBTRACT", 1, is_camera))
    background = graph.add("ShaderNodeBackground", {"Color": graph.scale(color, graph.math("ADD", gain, 1))})
    graph.add("ShaderNodeOutputWorld", {"Surface": background.outputs[0]})
    graph.arrange()
    _update(lighting, world)
    return lighting


def catcher_material(world: Object) -> Material:
    """For a shadow catcher on the floor.

    Cycles bounces light off a catcher and reflects it, so it has the floor's own colours. EEVEE has no
    shadow catchers, so there it is clear, and `shadow_preview` draws the shadows.
    """
    material: Any = bpy.data.materials.new("Shadow Catcher")
    material[SOURCE] = {"object": world}
    graph = Graph(tree_of(material))
    clear = graph.add("ShaderNodeBsdfTransparent")
    graph.add("ShaderNodeOutputMaterial", {"Surface": clear.outputs[0]}, target="EEVEE")
    frame = DrivenFrame(graph, world)
    spot = frame.point(graph.add("ShaderNodeNewGeometry").outputs["Position"])
    color = _look_up(graph, graph.vector("SUBTRACT", spot, frame.eye))
    light = graph.combine(1, 1, 1, name=_FLOOR_LIGHT, label=_FLOOR_LIGHT)
    albedo = graph.vector("MINIMUM", graph.vector("DIVIDE", color, light), (_MOST_ALBEDO,) * 3)
    # A sunlit floor is brighter than the picture's light can make it, so it glows with the rest, but less
    # under objects.
    rest = graph.vector("SUBTRACT", color, graph.vector("MULTIPLY", albedo, light))
    is_indirect = graph.math("SUBTRACT", 1, graph.add("ShaderNodeLightPath").outputs["Is Camera Ray"])
    strength = graph.math("MULTIPLY", is_indirect, graph.math("POWER", _openness(graph, world), 2))
    glow = graph.add("ShaderNodeEmission", {"Color": rest, "Strength": strength}).outputs[0]
    matte = graph.add("ShaderNodeBsdfDiffuse", {"Color": albedo}).outputs[0]
    floor = graph.add("ShaderNodeAddShader", {0: matte, 1: glow}).outputs[0]
    graph.add("ShaderNodeOutputMaterial", {"Surface": floor}, target="CYCLES")
    graph.arrange()
    material.surface_render_method, material.use_transparent_shadow = "BLENDED", True
    # For Solid view.
    material.diffuse_color = (0, 0, 0, 0)
    never_sample_as_lamp(material)
    _update(material, world)
    return cast(Material, material)


def clear_in_eevee(catcher: Any) -> None:
    """A catcher from 0.2.0 darkened by ambient occlusion there, which saw the world's own bumps too."""
    for link in list(catcher.node_tree.links) if source(catcher) else ():
        if (link.from_node.type, link.to_node.type) == ("AMBIENT_OCCLUSION", "BSDF_TRANSPARENT"):
            catcher.node_tree.links.remove(link)


def source(lighting: World | Material | None) -> Object | None:
    """The world object that `lighting` was made from."""
    world: Object | None = lighting.get(SOURCE, {}).get("object") if lighting else None
    return world


def follow(world: Object) -> None:
    """Bring every World and catcher made from `world` up to date with its panorama and mesh."""
    for lighting in _made_from(world):
        _update(lighting, world)


def realign(world: Object, applied: Matrix) -> None:
    """The quick part of `follow`, for when the artist has applied the transform or the modifier."""
    for lighting in _made_from(world):
        driven_frame.update(lighting.node_tree, world, applied)


def _made_from(world: Object) -> list[World | Material]:
    made: list[World | Material] = [*bpy.data.worlds, *bpy.data.materials]
    return [lighting for lighting in made if source(lighting) == world]


def highlight_gain(world: Object) -> float:
    return gain_for(_small_color(world))


def gain_for(color: Floats) -> float:
    """What pure white gains in a linear panorama, as a multiple of itself."""
    light = color @ np.array(_LUMINANCE, np.float32) * np.cos(latitudes(len(color)))[:, None]
    highlights = float((light * _highlight_share(color)).sum())
    return min(_MOST_GAIN, _MOST_ADDED * float(light.sum()) / max(highlights, 1e-9))


def expand(color: Floats, gain: float) -> Floats:
    """Estimated HDR from linear (..., 3) colour; the World's nodes do the same."""
    return np.asarray(color * (1 + gain * _highlight_share(color))[..., None], np.float32)


def main_light(world: Object) -> Vector:
    """The unit direction toward the panorama's main light, in world space."""
    exr = embedded.exr_image(world)
    color = (
        _small_exr(exr.name_full, embedded.panorama_name(world))
        if exr
        else expand(_small_color(world), _MOST_GAIN)
    )
    toward = mesh_object.tilt(mesh_object.mesh_of(world)) @ Vector(main_direction(color).tolist())
    toward.z = max(toward.z, _LEAST_SLOPE * toward.xy.length)
    placed: Vector = placement.floor_frame(world).to_3x3() @ toward
    return placed.normalized()


def main_direction(color: Floats) -> Floats:
    """Of the strongest source above the horizon of an HDR panorama: the mode of its light, by mean shift."""
    light = color.clip(0) @ np.array(_LUMINANCE, np.float32)
    rays = pixel_directions(*light.shape)
    # The weight is that of a pixel's solid angle, and of its light on a floor, softened to let windows count.
    weights = (light * np.hypot(rays[..., 0], rays[..., 1]) * np.sqrt((rays[..., 2] + 0.1).clip(0))).ravel()
    guesses, rays = rays[: len(rays) // 2 : 8, ::8].reshape(-1, 3), rays.reshape(-1, 3)
    some = np.searchsorted(np.cumsum(weights + 1e-9), np.linspace(0, weights.sum(), 2000, endpoint=False))
    for _ in range(3):
        pull = np.exp(_SHARPNESS * (guesses @ rays[some].T - 1))
        guesses = pull @ rays[some]
        guesses /= np.linalg.norm(guesses, axis=1, keepdims=True).clip(1e-20)
    return np.asarray(guesses[pull.sum(axis=1).argmax()], np.float32)


@lru_cache(maxsize=8)
def _small_exr(image_name: str, panorama_name: str) -> Floats:
    """An image's name is used again in other files, so the panorama's is part of the key."""
    with scratch_data():
        small: Any = next(each for each in bpy.data.images if each.name_full == image_name).copy()
        small.scale(256, 128)
        return pixels.raw(small)[..., :3]


def _floor_light(world: Object) -> Any:
    """The linear colour of a white, matte floor under the panorama."""
    light = expand(_small_color(world), highlight_gain(world))
    weights = np.sin(2 * latitudes(len(light))).clip(0)
    return np.average(light.mean(axis=1), axis=0, weights=weights)


def _small_color(world: Object) -> Floats:
    return linear(embedded.thumbnail(world))


def linear(picture: PIL.Image.Image) -> Floats:
    return to_linear(np.asarray(picture, np.float32) / np.float32(255))


def _highlight_share(color: Floats) -> Any:
    return ((color @ np.array(_LUMINANCE, np.float32) - _KNEE) / (1 - _KNEE)).clip(0, 1) ** 3


def _highlights(graph: Graph, color: Any) -> Any:
    over = graph.math("SUBTRACT", graph.vector("DOT_PRODUCT", color, _LUMINANCE), _KNEE)
    share = graph.math("POWER", graph.math("DIVIDE", over, 1 - _KNEE, use_clamp=True), 3)
    return graph.math("MULTIPLY", share, graph.add("ShaderNodeValue", name=_GAIN, label=_GAIN).outputs[0])


def _update(lighting: World | Material, world: Object) -> None:
    tree: Any = lighting.node_tree
    exr, nodes = embedded.exr_image(world), tree.nodes
    if _PICTURE in nodes:
        nodes[_PICTURE].image = exr or embedded.color_image(world)
    if _GAIN in nodes:
        nodes[_GAIN].outputs[0].default_value = 0 if exr else highlight_gain(world)
    if _FLOOR_LIGHT in nodes:
        for socket, value in zip(nodes[_FLOOR_LIGHT].inputs, _floor_light(world), strict=True):
            socket.default_value = value
    if isinstance(lighting, World) and (cycles := getattr(lighting, "cycles", None)):
        # Cycles spends seconds on this map before each render; only a true sun needs a fine one.
        cycles.sampling_method, cycles.sample_map_resolution = "MANUAL", 1024 if exr else 256
    if _TILT in nodes:
        nodes[_TILT].inputs["Rotation"].default_value = mesh_object.tilt(
            mesh_object.mesh_of(world)
        ).to_euler()
    driven_frame.update(tree, world, mesh_object.applied_frame(world))


def _via_floor(graph: Graph, frame: DrivenFrame, direction: Any, is_camera: Any) -> Any:
    """For a camera ray that meets the floor, the direction to that spot from the eye; else `direction`.

    Cycles shows the World through a shadow catcher, so there it must look like the floor from anywhere.
    """
    convert = {"vector_type": "POINT", "convert_from": "CAMERA", "convert_to": "WORLD"}
    camera = frame.point(graph.add("ShaderNodeVectorTransform", {0: (0, 0, 0)}, **convert).outputs[0])
    height, descent = (graph.vector("DOT_PRODUCT", v, (0, 0, z)) for v, z in ((camera, 1), (direction, -1)))
    disparity = graph.math("DIVIDE", graph.math("MAXIMUM", descent, 0), graph.math("MAXIMUM", height, 0))
    from_eye = graph.vector("SUBTRACT", camera, frame.eye)
    return graph.vector("ADD", direction, graph.scale(from_eye, graph.math("MULTIPLY", disparity, is_camera)))


def _openness(graph: Graph, world: Object) -> Any:
    distance = _CONTACT_DISTANCE / metres_per_unit(scene_of(world))
    occlusion = graph.add("ShaderNodeAmbientOcclusion", {"Distance": distance}, samples=2)
    return occlusion.outputs["AO"]


def _look_up(graph: Graph, direction: Any) -> Any:
    level = graph.add(
        "ShaderNodeMapping", {"Vector": direction}, vector_type="TEXTURE", name=_TILT, label=_TILT
    )
    # Blender puts a picture's centre along +X, and a panorama's is along +Y.
    inputs = {"Vector": graph.turn(level.outputs[0], -np.pi / 2)}
    return graph.add("ShaderNodeTexEnvironment", inputs, name=_PICTURE).outputs["Color"]
