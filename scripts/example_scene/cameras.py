"""Rendering the terrace's colour and exact distance, from any eye."""

import math
import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .shapes import Point


def place_panorama_camera(scene: bpy.types.Scene, eye: Point, width: int) -> None:
    """An equirectangular camera whose centre column looks along +Y."""
    lens = bpy.data.cameras.new("Eye")
    lens.type, lens.panorama_type, lens.clip_end = "PANO", "EQUIRECTANGULAR", 20000
    camera = bpy.data.objects.new("Eye", lens)
    camera.location, camera.rotation_euler = eye, (math.pi / 2, 0, 0)
    scene.collection.objects.link(camera)
    scene.camera = camera
    scene.render.resolution_x, scene.render.resolution_y = width, width // 2


def render_color(scene: bpy.types.Scene, samples: int) -> NDArray[np.uint8]:
    """Denoised sRGB, (height, width, 3), row 0 at the top."""
    _use_cycles(scene, samples, filter_width=1.3, denoise=True)
    scene.render.image_settings.file_format = "PNG"
    with (
        tempfile.TemporaryDirectory() as folder,
        Image.open(_render(scene, Path(folder, "a.png"))) as picture,
    ):
        return np.asarray(picture.convert("RGB"))


def render_seamless_color(scene: bpy.types.Scene, samples: int) -> NDArray[np.uint8]:
    """The denoiser does not know that a panorama wraps, so a strip seen facing backward covers the seam."""
    whole = render_color(scene, samples)
    render, camera, width = scene.render, scene.camera, whole.shape[1]
    assert camera
    render.use_border, render.border_min_x, render.border_max_x = True, 0.47, 0.53
    camera.rotation_euler.z += math.pi
    strip = np.roll(render_color(scene, samples), width // 2, axis=1)
    camera.rotation_euler.z -= math.pi
    render.use_border = False
    share = np.interp(np.abs(np.linspace(-0.5, 0.5, width)), (0.48, 0.495), (0, 1))[:, None]
    blended: NDArray[np.uint8] = np.rint(whole * (1 - share) + strip * share).astype(np.uint8)
    return blended


def render_distance(scene: bpy.types.Scene) -> NDArray[np.float32]:
    """Metres from the eye along the ray through each pixel's centre, (height, width); 0 for the sky."""
    _use_cycles(scene, samples=1, filter_width=0.01, denoise=False)
    scene.render.image_settings.file_format, scene.render.image_settings.color_depth = "OPEN_EXR", "32"
    layer, sky = scene.view_layers[0], scene.world
    layer.material_override, scene.world = bpy.data.materials["distance"], None
    with tempfile.TemporaryDirectory() as folder:
        image = bpy.data.images.load(str(_render(scene, Path(folder, "distance.exr"))))
        pixels = np.array(image.pixels, np.float32).reshape(-1, scene.render.resolution_x, 4)
    layer.material_override, scene.world = None, sky
    return pixels[::-1, :, 0]


def _use_cycles(scene: Any, samples: int, filter_width: float, denoise: bool) -> None:
    scene.render.engine = "CYCLES"
    scene.render.dither_intensity = 0
    cycles = scene.cycles
    cycles.samples, cycles.filter_width, cycles.use_denoising = samples, filter_width, denoise
    cycles.max_bounces, cycles.glossy_bounces, cycles.use_light_tree = 3, 1, False
    cycles.caustics_reflective = False
    cycles.adaptive_threshold, cycles.adaptive_min_samples = 0.04, 8


def _render(scene: bpy.types.Scene, path: Path) -> Path:
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
    return path
