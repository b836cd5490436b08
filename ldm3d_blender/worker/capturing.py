"""Having another Blender render a scene all round, and storing what it saw."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..imaging.arrays import Bytes, Floats, Mask
from ..imaging.resample import nearest
from ..jobs.requests import ResultFolder
from ..panorama import store
from ..panorama.hidden.changes import fingerprint
from ..panorama.hidden.choosing import choose_tiles
from ..panorama.hidden.layers import HiddenLayers
from ..panorama.hidden.tiles import from_atlas, most_tiles, view_height
from ..panorama.reading import openimageio
from ..panorama.rgbd import Facts, Origin, Pose, Rgbd
from ..panorama.shape.distances import Shape, sky_mask
from ..panorama.shape.stored import StoredShape
from ..panorama.viewpoint import renders
from ..panorama.viewpoint.exact import exact_panorama, rendered_distance, rendered_shape
from ..settings.capturing import CaptureSettings, Shoot
from . import other_blender
from .reporter import JobReporter
from .results import save_result


def capture(
    reporter: JobReporter,
    shoot: Shoot,
    settings: CaptureSettings,
    blender: list[str],
    outputs: list[ResultFolder],
) -> tuple[list[str], list[str]]:
    """`blender` is as for `other_blender.ask`.

    Returns a line for each thing that the user should know, and the kept objects with their children.
    """
    folders = [reporter.job.path / str(number) for number in range(len(outputs))]
    order: dict[str, Any] = {"shoot": asdict(shoot), "values": settings.values(), "into": reporter.job.path}
    answer = other_blender.ask(reporter, blender, "scene.capture.rendering.depth_pass", order)
    for number, (folder, heads) in enumerate(zip(folders, answer["heads"], strict=True)):
        reporter.progress("Finding what is hidden", number, len(folders))
        _plan(folder, answer["unit"], heads, settings.width)
    order["views"] = answer["views"]
    answer |= other_blender.ask(reporter, blender, "scene.capture.rendering.color_pass", order)
    used = {"light": "neutral" if answer["is_neutral"] else "scene", "samples": answer["samples"]}
    for folder, view, title, output in zip(folders, answer["views"], shoot.titles, outputs, strict=True):
        origin = Origin("capture", title, settings=settings.values() | used)
        rgbd, stored = _panorama(folder, answer["unit"], view, origin)
        if shoot.is_sketch:
            rgbd = replace(rgbd, named=_named(folder, answer["prompts"]))
        else:
            rgbd = replace(rgbd, exr=_light(folder, len(rgbd.color)))
        save_result(rgbd, output, reporter, stored)
    return list(_remarks(answer, settings)), answer["kept"]


def _remarks(answer: dict[str, Any], settings: CaptureSettings) -> Iterator[str]:
    if answer["missing"]:
        yield f"The scene was rendered without these missing files: {', '.join(answer['missing'])}."
    if answer["is_neutral"] and settings.light == "auto":
        yield "Little of the view is lit, so the scene was lit neutrally. Set Light to Scene for its own."
    if lift := max(view["lift"] for view in answer["views"]):
        yield f"A spot on the floor was taken as a visitor's feet, with the eye {lift:.2g} m up."


def _metres(path: Path, unit: float) -> Floats:
    passes = openimageio.read(path)
    assert passes.depth_pass
    return rendered_distance(passes.depth_pass.values[..., 0] * np.float32(unit))


def _picture(path: Path) -> Bytes:
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB"))


def _plan(folder: Path, unit: float, offsets: list[list[float]], width: int) -> None:
    """Tell the colour pass where the sky is, and which hidden tiles to render."""
    seen, heads = _metres(folder / renders.DEPTH, unit), np.array(offsets, np.float32)
    plan: dict[str, Any] = {"tiles": [], "is_sky": sky_mask(nearest(seen, renders.PROBE_HEIGHT))}
    if offsets:
        views = (_metres(folder / renders.head_depth(index), unit) for index in range(len(heads)))
        plan["tiles"], plan["distance"], plan["is_new"] = choose_tiles(seen, heads, views, most_tiles(width))
    np.savez(folder / renders.PLAN, heads=heads, **plan)


def _panorama(folder: Path, unit: float, view: dict[str, Any], origin: Origin) -> tuple[Rgbd, StoredShape]:
    shape = rendered_shape(_metres(folder / renders.DEPTH, unit), view["lift"])
    color = _picture(folder / renders.COLOR)
    color = color[_inside(len(color))]
    facts = Facts(pose=Pose(tuple(view["eye"]), view["heading"], view["spot"]))
    rgbd, stored = exact_panorama(color, shape, origin, facts)
    return replace(rgbd, hidden=_hidden_layers(folder, color, shape)), stored


def _inside(height: int) -> tuple[slice, slice]:
    return np.s_[:, renders.overscan(height) : -renders.overscan(height)]


def _light(folder: Path, height: int) -> Path:
    light = openimageio.read(folder / renders.LIGHT).channels[_inside(height)]
    return openimageio.write_exr(light, folder / store.EXR)


def _named(folder: Path, prompts: list[str]) -> dict[str, Mask]:
    if not prompts:
        return {}
    labels = np.rint(openimageio.read(folder / renders.LABELS).channels[..., 0]).astype(int)
    return {prompts[each - 1]: labels == each for each in np.unique(labels) if each}


def _hidden_layers(folder: Path, color: Bytes, shape: Shape) -> HiddenLayers | None:
    with np.load(folder / renders.PLAN) as plan:
        if not len(tiles := plan["tiles"]):
            return None
        height, basis = view_height(color.shape[1]), fingerprint(color, shape)
        pictures = from_atlas(_picture(folder / renders.ATLAS), len(tiles))
        return HiddenLayers(plan["heads"], height, tiles, plan["distance"], plan["is_new"], pictures, basis)
