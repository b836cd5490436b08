"""build and example."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from ...api import panoramas
from ...api.panoramas.objects import with_objects
from ...files import scratch_folder
from ...jobs.protocol import Notice
from ...jobs.runner import Steps
from ...panorama import store
from ...settings import EstimateSettings, MachineSettings
from ..flags import Command, add_flags, read
from ..output import checked_output, output_flags
from ..source import is_folder, read_source, source_flags


def _estimate_flags(parser: ArgumentParser) -> None:
    text = "estimate the depth from the colour, downloading Depth Anything if need be"
    parser.add_argument("--estimate", action="store_true", help=text)
    text = "find the furniture and solve with it, downloading Segment Anything if need be"
    parser.add_argument("--find-objects", action="store_true", help=text)
    add_flags(parser, "estimating depth", EstimateSettings)


def build(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    output = checked_output(arguments)
    with scratch_folder() as scratch:
        source = yield from read_source(machine, arguments, scratch)
        make = partial(_with_depth, machine, arguments, source)
        if arguments.find_objects:
            folder = yield from make(scratch / "made")
            folder = yield from panoramas.find_objects(machine, folder, output.folder or scratch / "found")
        elif is_folder(arguments.color):
            # A stored panorama keeps its shape, unless asked.
            folder = yield from make(output.folder)
        else:
            folder = yield from with_objects(machine, make, output.folder, scratch)
        yield from output.write_from(folder)


def _with_depth(
    machine: MachineSettings, arguments: Namespace, source: Path, output: Path | None
) -> Steps[Path]:
    """`source` itself, unless its depth is estimated."""
    if arguments.estimate or "model" in arguments or panoramas.wants_estimate(machine, source):
        source = yield from panoramas.estimate_depth(
            machine, source, read(EstimateSettings, arguments), output
        )
        yield Notice("Estimated the depth with Depth Anything.")
    elif not store.read_record(source).facts.has_depth:
        yield Notice("Add --estimate to estimate its depth; that downloads a 99 MB model once.")
    return source


def example(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    yield from checked_output(arguments).write_from(panoramas.EXAMPLE)


COMMANDS = (
    Command("build", "Make a world from a panorama", build, (source_flags, _estimate_flags, output_flags)),
    Command("example", "Write the example world; needs no model", example, (output_flags,)),
)
