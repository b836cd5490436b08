"""Rendering exported GLBs from their eye with Cycles. This runs in a second Blender.

As on the page, the world is unlit and lights the props. The world is rendered once with one sample, and the
props over it with many, only where they are.
"""

import math
from typing import Any

import bpy
import numpy as np
import PIL.Image
from mathutils import Euler, Matrix, Vector

from ...panorama.sphere import EYE_HEIGHT
from ..blender import pixels
from ..blender.second import say
from ..lighting import environment_light
from . import cycles

_EYES_APART, _SAMPLES, _LIGHT_WIDTH, _PROBE_WIDTH = 0.064, 128, 512, 256
# The eyes draw together between these altitudes, or the poles would hurt to look at.
_POLE_MERGE = math.radians(60), math.radians(80)
# Degrees up and to the left, of the faces +X, -X, +Y, -Y, +Z, -Z of a cube map whose +Z is ahead.
_FACES = ((0, -90), (0, 90), (90, 0), (-90, 0), (0, 0), (0, 180))


def render(glbs: list[str], layout: str, width: int, output: str) -> None:
    """Write a picture of the one stop in `glbs` to `output`."""
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    for glb in glbs:
        bpy.ops.import_scene.gltf(filepath=glb)
    studio = _Studio()
    if layout == "stereo":
        faces, size = [(0, 0)], (width, width // 2)
    else:
        faces, size = list(_FACES), (width // 4, width // 4)
    views = []
    for number, face in enumerate(faces):
        studio.aim(*face, is_stereo=layout == "stereo")
        say("rendering", 2 * number, 2 * len(faces))
        backdrops = studio.layer(size, with_props=False)
        say("rendering", 2 * number + 1, 2 * len(faces))
        if border := studio.border_of_props(size):
            for backdrop, props in zip(backdrops, studio.layer(size, True, _SAMPLES, border), strict=True):
                backdrop.alpha_composite(props)
        views.append(np.vstack([np.asarray(backdrop.convert("RGB")) for backdrop in backdrops]))
    PIL.Image.fromarray(np.hstack(views)).save(output)


class _Studio:
    """The open scene, with a camera at its eye. A picture twice as wide as it is high goes all round."""

    def __init__(self) -> None:
        scene: Any = bpy.context.scene
        self.scene = scene
        self.worlds: list[Any] = []
        self.props: list[Any] = []
        for obj in list(scene.objects):
            obj.animation_data_clear()
            if "ldm3d_collider" in obj:
                obj.hide_render = True
            elif obj.type == "MESH" and obj.visible_get():
                (self.worlds if "ldm3d" in obj else self.props).append(obj)
        for world in self.worlds:
            world.visible_shadow = world.visible_diffuse = world.visible_glossy = False
            for material in world.data.materials:
                material.cycles.emission_sampling = "NONE"
        scene.view_layers[0].update()
        self.eye, self.heading = _viewpoint(self.worlds)
        self.lens = cycles.add_camera(scene)
        self.lens.clip_start, self.lens.clip_end, self.lens.angle = 0.01, 1e6, math.pi / 2
        self.lens.panorama_type = "EQUIRECTANGULAR"
        stereo = self.lens.stereo
        stereo.convergence_mode, stereo.pivot, stereo.interocular_distance = "PARALLEL", "CENTER", _EYES_APART
        stereo.use_spherical_stereo = stereo.use_pole_merge = True
        stereo.pole_merge_angle_from, stereo.pole_merge_angle_to = _POLE_MERGE
        scene.render.engine = "CYCLES"
        scene.cycles.use_denoising = scene.cycles.use_auto_tile = False
        scene.cycles.adaptive_threshold, scene.cycles.adaptive_min_samples = 0.02, 16
        scene.cycles.sample_clamp_indirect, scene.cycles.max_bounces = 4, 6
        self._light()
        # Only now, or Cycles would keep the first World's way of sampling.
        scene.render.use_persistent_data = True

    def aim(self, up: float, left: float, is_stereo: bool = False) -> None:
        """In degrees from straight ahead."""
        turn = Euler((math.radians(90 + up), 0, self.heading + math.radians(left)))
        self.scene.camera.matrix_world = Matrix.LocRotScale(self.eye[:], turn, None)
        self.scene.render.use_multiview = is_stereo

    def _light(self) -> None:
        """The World becomes a photograph of the worlds, with its highlights expanded."""
        cycles.set_sky(self.scene, lambda _: (0.5, 0.5, 0.5, 1))
        if not (self.worlds and self.props):
            return
        # A World's picture has its centre along +X.
        self.aim(0, -90 - math.degrees(self.heading))
        (seen,) = self.layer((_LIGHT_WIDTH, _LIGHT_WIDTH // 2), with_props=False)
        color = environment_light.linear(seen.convert("RGB"))
        image = pixels.from_array("Light", environment_light.expand(color, environment_light.gain_for(color)))
        image.pack()
        cycles.set_sky(self.scene, lambda sky: sky.add("ShaderNodeTexEnvironment", image=image).outputs[0])
        self.scene.world.cycles.sampling_method, self.scene.world.cycles.sample_map_resolution = "MANUAL", 256

    def border_of_props(self, size: tuple[int, int]) -> tuple[float, ...] | None:
        """Left, right, bottom and top, from 0 to 1, found in a small render."""
        if not self.props:
            return None
        small = (min(size[0], _PROBE_WIDTH), min(size[0], _PROBE_WIDTH) * size[1] // size[0])
        seen = np.any([np.asarray(view)[::-1, :, 3] for view in self.layer(small, True, 8)], axis=0)
        if not seen.any():
            return None
        spans = [np.flatnonzero(seen.any(axis=axis))[[0, -1]] for axis in (0, 1)]
        return tuple(np.clip((np.add(spans, (-3, 4))) / np.array(small)[:, None], 0, 1).ravel())

    def layer(
        self,
        size: tuple[int, int],
        with_props: bool,
        samples: int = 1,
        border: tuple[float, ...] = (0, 1, 0, 1),
    ) -> list[PIL.Image.Image]:
        """An RGBA picture for each eye: of the worlds, or of the props where the worlds do not hide them."""
        render, sampling = self.scene.render, self.scene.cycles
        for obj in self.props:
            obj.visible_camera = with_props
        for obj in self.worlds:
            obj.is_holdout = with_props
        self.lens.type = "PANO" if size[0] > size[1] else "PERSP"
        render.resolution_x, render.resolution_y = size
        render.film_transparent, render.use_border = with_props, True
        render.border_min_x, render.border_max_x, render.border_min_y, render.border_max_y = border
        sampling.samples, sampling.filter_width = samples, 1.2 if with_props else 0.01
        return cycles.photograph(self.scene)


def _viewpoint(worlds: list[Any]) -> tuple[Vector, float]:
    """The eye, and the radians to the left of +Y that are ahead."""
    if not worlds:
        return Vector((0, 0, EYE_HEIGHT)), 0
    matrix, about = worlds[0].matrix_world, worlds[0]["ldm3d"]
    eye, heading = matrix @ Vector((0, 0, about.get("eye_height", EYE_HEIGHT))), about.get("heading", 0)
    ahead = matrix.to_3x3() @ Vector((-math.sin(heading), math.cos(heading), 0))
    return eye, math.atan2(-ahead.x, ahead.y)
