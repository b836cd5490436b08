"""Cycles with a panoramic camera, in the copy of a scene."""

import contextlib
import math
from importlib import import_module
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix

from ...errors import UserError
from ...imaging.arrays import Floats
from ...panorama.viewpoint import renders
from ..blender import pixels
from ..blender.context import metres_per_unit
from .eyes import Eye

# Metres.
_CLIP_START, _CLIP_END = 0.002, 1e6
# Pixels: 4K with its overscan. A narrow last tile would spoil the estimate of the time left.
_TILE = 4224
_PROBE_SAMPLES, _LABELS_HEIGHT = 16, 256


class PanoramaRenderer:
    """The scene with a panoramic camera, and without whatever else its own render settings would do."""

    def __init__(self, scene: Any, layer: Any, gpu_backend: str) -> None:
        self.scene, self.layer = scene, layer
        render, cycles, unit = scene.render, scene.cycles, metres_per_unit(scene)
        render.engine, render.use_persistent_data = "CYCLES", True
        # The compositor's File Output nodes would overwrite the artist's files, and Freestyle runs scripts.
        render.use_compositing = render.use_sequencer = render.use_freestyle = False
        render.use_border = render.use_multiview = render.use_motion_blur = render.use_stamp = False
        render.resolution_percentage, render.pixel_aspect_x, render.pixel_aspect_y = 100, 1, 1
        render.film_transparent = render.use_single_layer = render.use_render_cache = False
        render.image_settings.color_management = "FOLLOW_SCENE"
        cycles.time_limit = cycles.sample_offset = layer.samples = 0
        cycles.tile_size = _TILE
        with contextlib.suppress(AttributeError):
            cycles.use_sample_subset = False
        # A headset takes the picture for sRGB. A studio's own colour configuration may lack that name.
        with contextlib.suppress(TypeError):
            if scene.display_settings.display_device != "sRGB":
                scene.display_settings.display_device = "sRGB"
        # A marker may switch to another camera.
        scene.timeline_markers.clear()
        for each in scene.view_layers:
            each.use = each == layer
        for name in (name for name in dir(layer) if name.startswith("use_pass_")):
            setattr(layer, name, name == "use_pass_combined")
        self.lens: Any = bpy.data.cameras.new("Eye")
        self.lens.type, self.lens.panorama_type = "PANO", "EQUIRECTANGULAR"
        self.lens.clip_start, self.lens.clip_end = _CLIP_START / unit, _CLIP_END / unit
        scene.camera = bpy.data.objects.new("Eye", self.lens)
        scene.collection.objects.link(scene.camera)
        if gpu_backend != "NONE":
            preferences: Any = bpy.context.preferences
            preferences.addons["cycles"].preferences.compute_device_type = gpu_backend
            preferences.addons["cycles"].preferences.refresh_devices()
        # Some distributions build Blender without a denoiser.
        has_denoiser = import_module("_cycles").with_openimagedenoise
        self.denoises = cycles.use_denoising and layer.cycles.use_denoising and has_denoiser
        if self.denoises:
            # Accurate denoises its two guides first, which takes a CPU seven times as long in all.
            cycles.denoiser, cycles.denoising_prefilter = "OPENIMAGEDENOISE", "FAST"

    def probe(self, eye: Eye, path: Path) -> Floats:
        """Linear light after the scene's exposure, (height, width), in a very small render."""
        self._aim(eye, renders.PROBE_HEIGHT)
        self._render(_PROBE_SAMPLES)
        self._save(path, "OPEN_EXR", "32")
        light = pixels.raw(bpy.data.images.load(str(path)))[..., :3].max(axis=-1)
        return np.asarray(light * 2**self.scene.view_settings.exposure)

    def render_color(self, eye: Eye, height: int, samples: int, folder: Path) -> None:
        """As light, and as the scene's view transform shows it."""
        self._aim(eye, height, renders.overscan(height))
        self._render(samples, self.denoises)
        self._save(folder / renders.LIGHT, "OPEN_EXR", "32")
        self._save(folder / renders.COLOR, "TARGA_RAW", "8")

    def render_atlas(self, eye: Eye, size: tuple[int, int], samples: int, path: Path) -> None:
        """What a `portal` shows."""
        self._aim(eye, size[1])
        self.scene.render.resolution_x = size[0]
        # The portal counts as one.
        self.scene.cycles.transparent_max_bounces += 1
        self._render(samples, self.denoises)
        self.scene.cycles.transparent_max_bounces -= 1
        self._save(path, "TARGA_RAW", "8")

    def render_depth(self, eye: Eye, height: int, path: Path) -> None:
        """One ray through each pixel's centre, so that no pixel mixes two surfaces."""
        cycles = self.scene.cycles
        self.layer.use_pass_z, self.layer.pass_alpha_threshold = True, 0.5
        cycles.pixel_filter_type, cycles.filter_width = "BLACKMAN_HARRIS", 0.01
        cycles.max_bounces, cycles.use_fast_gi = 0, False
        cycles.transparent_max_bounces = cycles.min_transparent_bounces = 256
        self._aim(eye, height)
        self._render(1)
        self._save(path, "OPEN_EXR_MULTILAYER", "32")

    def render_labels(self, eye: Eye, path: Path) -> None:
        """What `sketching.show_labels` has set up, after `render_depth`."""
        self.scene.cycles.film_exposure = 1
        self._aim(eye, _LABELS_HEIGHT)
        self._render(1)
        self._save(path, "OPEN_EXR", "32")

    def _aim(self, eye: Eye, height: int, overscan: int = 0) -> None:
        scene = self.scene
        scene.camera.matrix_world = Matrix.LocRotScale(
            eye.place[:], Euler((math.pi / 2, 0, eye.heading)), None
        )
        scene.render.resolution_x, scene.render.resolution_y = 2 * (height + overscan), height
        self.lens.longitude_max = math.pi * (1 + overscan / height)
        self.lens.longitude_min = -self.lens.longitude_max

    def _render(self, samples: int, denoise: bool = False) -> None:
        scene = self.scene
        # One sample falls on a pixel's centre, and is asked for only where there is no noise.
        scene.cycles.samples, scene.cycles.use_denoising = samples, denoise and samples > 1
        try:
            bpy.ops.render.render(scene=scene.name)
        except RuntimeError as error:
            raise UserError(
                f"Cycles could not render the scene: {str(error).removeprefix('Error: ').strip()}.",
                "Check that the scene renders with Cycles, or try a smaller Width.",
            ) from error

    def _save(self, path: Path, file_format: str, bits: str) -> None:
        settings = self.scene.render.image_settings
        if hasattr(settings, "media_type"):
            settings.media_type = "MULTI_LAYER_IMAGE" if file_format.endswith("MULTILAYER") else "IMAGE"
        settings.file_format = file_format
        settings.color_mode, settings.color_depth, settings.exr_codec = "RGB", bits, "NONE"
        result: Any = next(image for image in bpy.data.images if image.type == "RENDER_RESULT")
        result.save_render(str(path), scene=self.scene)
