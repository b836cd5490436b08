"""The task that upscales an artist's own textures."""

from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from ..files import check_writable, delete_folder, scratch_folder
from ..imaging.arrays import Floats
from ..jobs.protocol import Notice
from ..jobs.requests.upscaling import UpscaleTexture
from ..jobs.runner import ApplyStep, Steps
from ..panorama import library
from ..scene.blender import pixels
from ..scene.textures.pairs import TexturePair, apply_upscaled
from ..scene.textures.texture_images import read_pixels
from ..settings import MachineSettings, UpscaleSettings


def upscale(machine: MachineSettings, pairs: list[TexturePair], settings: UpscaleSettings) -> Steps[None]:
    """Upscale each pair in turn, then wire all the new images in at once.

    Results wait in the data folder until they are in the file, so that nothing finished is ever lost.
    """
    if not pairs:
        raise UserError(
            "There is no texture to upscale.", "Select an object or an Image Texture node, or open an image."
        )
    for pair in pairs:
        settings.output_size(*pixels.size(pair.color))
    with scratch_folder() as scratch:
        jobs = [
            (pair.names(), _request(machine, pair, settings, scratch / f"{n}.npz"))
            for n, pair in enumerate(pairs)
        ]
        finished, failures = [], []
        for names, request in jobs:
            try:
                yield request
                finished.append((names, request.output))
            except UserError as error:
                failures.append(error)
                break
    if finished:
        yield ApplyStep("Upscale Textures")
    for names, folder in finished:
        try:
            yield Notice(_apply(names, folder))
        except UserError as error:
            failures.append(UserError(error.message, f"Its upscaled pictures are in {folder}"))
    if failures:
        raise UserError(" ".join([*map(str, failures[:-1]), failures[-1].message]), failures[-1].remedy)


def _request(
    machine: MachineSettings, pair: TexturePair, settings: UpscaleSettings, source: Path
) -> UpscaleTexture:
    output = machine.data_path / "textures" / library.new_name(pair.color.name)
    check_writable(output)
    arrays: dict[str, Any] = {"color": read_pixels(pair.color)}
    if pair.depth:
        arrays["depth"] = read_pixels(pair.depth)[..., :3].mean(axis=-1)
    np.savez(source, **arrays)
    floats = [
        name for name, image in (("color", pair.color), ("depth", pair.depth)) if image and image.is_float
    ]
    return UpscaleTexture(machine, source, output, settings, floats)


def _apply(names: dict[str, Any], folder: Path) -> str:
    pair = TexturePair.from_names(names)
    made = apply_upscaled(pair, _result(folder, "color"), _result(folder, "depth") if pair.depth else None)
    delete_folder(folder)
    return f"Made {' and '.join(image.name for image in made)}."


def _result(folder: Path, name: str) -> Floats | Path:
    """A PNG is packed as it is, which does not stall Blender."""
    floats = folder / f"{name}.npy"
    return np.load(floats) if floats.exists() else folder / f"{name}.png"
