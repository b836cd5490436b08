"""Tasks that make a panorama of a user's pictures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Final

from ...jobs import work
from ...jobs.protocol import Notice
from ...jobs.requests import call
from ...jobs.runner import Steps
from ...panorama.reading.headers import check_size, title
from ...settings import MachineSettings
from ...settings.importing import CUBE_FACES, ImportSettings, wrong_file_count
from .destinations import destination

EXAMPLE = Path(__file__).parents[2] / "example"


def import_pictures(
    machine: MachineSettings,
    color: Path | Sequence[Path],
    depth: Path | None,
    settings: ImportSettings,
    output: Path | None = None,
    allow_flat: bool = False,
    as_flat: bool = False,
) -> Steps[Path]:
    """One picture, a picture and its depth in either order, or six cube faces as `color`.

    Colour alone gets a level floor and a dome. With `allow_flat`, a picture that is not 2:1 or has
    transparency stays flat; with `as_flat`, any picture does.
    """
    paths = [*([color] if isinstance(color, Path) else color), *filter(None, [depth])]
    if len(paths) not in (1, 2, CUBE_FACES):
        raise wrong_file_count(len(paths))
    folder = destination(machine, title(paths[0]), output)
    for path in paths:
        check_size(path)
    flat: Final = "always" if as_flat else "allowed" if allow_flat else "never"
    yield Notice((yield from call(work.importing.import_pictures, paths, settings, flat, folder)))
    return folder.path
