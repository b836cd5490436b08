"""viewpoint."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from ...api.panoramas import solve, viewpoints
from ...files import scratch_folder, staged
from ...jobs.protocol import Notice
from ...jobs.runner import Steps
from ...settings import MachineSettings, MeshSettings
from ...settings.viewpoints import ViewpointSettings
from ..flags import Command, add_flags, read
from ..output import checked_output, output_flags
from ..source import read_source, source_flags


def _viewpoint_flags(parser: ArgumentParser) -> None:
    text = "the spot on the floor, in metres from under the eye"
    parser.add_argument("--at", type=float, nargs=2, required=True, metavar=("RIGHT", "AHEAD"), help=text)
    add_flags(parser, "inpainting", ViewpointSettings)


def viewpoint(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    settings, output = read(ViewpointSettings, arguments), checked_output(arguments)
    with scratch_folder() as scratch:
        source = yield from read_source(machine, arguments, scratch)
        if output.solve:
            source = yield from solve(source, output.solve, scratch / "solved")
        folder = None if output.is_world else output.path
        made = yield from viewpoints.viewpoint(machine, source, tuple(arguments.at), settings, folder)
        if output.is_world:
            with staged(output.path, output.overwrite) as file:
                yield from output.write_scene(partial(_add_both, source, made), file)
    yield Notice(f"Wrote {output.path}")


def _add_both(source: Path, made: Path, settings: MeshSettings) -> Steps[None]:
    # Imported here: bpy takes a second to load.
    from ...api import worlds
    from ...api.worlds.viewpoints import add_beside
    from ...scene.world.destination import WorldRef

    first = yield from worlds.add(source, settings, prepare=False)
    yield from add_beside(WorldRef.to(first), made, settings)


COMMANDS = (
    Command(
        "viewpoint",
        "Add a second stop on a panorama's floor; a world file gets both, linked",
        viewpoint,
        (source_flags, _viewpoint_flags, output_flags),
    ),
)
