"""The task that upscales an artist's own textures."""

from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Cancelled, UserError
from ..files import check_writable, delete_folder, scratch_folder
from ..imaging.arrays import Floats
from ..jobs import work
from ..jobs.protocol import Notice
from ..jobs.requests import Request, ResultFolder, call_engine
from ..jobs.runner import ApplyStep, Steps
from ..panorama import library
from ..scene.textures.pairs import TexturePair, apply_upscaled
from ..scene.textures.texture_images import obstacle, read_pixels
from ..settings import MachineSettings, UpscaleSettings


def upscale(machine: MachineSettings, pairs: list[TexturePair], settings: UpscaleSettings) -> Steps[None]:
    """Upscale each pair and its other maps in turn, then wire all the new images in at once.

    Results wait in the data folder until they are in the file, so that nothing finished is ever lost.
    After a failure or a cancel, those that are finished are still wired in.
    """
    pairs, skipped = _possible(pairs, settings)
    if not pairs:
        none = (
            "There is no texture to upscale.",
            "Select an object or an Image Texture node, or open an image.",
        )
        raise _as_one(skipped) if skipped else UserError(*none)
    for error in skipped:
        yield Notice(f"Skipped: {error}")
    failures = []
    with scratch_folder() as scratch:
        jobs = [
            (pair.names(), _request(machine, pair, settings, scratch / f"{n}.npz"))
            for n, pair in enumerate(pairs)
        ]
        try:
            for _, request in jobs:
                yield from request
        except UserError as error:
            failures.append(error)
        except Cancelled:
            # The runner ends the task as cancelled all the same.
            pass
    # A folder appears only once it is whole, which may be just as Cancel was pressed.
    finished = [(names, folder) for names, request in jobs for folder in request.outputs if folder.is_dir()]
    if finished:
        try:
            yield ApplyStep("Upscale Textures")
        except Cancelled:
            yield Notice(f"The finished textures are in {', '.join(str(folder) for _, folder in finished)}")
            raise
    for names, folder in finished:
        try:
            yield Notice(_apply(names, folder))
        except UserError as error:
            failures.append(UserError(error.message, f"Its upscaled pictures are in {folder}"))
    if failures:
        raise _as_one(failures)


def _possible(
    pairs: list[TexturePair], settings: UpscaleSettings
) -> tuple[list[TexturePair], list[UserError]]:
    """The pairs without the images that cannot be upscaled, and the reason for each of those."""
    kept, skipped = [], []
    for pair in pairs:
        for image in pair.images:
            # A partner takes its colour's size, whatever its own.
            if error := obstacle(image, None if image == pair.depth else settings):
                skipped.append(error)
                pair = pair.without(image)
        kept += [pair] if pair.images else []
    return kept, skipped


def _as_one(errors: list[UserError]) -> UserError:
    return UserError(" ".join([*map(str, errors[:-1]), errors[-1].message]), errors[-1].remedy)


def _request(
    machine: MachineSettings, pair: TexturePair, settings: UpscaleSettings, source: Path
) -> Request[None]:
    output = machine.data_path / "textures" / library.new_name(pair.images[0].name)
    check_writable(output)
    images = {"color": pair.color, "depth": pair.depth} | dict(zip(_map_names(pair), pair.maps, strict=True))
    arrays: dict[str, Any] = {name: read_pixels(image) for name, image in images.items() if image}
    if pair.depth:
        arrays["depth"] = arrays["depth"][..., :3].mean(axis=-1)
    np.savez(source, **arrays)
    floats = [name for name, image in images.items() if image and image.is_float]
    normals = [name for name, image in images.items() if image in pair.normals]
    folder = ResultFolder(output, machine.data_path)
    return call_engine(work.upscaling.upscale_texture, machine, source, settings, floats, normals, folder)


def _map_names(pair: TexturePair) -> list[str]:
    return [f"map{number}" for number in range(len(pair.maps))]


def _apply(names: dict[str, Any], folder: Path) -> str:
    pair = TexturePair.from_names(names)
    color, depth = (_result(folder, name) if names[name] else None for name in ("color", "depth"))
    made = apply_upscaled(pair, color, depth, [_result(folder, name) for name in _map_names(pair)])
    delete_folder(folder)
    return f"Made {', '.join(image.name for image in made)}."


def _result(folder: Path, name: str) -> Floats | Path:
    """A PNG is packed as it is, which does not stall Blender."""
    floats = folder / f"{name}.npy"
    return np.load(floats) if floats.exists() else folder / f"{name}.png"
