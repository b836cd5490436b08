"""capture."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...api.panoramas import capturing
from ...errors import UserError
from ...files import staged
from ...jobs.protocol import Notice
from ...jobs.runner import Steps
from ...settings import MachineSettings
from ...settings.capturing import CaptureSettings, SceneRemixSettings, Shoot
from ..flags import Command, add_flags, read
from ..output import checked_output, output_flags


def _capture_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "blend", type=Path, metavar="SCENE.blend", help="the file to render; it is not changed"
    )
    spots = parser.add_argument_group("where from; by default the 3D cursor, and several give a tour")
    text = "a point, in the scene's units; one on a floor is lifted to eye height"
    spots.add_argument("--at", type=float, nargs=3, action="append", metavar=("X", "Y", "Z"), help=text)
    spots.add_argument("--from", dest="objects", action="append", metavar="NAME", help="a camera or an empty")
    spots.add_argument("--scene", default="", metavar="NAME", help="by default the one that was on screen")
    text = "an object that stays a real mesh; the picture shows only its shadow"
    parser.add_argument("--keep", action="append", default=[], metavar="NAME", help=text)
    # The mesh's flag sets Head Travel for both.
    add_flags(parser, "rendering", CaptureSettings, without={"head_travel", "keep_selected"})
    add_flags(
        parser, "with --prompt: a new look, in the same shape", SceneRemixSettings, without={"keep_shape"}
    )


def capture(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    settings, output, blend = read(CaptureSettings, arguments), checked_output(arguments), arguments.blend
    output.check_for_blender(blend)
    if not blend.is_file():
        raise UserError(f"There is no file {blend}.", "Give a saved .blend.")
    if output.path.exists() and output.path.samefile(blend):
        raise UserError(f"The capture would replace {blend} itself.", "Choose another name.")
    if output.solve:
        raise UserError("A capture's shape is exact, so it is not solved.", "Leave out --place.")
    is_remixed = any(name in arguments for name, _ in SceneRemixSettings.options())
    restyle = read(SceneRemixSettings, arguments) if is_remixed else None
    shoot = Shoot(
        blend, blend.stem, arguments.at or [], arguments.objects or [], arguments.scene, kept=arguments.keep
    )
    # Run by `blender -c`, which has the artist's preferences.
    if "bpy" in sys.modules:
        from ...scene.blender.snapshot import gpu_backend

        shoot = replace(shoot, gpu_backend=gpu_backend())
    made = yield from capturing.capture(machine, shoot, settings, restyle, output.folder)
    for remark in made.remarks:
        yield Notice(remark)
    if output.is_world:
        from ...api.worlds.capturing import add_captures

        yield Notice(f"Kept in the history: {', '.join(map(str, made.folders))}")
        with staged(output.path, output.overwrite) as file:
            yield from output.write_scene(partial(add_captures, made, blend), file)
    yield Notice(f"Wrote {output.path}")


COMMANDS = (
    Command(
        "capture", "Make a world or a tour from a Blender scene", capture, (_capture_flags, output_flags)
    ),
)
