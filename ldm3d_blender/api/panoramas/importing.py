"""Tasks that make a panorama of a user's pictures."""

from pathlib import Path

from ...files import scratch_folder
from ...jobs.protocol import Notice
from ...jobs.requests.importing import Import, InputFile
from ...jobs.runner import Steps
from ...panorama.reading.headers import check_size, needs_blender
from ...settings import (
    ImportSettings,
    MachineSettings,
)
from .destinations import destination

EXAMPLE = Path(__file__).parents[2] / "example"


def import_pictures(
    machine: MachineSettings,
    color: Path,
    depth: Path | None,
    settings: ImportSettings,
    output: Path | None = None,
    allow_flat: bool = False,
) -> Steps[Path]:
    """The files may come in either order. Colour alone gets a level floor and a dome."""
    output = destination(machine, color.stem, output)
    for path in filter(None, (color, depth)):
        check_size(path)
    with scratch_folder() as scratch:
        first = _input_file(color, scratch / "first")
        second = _input_file(depth, scratch / "second") if depth else None
        facts = yield Import(first, second, settings, allow_flat, output)
    yield Notice(facts["summary"])
    return output


def _input_file(path: Path, stem: Path) -> InputFile:
    if not needs_blender(path):
        return InputFile(path)
    from ...scene.blender import image_files

    pixels, exr = stem.with_suffix(".npy"), None
    image_files.decode(path, pixels)
    if path.suffix.lower() == ".exr":
        exr = path
    elif path.suffix.lower() == ".hdr":
        exr = stem.with_suffix(".exr")
        image_files.save_exr(pixels, exr)
    return InputFile(path, pixels, exr)
