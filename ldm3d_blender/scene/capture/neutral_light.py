"""Even light for the copy of a scene that has too little of its own."""

from contextlib import suppress
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ...imaging.arrays import Floats, Mask
from ...panorama.sphere import latitudes
from ..blender.context import metres_per_unit
from ..blender.nodes import Graph, tree_of
from ..viewport.first_look import use_true_colors

# Toward each sun, and its strength. No two faces of a box come out alike.
_SUNS = (((0.28, -0.47, 0.84), 2.0), ((-0.8, 0.35, -0.3), 0.6))
_AMBIENT, _OCCLUSION_METRES, _SKY = 0.22, 1.0, (0.55, 0.65, 0.8, 1)
# Linear light. A new file's World is a grey of 0.05, and makes nothing brighter than itself.
_DARK = 0.06
_LEAST_LIT_SHARE = 0.15


def is_unlit(light: Floats, is_sky: Mask) -> bool:
    """Whether too little of a panorama is lit. A dark sky is no part of what there is to light."""
    is_lit, area = light > _DARK, np.cos(latitudes(len(light)))[:, None]
    return bool((area * is_lit).sum() <= _LEAST_LIT_SHARE * (area * (is_lit | ~is_sky)).sum())


def light_neutrally(scene: Any) -> None:
    """Ambient occlusion and two suns without shadows, which reach into a closed room too."""
    for light in bpy.data.lights:
        lamp: Any = light
        lamp.energy = 0
    for toward, strength in _SUNS:
        sun: Any = bpy.data.lights.new("Neutral", "SUN")
        sun.energy, sun.angle, sun.use_shadow = strength, 0, False
        obj = bpy.data.objects.new("Neutral", sun)
        obj.rotation_euler = Vector(toward).to_track_quat("Z", "Y").to_euler()
        scene.collection.objects.link(obj)
    world = scene.world = bpy.data.worlds.new("Neutral")
    graph = Graph(tree_of(world))
    # The sky gives no light, so that indoors and outdoors match.
    is_unscattered = graph.math("SUBTRACT", 1, graph.add("ShaderNodeLightPath").outputs["Is Diffuse Ray"])
    sky = graph.add("ShaderNodeBackground", {"Color": _SKY, "Strength": is_unscattered})
    graph.add("ShaderNodeOutputWorld", {"Surface": sky.outputs[0]})
    scene.world.cycles.sampling_method = "NONE"
    scene.world.light_settings.ao_factor = _AMBIENT
    scene.world.light_settings.distance = _OCCLUSION_METRES / metres_per_unit(scene)
    scene.cycles.use_fast_gi, scene.cycles.fast_gi_method, scene.cycles.diffuse_bounces = True, "ADD", 0
    scene.cycles.use_light_tree = False
    # There is little noise to remove. Not every Blender has the choice.
    with suppress(AttributeError):
        scene.cycles.denoising_quality = "FAST"
    use_true_colors(scene)
