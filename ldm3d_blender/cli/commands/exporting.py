"""render."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...errors import UserError
from ...jobs.protocol import Notice
from ...jobs.runner import Steps
from ...settings import ExportSettings, MachineSettings, MeshSettings
from ...settings.exporting import RenderSettings
from ..flags import Command, add_flags, read
from ..output import quiet


def _render_flags(parser: ArgumentParser) -> None:
    parser.add_argument("scene", type=Path, metavar="SCENE", help="a .blend, or an exported .glb")
    text = "the picture; players know a stereo one by a name that ends in _360_TB.jpg"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.jpg", help=text)
    parser.add_argument("--overwrite", action="store_true", help="replace OUT.jpg")
    add_flags(parser, "picture", RenderSettings)


def render(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    # Imported here: bpy takes a second to load.
    from ...api.worlds import rendering
    from ...scene.world import destination

    scene, path, settings = arguments.scene, arguments.output, read(RenderSettings, arguments)
    if path.exists() and not arguments.overwrite:
        raise UserError(f"{path} already exists.", "Choose another name, or add --overwrite.")
    with quiet():
        if is_blend := scene.suffix.lower() == ".blend":
            destination.open_file(scene)
        glb = None if is_blend else scene
        remarks = yield from rendering.render(path, settings, ExportSettings(), MeshSettings(), glb)
    yield Notice("\n  ".join([f"Wrote {path}", *remarks]))


COMMANDS = (Command("render", "Make a stereo 360 picture or a cube map", render, (_render_flags,)),)
