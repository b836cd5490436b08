"""Having another Blender render a scene all round, and storing what it saw."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..errors import UserError
from ..jobs.requests import ResultFolder
from ..panorama import store
from ..panorama.reading import openimageio
from ..panorama.rgbd import Facts, Origin, Pose
from ..panorama.viewpoint import renders
from ..panorama.viewpoint.exact import exact_panorama, rendered_shape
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
) -> list[str]:
    """`blender` is as for `other_blender.call`. Returns a line for each thing that the user should know."""
    answer = _render(shoot, settings, blender, reporter)
    made_with = settings.values() | {"light": "neutral" if answer["is_neutral"] else "scene"}
    for number, (view, title) in enumerate(zip(answer["views"], shoot.titles, strict=True)):
        origin, folder = Origin("capture", title, settings=made_with), reporter.job.path / str(number)
        _store(folder, answer["unit"], view, origin, outputs[number], reporter)
    return list(_remarks(answer, settings))


def _remarks(answer: dict[str, Any], settings: CaptureSettings) -> Iterator[str]:
    if answer["missing"]:
        yield f"The scene was rendered without these missing files: {', '.join(answer['missing'])}."
    if answer["is_neutral"] and settings.light == "auto":
        yield "No light reaches the eye, so the scene was lit neutrally. Set Light to Scene for its own."
    if lift := max(view["lift"] for view in answer["views"]):
        yield f"A spot on the floor was taken as a visitor's feet, with the eye {lift:.2g} m up."


def _render(
    shoot: Shoot, settings: CaptureSettings, blender: list[str], reporter: JobReporter
) -> dict[str, Any]:
    folder = reporter.job.path

    def watch(output: str) -> None:
        reports = re.findall(r"^progress (\S+) (\d+) ([\w ]+)\.", output, re.MULTILINE)
        done, total, stage = reports[-1] if reports else (0, 0, "Starting Blender")
        reporter.progress(stage, float(done), float(total))

    order = asdict(shoot) | {"settings": settings.values(), "folder": str(folder)}
    order["blend"] = str(shoot.blend)
    del order["title"]
    function = "scene.capture.rendering.capture"
    output = other_blender.call(blender, function, order, folder / "blender.txt", watch)
    if not (folder / renders.ANSWER).is_file():
        raise UserError(
            f"Blender could not render the scene: {other_blender.cause_of_failure(output)}.",
            "If memory ran out, close other programs or choose a smaller Width.",
        )
    answer: dict[str, Any] = json.loads((folder / renders.ANSWER).read_bytes())
    if "refusal" in answer:
        raise UserError(*answer["refusal"])
    return answer


def _store(
    folder: Path,
    unit: float,
    view: dict[str, Any],
    origin: Origin,
    output: ResultFolder,
    reporter: JobReporter,
) -> None:
    passes = openimageio.read(folder / renders.DEPTH)
    assert passes.depth_pass
    z = passes.depth_pass.values[..., 0] * np.float32(unit)
    shape = rendered_shape(z, view["lift"])
    with Image.open(folder / renders.COLOR) as picture:
        margin = renders.overscan(picture.height)
        color = np.asarray(picture.convert("RGB"))[:, margin:-margin]
    light = openimageio.read(folder / renders.LIGHT).channels[:, margin:-margin]
    facts = Facts(pose=Pose(tuple(view["eye"]), view["heading"], view["spot"]))
    rgbd, stored = exact_panorama(color, shape, origin, facts)
    save_result(replace(rgbd, exr=openimageio.write_exr(light, folder / store.EXR)), output, reporter, stored)
