"""What COLOR [DEPTH] names: pictures, or a panorama folder."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..api import panoramas
from ..errors import UserError
from ..jobs.runner import Steps
from ..panorama import store
from ..settings import ImportSettings, MachineSettings
from .flags import add_flags, read


def source_flags(parser: ArgumentParser) -> None:
    parser.add_argument("color", type=Path, metavar="COLOR", help="a picture, or a panorama folder")
    parser.add_argument(
        "depth", type=Path, metavar="DEPTH", nargs="*", help="its depth map, or five more cube faces"
    )
    add_flags(parser, "reading the pictures", ImportSettings)


def read_source(
    machine: MachineSettings,
    arguments: Namespace,
    scratch: Path,
    allow_flat: bool = False,
    as_flat: bool = False,
) -> Steps[Path]:
    """COLOR [DEPTH] as a panorama folder. See `import_pictures`."""
    color: Path = arguments.color
    settings = read(ImportSettings, arguments)
    if not is_folder(color):
        files, folder = [color, *arguments.depth], scratch / "imported"
        return (
            yield from panoramas.import_pictures(machine, files, None, settings, folder, allow_flat, as_flat)
        )
    if arguments.depth or settings != ImportSettings():
        raise UserError(
            f"{color} is a folder, which brings its own depth and says what it means.",
            "Give it alone, or give its color.png and depth.png as files.",
        )
    (store.read_record if allow_flat or as_flat else store.read_panorama_record)(color)
    return color.resolve()


def is_folder(path: Path) -> bool:
    """One that may not be read is not, and is then refused as a file that cannot be opened."""
    return os.access(path, os.F_OK) and path.is_dir()
