"""generate, remix and repaint."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from ...api import panoramas
from ...api.panoramas.objects import with_objects
from ...api.panoramas.upscaling import can_enlarge, enlarged_if_possible, intended_size
from ...edits import REMIX, REPAINT
from ...errors import UserError
from ...jobs.requests import Region
from ...jobs.runner import Steps
from ...panorama.reading.headers import check_size
from ...settings import (
    GenerateSettings,
    MachineSettings,
    RemixSettings,
    RepaintSettings,
    ResolutionSettings,
    VariationSettings,
)
from ..batch.generating import generate_all
from ..batch.prompts import read_prompts
from ..editing import run_edit
from ..flags import Command, add_flags, read
from ..output import checked_output, output_flags, read_output, write_made
from ..source import source_flags


def _generate_flags(parser: ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", nargs="?", help="the place to make")
    add_flags(parser, "generating", GenerateSettings, without={"prompt"})
    add_flags(parser, "size", ResolutionSettings)
    many = parser.add_argument_group("many at once; OUT is then a folder, which several runs can share")
    many.add_argument("--prompts", type=Path, metavar="FILE", help="UTF-8 text, one prompt a line")
    many.add_argument("--variations", type=int, default=SUPPRESS, metavar="N", help="seeds for each prompt")
    many.add_argument("--glb", action="store_true", help="also write a world beside each panorama folder")


def generate(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    if (arguments.prompt is None) == (arguments.prompts is None):
        raise UserError(
            "Give either a prompt or --prompts FILE.", 'For example: generate "a library" -o world.glb'
        )
    size = intended_size(
        machine, read(ResolutionSettings, arguments), vars(arguments), "reference" in arguments
    )
    if arguments.prompts or "variations" in arguments:
        count = read(VariationSettings, arguments).variations if "variations" in arguments else 1
        prompts = read_prompts(arguments.prompts) if arguments.prompts else [arguments.prompt]
        lines = (GenerateSettings.from_values(vars(arguments) | {"prompt": prompt}) for prompt in prompts)
        wanted = [each for line in lines for each in line.variations(count)]
        yield from generate_all(machine, wanted, size, read_output(arguments), arguments.glb)
    elif arguments.glb:
        raise UserError("--glb goes with --prompts or --variations.", "For one world, give -o NAME.glb")
    else:
        settings, output = read(GenerateSettings, arguments), checked_output(arguments)
        make = partial(_at_size, machine, settings, size)
        yield from write_made(output, (yield from with_objects(machine, make, output.folder)))


def _at_size(
    machine: MachineSettings, settings: GenerateSettings, size: ResolutionSettings, output: Path | None
) -> Steps[Path]:
    if not (yield from can_enlarge(machine, size)):
        return (yield from panoramas.generate(machine, settings, output))
    folder, has_size = yield from panoramas.generate_toward(machine, settings, size, output)
    return folder if has_size else (yield from enlarged_if_possible(machine, folder, size, output))


def _remix_flags(parser: ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", help="what the place should become")
    add_flags(parser, "remixing", RemixSettings, without={"prompt"})


def _repaint_flags(parser: ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", help="the place, as it should be afterwards")
    region = parser.add_mutually_exclusive_group(required=True)
    region.add_argument("--mask", type=Path, help="a picture, white where the panorama should change")
    text = "a disc, in degrees from straight ahead"
    region.add_argument("--look", type=float, nargs=3, metavar=("RIGHT", "UP", "WIDTH"), help=text)
    add_flags(parser, "repainting", RepaintSettings, without={"prompt"})


def repaint(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    if arguments.mask:
        check_size(arguments.mask)
    region = Region(arguments.mask) if arguments.mask else Region(None, *arguments.look)
    return run_edit(REPAINT, machine, arguments, region)


COMMANDS = (
    Command("generate", "Make a world from a prompt", generate, (_generate_flags, output_flags)),
    Command("remix", REMIX.summary, partial(run_edit, REMIX), (_remix_flags, source_flags, output_flags)),
    Command("repaint", REPAINT.summary, repaint, (_repaint_flags, source_flags, output_flags)),
)
