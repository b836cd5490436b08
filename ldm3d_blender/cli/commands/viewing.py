"""view and history."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...api import preview
from ...errors import UserError
from ...jobs.protocol import Notice
from ...jobs.runner import Steps
from ...panorama import library, store
from ...settings import (
    MachineSettings,
    PreviewSettings,
)
from ..flags import Command, add_flags, read


def _view_flags(parser: ArgumentParser) -> None:
    parser.add_argument("world", type=Path, metavar="WORLD.glb")
    text = "write the page and the world for a static host, and serve nothing"
    parser.add_argument("--web-folder", type=Path, metavar="FOLDER", help=text)
    add_flags(parser, "serving", PreviewSettings)


def view(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    if arguments.web_folder:
        yield from preview.write_web_folder(arguments.world, arguments.web_folder)
        yield Notice(f"Wrote {arguments.web_folder}")
    else:
        yield from preview.serve(machine, arguments.world, read(PreviewSettings, arguments))


def history(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    folders = library.folders(machine.data_path)
    for folder in folders:
        try:
            record = store.read_record(folder)
        except UserError:
            print(f"{folder}\tdamaged")
            continue
        origin, size = record.origin, f"{record.width}x{record.height}"
        title = " ".join((origin.prompt or origin.title).split())
        print(folder, origin.operation, size, origin.settings.get("seed", ""), title, sep="\t", flush=True)
    yield Notice(f"{len(folders)} in {library.location(machine.data_path)}")


COMMANDS = (
    Command("view", "Show a .glb in a browser or a headset", view, (_view_flags,)),
    Command("history", "List the panoramas made on this machine", history),
)
