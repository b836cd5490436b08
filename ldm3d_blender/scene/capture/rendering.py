"""Rendering a .blend all round with Cycles, in colour and depth. This runs in a Blender of its own."""

import contextlib
import json
import math
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import bpy
from mathutils import Euler, Matrix

from ...errors import UserError
from ...panorama.viewpoint import renders
from ...settings.capturing import CaptureSettings
from ..blender import pixels, snapshot
from ..blender.context import metres_per_unit
from ..world.arrival import open_file
from . import looks
from .eyes import Eye, find_eyes

# Metres.
_CLIP_START, _CLIP_END = 0.002, 1e6
# Pixels: 4K with its overscan. A narrow last tile would spoil the estimate of the time left.
_TILE = 4224
# A scene with nothing brighter than this is unlit. A new file's World is a grey of 0.05.
_DARK, _PROBE_HEIGHT, _PROBE_SAMPLES = 0.08, 32, 16


def capture(folder: str, **order: Any) -> None:
    """Write the files that `renders` names into `folder`, and "progress DONE TOTAL STAGE" lines as output."""
    try:
        answer = _capture(Path(folder), **order)
    except UserError as error:
        answer = {"refusal": [error.message, error.remedy]}
    (Path(folder) / renders.ANSWER).write_text(json.dumps(answer), encoding="ascii")


def _capture(
    folder: Path,
    blend: str,
    scene_name: str,
    layer_name: str,
    is_snapshot: bool,
    points: list[list[float]],
    objects: list[str],
    settings: dict[str, Any],
    gpu_backend: str,
) -> dict[str, Any]:
    wanted = CaptureSettings(**settings)
    _say("Opening the scene")
    open_file(Path(blend))
    if is_snapshot:
        snapshot.restore_paint(Path(blend).parent)
    scene, layer = _activate(scene_name, layer_name)
    eyes, missing = find_eyes(scene, layer, points, objects), _missing_files()
    studio = _Studio(scene, layer, gpu_backend)
    _say("Preparing the scene")
    is_neutral = wanted.light == "neutral" or (
        wanted.light == "auto" and all(studio.brightest(eye, folder / "probe.exr") < _DARK for eye in eyes)
    )
    if is_neutral:
        looks.light_neutrally(scene)
    for number, eye in enumerate(eyes):
        with _following_samples(number, len(eyes), wanted.samples):
            studio.render_color(eye, wanted, folder / str(number))
    looks.harden(scene, layer)
    for number, eye in enumerate(eyes):
        _say("Measuring depth", number, len(eyes))
        studio.render_depth(eye, renders.depth_height(wanted.width), folder / str(number) / renders.DEPTH)
    unit = metres_per_unit(scene)
    views = [
        {
            "spot": eye.name,
            "eye": (eye.place * unit)[:],
            "heading": math.degrees(eye.heading),
            "lift": eye.lift,
        }
        for eye in eyes
    ]
    return {"views": views, "unit": unit, "is_neutral": is_neutral, "missing": missing}


def _activate(scene_name: str, layer_name: str) -> tuple[Any, Any]:
    """By default, those that were on screen when the file was saved."""
    window: Any = bpy.data.window_managers[0].windows[0]
    if scene_name and scene_name not in bpy.data.scenes:
        raise UserError(
            f"The file has no scene called {scene_name}.", f"Use one of: {', '.join(bpy.data.scenes.keys())}."
        )
    if scene_name:
        window.scene = bpy.data.scenes[scene_name]
    if layer_name:
        window.view_layer = window.scene.view_layers[layer_name]
    return window.scene, window.view_layer


def _missing_files() -> list[str]:
    images: Any = bpy.data.images
    files = [each for each in images if each.source == "FILE" and each.users and not each.packed_file]
    paths = [bpy.path.abspath(each.filepath, library=each.library) for each in files]
    paths += [bpy.path.abspath(each.filepath) for each in bpy.data.libraries if each.is_missing]
    return sorted({Path(path).name for path in paths if not Path(path).exists()})


class _Studio:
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
            cycles.denoiser = "OPENIMAGEDENOISE"

    def brightest(self, eye: Eye, path: Path) -> float:
        """Linear light, after the scene's exposure, in a very small render."""
        self._render(eye, _PROBE_HEIGHT, _PROBE_SAMPLES)
        self._save(path, "OPEN_EXR", "32")
        light = pixels.raw(bpy.data.images.load(str(path)))[..., :3]
        return float(light.max() * 2**self.scene.view_settings.exposure)

    def render_color(self, eye: Eye, settings: CaptureSettings, folder: Path) -> None:
        """As light, and as the scene's view transform shows it."""
        height = settings.width // 2
        # One sample falls on a pixel's centre, and is asked for only where there is no noise.
        denoise = self.denoises and settings.samples > 1
        self._render(eye, height, settings.samples, renders.overscan(height), denoise)
        self._save(folder / renders.LIGHT, "OPEN_EXR", "32")
        self._save(folder / renders.COLOR, "TARGA_RAW", "8")

    def render_depth(self, eye: Eye, height: int, path: Path) -> None:
        """One ray through each pixel's centre, so that no pixel mixes two surfaces."""
        cycles = self.scene.cycles
        self.layer.use_pass_z, self.layer.pass_alpha_threshold = True, 0.5
        cycles.pixel_filter_type, cycles.filter_width = "BLACKMAN_HARRIS", 0.01
        cycles.max_bounces, cycles.use_fast_gi = 0, False
        cycles.transparent_max_bounces = cycles.min_transparent_bounces = 256
        self._render(eye, height, 1)
        self._save(path, "OPEN_EXR_MULTILAYER", "32")

    def _render(self, eye: Eye, height: int, samples: int, overscan: int = 0, denoise: bool = False) -> None:
        scene = self.scene
        scene.camera.matrix_world = Matrix.LocRotScale(
            eye.place[:], Euler((math.pi / 2, 0, eye.heading)), None
        )
        scene.render.resolution_x, scene.render.resolution_y = 2 * (height + overscan), height
        self.lens.longitude_max = math.pi * (1 + overscan / height)
        self.lens.longitude_min = -self.lens.longitude_max
        scene.cycles.samples, scene.cycles.use_denoising = samples, denoise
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


@contextlib.contextmanager
def _following_samples(view: int, views: int, samples: int) -> Iterator[None]:
    def hear(text: str, *_: object) -> None:
        # A tile's last sample is reported both before and after the tile is counted.
        if (sample := re.search(r"Sample (\d+)/", text)) and int(sample[1]) < samples:
            tiles = re.search(r"(\d+)/(\d+) Tiles", text)
            tile, count = map(int, tiles.groups()) if tiles else (0, 1)
            done = min((tile * samples + int(sample[1])) / count, samples)
            _say("Rendering", view * samples + done, views * samples)

    handlers: Any = bpy.app.handlers.render_stats
    _say("Rendering", view * samples, views * samples)
    handlers.append(hear)
    yield
    handlers.remove(hear)


def _say(stage: str, done: float = 0, total: float = 0) -> None:
    print(f"\nprogress {done:f} {total} {stage}.", flush=True)
