"""The two passes of a capture, each in a Blender of its own: first depth, then colour.

Between them the worker reads the depth, and chooses which hidden tiles to render. Each pass writes the files
that `renders` names into `folder`, and "progress DONE TOTAL STAGE" lines as output.
"""

import contextlib
import json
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
from ...settings.capturing import CaptureSettings
from ..blender import snapshot
from ..blender.context import metres_per_unit
from ..world.arrival import open_file
from . import glass, kept_objects, neutral_light, portal, sketching
from .eyes import Eye, find_eyes, heads_around, show_what_renders
from .hardening import harden
from .renderer import PanoramaRenderer

# When Samples is 0. Neutral light has no noise but its ambient occlusion's.
_NEUTRAL_SAMPLES, _DENOISED_SAMPLES, _SAMPLES = 4, 16, 32


def run_pass(
    folder: str,
    blend: str,
    scene_name: str,
    layer_name: str,
    is_snapshot: bool,
    points: list[list[float]],
    objects: list[str],
    kept: list[str],
    is_sketch: bool,
    settings: dict[str, Any],
    gpu_backend: str,
    views: list[dict[str, Any]] | None = None,
) -> None:
    """The depth pass answers with the `views`, and the colour pass is given them."""
    wanted = CaptureSettings(**settings)
    try:
        _say("Opening the scene")
        (snapshot.reopen if is_snapshot else open_file)(Path(blend))
        scene, layer = _activate(scene_name, layer_name)
        left_out = kept_objects.with_children(scene, kept)
        kept_objects.leave_out(left_out)
        if views is None:
            eyes = find_eyes(scene, layer, points, objects)
            renderer = PanoramaRenderer(scene, layer, gpu_backend)
            answer = _depth_pass(renderer, eyes, wanted, Path(folder))
            answer["kept"] = [obj.name for obj in left_out]
            answer["prompts"] = sketching.show_labels(layer) if is_sketch else []
            for number, eye in enumerate(eyes if answer["prompts"] else ()):
                renderer.render_labels(eye, Path(folder, str(number), renders.LABELS))
        else:
            if is_sketch:
                sketching.use_viewport_colors(layer)
            answer = _color_pass(PanoramaRenderer(scene, layer, gpu_backend), views, wanted, Path(folder))
    except UserError as error:
        answer = {"refusal": [error.message, error.remedy]}
    (Path(folder) / renders.ANSWER).write_text(json.dumps(answer), encoding="ascii")


def _depth_pass(
    renderer: PanoramaRenderer, eyes: list[Eye], settings: CaptureSettings, folder: Path
) -> dict[str, Any]:
    scene, layer, unit = renderer.scene, renderer.layer, metres_per_unit(renderer.scene)
    heads = [heads_around(scene, layer, eye, settings.head_travel) for eye in eyes]
    glass.mark_panes(layer, unit, max(eye.place.z for eye in eyes) * unit)
    glass.see_through(glass.PANE)
    harden(scene, layer)
    for number, eye in enumerate(eyes):
        _say("Measuring depth", number, len(eyes))
        renderer.render_depth(eye, renders.depth_height(settings.width), folder / str(number) / renders.DEPTH)
        for index, head in enumerate(heads[number]):
            _say("Measuring depth", number + index / len(heads[number]), len(eyes))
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
    return {"views": views, "heads": heads, "unit": unit, "missing": _missing_files()}


def _color_pass(
    renderer: PanoramaRenderer, views: list[dict[str, Any]], settings: CaptureSettings, folder: Path
) -> dict[str, Any]:
    scene, unit = renderer.scene, metres_per_unit(renderer.scene)
    eyes = [Eye("", Vector(each["eye"]) / unit, math.radians(each["heading"]), 0) for each in views]
    plans = [dict(np.load(folder / str(number) / renders.PLAN)) for number in range(len(eyes))]
    _say("Preparing the scene")
    show_what_renders(renderer.layer)
    glass.mark_panes(renderer.layer, unit, max(eye.place.z for eye in eyes) * unit)
    # Cycles takes a single sheet for the face of a solid block, and bends all that lies behind it.
    glass.see_through(glass.SHEET)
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
        with _following_samples("Rendering", number, len(eyes), samples):
            renderer.render_color(eye, settings.width // 2, samples, folder / str(number))
        if len(plan["tiles"]):
            with (
                _following_samples("Rendering what is hidden", number, len(eyes), samples),
                portal.showing(
                    scene, eye, plan["heads"], plan["tiles"], tiles.view_height(settings.width)
                ) as size,
            ):
                renderer.render_atlas(eye, size, samples, folder / str(number) / renders.ATLAS)
    return {"is_neutral": is_neutral, "samples": samples}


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


@contextlib.contextmanager
def _following_samples(stage: str, view: int, views: int, samples: int) -> Iterator[None]:
    def hear(text: str, *_: object) -> None:
        # A tile's last sample is reported both before and after the tile is counted.
        if (sample := re.search(r"Sample (\d+)/", text)) and int(sample[1]) < samples:
            tiles = re.search(r"(\d+)/(\d+) Tiles", text)
            tile, count = map(int, tiles.groups()) if tiles else (0, 1)
            done = min((tile * samples + int(sample[1])) / count, samples)
            _say(stage, view * samples + done, views * samples)

    handlers: Any = bpy.app.handlers.render_stats
    _say(stage, view * samples, views * samples)
    handlers.append(hear)
    yield
    handlers.remove(hear)


def _say(stage: str, done: float = 0, total: float = 0) -> None:
    print(f"\nprogress {done:f} {total} {stage}.", flush=True)
