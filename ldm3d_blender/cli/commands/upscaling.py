"""upscale."""

from argparse import ArgumentParser, Namespace

from ...api import panoramas
from ...files import scratch_folder
from ...jobs.runner import Steps
from ...settings import MachineSettings, UpscaleSettings
from ..flags import Command, add_flags, read
from ..output import checked_output, output_flags, write_made
from ..source import is_folder, read_source, source_flags


def _upscale_flags(parser: ArgumentParser) -> None:
    add_flags(parser, "upscaling", UpscaleSettings)


def upscale(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    settings, output = read(UpscaleSettings, arguments), checked_output(arguments)
    with scratch_folder() as scratch:
        if not is_folder(arguments.color):
            panoramas.check_upscalable(arguments.color, settings)
        source = yield from read_source(machine, arguments, scratch, allow_flat=not output.is_world)
        yield from write_made(
            output, (yield from panoramas.upscale(machine, source, settings, output.folder))
        )


COMMANDS = (
    Command(
        "upscale", "Enlarge a panorama or a flat pair", upscale, (source_flags, _upscale_flags, output_flags)
    ),
)
