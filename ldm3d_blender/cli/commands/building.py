"""build and example."""

from argparse import ArgumentParser, Namespace

from ...api import panoramas
from ...files import scratch_folder
from ...jobs.protocol import Notice
from ...jobs.runner import Steps
from ...panorama import store
from ...settings import (
    EstimateSettings,
    MachineSettings,
)
from ..flags import Command, add_flags, read
from ..output import checked_output, output_flags
from ..source import read_source, source_flags


def _estimate_flags(parser: ArgumentParser) -> None:
    text = "estimate the depth from the colour, downloading Depth Anything if need be"
    parser.add_argument("--estimate", action="store_true", help=text)
    add_flags(parser, "estimating depth", EstimateSettings)


def build(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    output = checked_output(arguments)
    with scratch_folder() as scratch:
        folder = yield from read_source(machine, arguments, scratch)
        if arguments.estimate or "model" in arguments or panoramas.wants_estimate(machine, folder):
            folder = yield from panoramas.estimate_depth(
                machine, folder, read(EstimateSettings, arguments), output.folder
            )
            yield Notice("Estimated the depth with Depth Anything.")
        elif not store.read_record(folder).facts.has_depth:
            yield Notice("Add --estimate to estimate its depth; that downloads a 99 MB model once.")
        yield from output.write_from(folder)


def example(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    yield from checked_output(arguments).write_from(panoramas.EXAMPLE)


COMMANDS = (
    Command("build", "Make a world from a panorama", build, (source_flags, _estimate_flags, output_flags)),
    Command("example", "Write the example world; needs no model", example, (output_flags,)),
)
