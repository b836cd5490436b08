"""upscale."""

from argparse import ArgumentParser, Namespace

from ...api import panoramas
from ...edits import UPSCALE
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
        # A panorama's top never joins its bottom, and its sides always do.
        as_flat = not output.is_world and settings.wrap in ("xy", "none")
        source = yield from read_source(machine, arguments, scratch, not output.is_world, as_flat)
        made = yield from panoramas.upscale(machine, source, settings, output.folder)
        # The Fast upscaler has no seed to tell.
        yield from output.write_from(made) if settings.upscaler == "fast" else write_made(output, made)


COMMANDS = (Command("upscale", UPSCALE.summary, upscale, (source_flags, _upscale_flags, output_flags)),)
