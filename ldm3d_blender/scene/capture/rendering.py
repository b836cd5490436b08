"""The two passes of a capture, each in a Blender of its own: first depth, then colour.

Between them the worker reads the depth, and chooses which hidden tiles to render. Each pass writes the files
that `renders` names into a numbered folder for each eye. Arguments and answers are JSON.
"""

import contextlib
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ...errors import UserError
from ...panorama.hidden import tiles
from ...panorama.viewpoint import renders
from ...settings.capturing import CaptureSettings, Shoot
from ..blender import snapshot
from ..blender.context import metres_per_unit
from ..blender.second import say
from ..world.destination import open_file
from . import glass, kept_objects, neutral_light, portal, sketching
from .eyes import Eye, find_eyes, heads_around, show_what_renders
from .hardening import harden
from .renderer import PanoramaRenderer

# When Samples is 0. Neutral light has no noise but its ambient occlusion's.
_NEUTRAL_SAMPLES, _DENOISED_SAMPLES, _SAMPLES = 4, 16, 32


def depth_pass(shoot: dict[str, Any], values: dict[str, Any], into: str) -> dict[str, Any]:
    """Finds the eyes and the heads around each, and answers with them."""
    wanted, settings, folder = Shoot(**shoot), CaptureSettings(**values), Path(into)
    scene, layer = _opened(wanted)
    eyes, unit = find_eyes(scene, layer, wanted.points, wanted.objects), metres_per_unit(scene)
    renderer = PanoramaRenderer(scene, layer, wanted.gpu_backend)
    heads = [heads_around(scene, layer, eye, settings.head_travel) for eye in eyes]
    glass.mark_panes(layer, unit, max(eye.place.z for eye in eyes) * unit)
    glass.see_through(glass.PANE)
    harden(scene, layer)
    for number, eye in enumerate(eyes):
        say("measuring depth", number, len(eyes))
        renderer.render_depth(eye, renders.depth_height(settings.width), folder / str(number) / renders.DEPTH)
        for index, head in enumerate(heads[number]):
            say("measuring depth", number + index / len(heads[number]), len(eyes))
            moved, path = replace(eye, place=eye.beside(head, unit)), renders.head_depth(index)
            renderer.render_depth(moved, tiles.view_height(settings.width), folder / str(number) / path)
    views = [
        {
            "spot": eye.name,
            "eye": (eye.place * unit)[:],
            "heading": math.degrees(eye.heading),
            "lift": eye.lift,
        }
        for eye in eyes
    ]
    prompts = sketching.show_labels(layer) if wanted.is_sketch else []
    for number, eye in enumerate(eyes if prompts else ()):
        renderer.render_labels(eye, folder / str(number) / renders.LABELS)
    kept = [obj.name for obj in kept_objects.with_children(scene, wanted.kept)]
    return {"views": views, "heads": heads, "unit": unit, "prompts": prompts, "kept": kept}


def color_pass(shoot: dict[str, Any], values: dict[str, Any], into: str, views: list[Any]) -> dict[str, Any]:
    """`views` are from `depth_pass`."""
    wanted, settings, folder = Shoot(**shoot), CaptureSettings(**values), Path(into)
    scene, layer = _opened(wanted)
    renderer, unit = PanoramaRenderer(scene, layer, wanted.gpu_backend), metres_per_unit(scene)
    eyes = [Eye("", Vector(each["eye"]) / unit, math.radians(each["heading"]), 0) for each in views]
    plans = [dict(np.load(folder / str(number) / renders.PLAN)) for number in range(len(eyes))]
    say("preparing the scene")
    show_what_renders(layer)
    glass.mark_panes(layer, unit, max(eye.place.z for eye in eyes) * unit)
    # Cycles takes a single sheet for the face of a solid block, and bends all that lies behind it.
    glass.see_through(glass.SHEET)
    if wanted.is_sketch:
        sketching.use_viewport_colors(layer)
    is_neutral = settings.light == "neutral" or (
        settings.light == "auto"
        and all(
            neutral_light.is_unlit(renderer.probe(eye, folder / "probe.exr"), plan["is_sky"])
            for eye, plan in zip(eyes, plans, strict=True)
        )
    )
    if is_neutral:
        neutral_light.light_neutrally(scene)
    usual = _NEUTRAL_SAMPLES if is_neutral else _DENOISED_SAMPLES
    samples = settings.samples or (usual if renderer.denoises else _SAMPLES)
    for number, (eye, plan) in enumerate(zip(eyes, plans, strict=True)):
        with _following_samples("rendering", number, len(eyes), samples):
            renderer.render_color(eye, settings.width // 2, samples, folder / str(number))
        if len(plan["tiles"]):
            with (
                _following_samples("rendering what is hidden", number, len(eyes), samples),
                portal.showing(
                    scene, eye, plan["heads"], plan["tiles"], tiles.view_height(settings.width)
                ) as size,
            ):
                renderer.render_atlas(eye, size, samples, folder / str(number) / renders.ATLAS)
    return {"is_neutral": is_neutral, "samples": samples, "missing": _missing_files()}


def _opened(shoot: Shoot) -> tuple[Any, Any]:
    """The scene and the view layer, without the kept objects."""
    say("opening the scene")
    (snapshot.reopen if shoot.is_snapshot else open_file)(Path(shoot.blend))
    scene_name, layer_name = shoot.scene_name, shoot.layer_name
    window: Any = bpy.data.window_managers[0].windows[0]
    if scene_name and scene_name not in bpy.data.scenes:
        raise UserError(
            f"The file has no scene called {scene_name}.", f"Use one of: {', '.join(bpy.data.scenes.keys())}."
        )
    if scene_name:
        window.scene = bpy.data.scenes[scene_name]
    if layer_name:
        window.view_layer = window.scene.view_layers[layer_name]
    kept_objects.leave_out(kept_objects.with_children(window.scene, shoot.kept))
    return window.scene, window.view_layer


def _missing_files() -> list[str]:
    images: Any = bpy.data.images
    files = [each for each in images if each.source == "FILE" and each.users and not each.packed_file]
    paths = [bpy.path.abspath(each.filepath, library=each.library) for each in files]
    paths += [bpy.path.abspath(each.filepath) for each in bpy.data.libraries if each.is_missing]
    return sorted({Path(path).name for path in paths if not Path(path).exists()})


@contextlib.contextmanager
def _following_samples(stage: str, view: int, views: int, samples: int) -> Iterator[None]:
    def hear(text: str, *_: object) -> None:
        # A tile's last sample is reported both before and after the tile is counted.
        if (sample := re.search(r"Sample (\d+)/", text)) and int(sample[1]) < samples:
            tiles = re.search(r"(\d+)/(\d+) Tiles", text)
            tile, count = map(int, tiles.groups()) if tiles else (0, 1)
            done = min((tile * samples + int(sample[1])) / count, samples)
            say(stage, view * samples + done, views * samples)

    handlers: Any = bpy.app.handlers.render_stats
    say(stage, view * samples, views * samples)
    handlers.append(hear)
    yield
    handlers.remove(hear)
