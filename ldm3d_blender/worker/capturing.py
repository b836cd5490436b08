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
from ..jobs.requests.capturing import CaptureScene
from ..panorama import store
from ..panorama.reading import openimageio
from ..panorama.rgbd import Origin
from ..panorama.viewpoint import renders
from ..panorama.viewpoint.exact import exact_panorama, rendered_shape
from ..settings.capturing import CaptureSettings
from . import other_blender
from .reporter import JobReporter


def perform(request: CaptureScene, reporter: JobReporter) -> dict[str, str]:
    folder = reporter.job.path
    answer = _render(request, folder, reporter)
    light = "neutral" if answer["is_neutral"] else "scene"
    for number, (view, title) in enumerate(zip(answer["views"], request.shoot.titles, strict=True)):
        reporter.progress("Saving", number, len(request.outputs))
        origin = Origin("capture", title, settings=request.settings.values() | view | {"light": light})
        _store(folder / str(number), answer["unit"], origin, Path(request.outputs[number]))
    return {"remarks": "\n".join(_remarks(answer, request.settings))}


def _remarks(answer: dict[str, Any], settings: CaptureSettings) -> Iterator[str]:
    if answer["missing"]:
        yield f"The scene was rendered without these missing files: {', '.join(answer['missing'])}."
    if answer["is_neutral"] and settings.light == "auto":
        yield "No light reaches the eye, so the scene was lit neutrally. Set Light to Scene for its own."
    if lift := max(view["lift"] for view in answer["views"]):
        yield f"A spot on the floor was taken as a visitor's feet, with the eye {lift:.2g} m up."


def _render(request: CaptureScene, folder: Path, reporter: JobReporter) -> dict[str, Any]:
    def watch(output: str) -> None:
        reports = re.findall(r"^progress (\S+) (\d+) ([\w ]+)\.", output, re.MULTILINE)
        done, total, stage = reports[-1] if reports else (0, 0, "Starting Blender")
        reporter.progress(stage, float(done), float(total))

    order = asdict(request.shoot) | {"settings": request.settings.values(), "folder": str(folder)}
    order["blend"] = str(request.shoot.blend)
    del order["title"]
    function = "scene.capture.rendering.capture"
    output = other_blender.call(request.blender, function, order, folder / "blender.txt", watch)
    if not (folder / renders.ANSWER).is_file():
        raise UserError(
            f"Blender could not render the scene: {other_blender.cause_of_failure(output)}.",
            "If memory ran out, close other programs or choose a smaller Width.",
        )
    answer: dict[str, Any] = json.loads((folder / renders.ANSWER).read_bytes())
    if "refusal" in answer:
        raise UserError(*answer["refusal"])
    return answer


def _store(folder: Path, unit: float, origin: Origin, output: Path) -> None:
    passes = openimageio.read(folder / renders.DEPTH)
    assert passes.depth_pass
    z = passes.depth_pass.values[..., 0] * np.float32(unit)
    shape = rendered_shape(z, origin.settings["lift"])
    with Image.open(folder / renders.COLOR) as picture:
        margin = renders.overscan(picture.height)
        color = np.asarray(picture.convert("RGB"))[:, margin:-margin]
    light = openimageio.read(folder / renders.LIGHT).channels[:, margin:-margin]
    rgbd, stored = exact_panorama(color, shape, origin)
    store.save(replace(rgbd, exr=openimageio.write_exr(light, folder / store.EXR)), output, stored)
