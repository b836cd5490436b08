"""remove."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from ...api import panoramas
from ...edits import REMOVE
from ...files import scratch_folder
from ...jobs.requests import Region
from ...jobs.runner import Steps
from ...panorama.reading.headers import check_size
from ...settings import MachineSettings
from ..flags import Command
from ..output import checked_output, output_flags
from ..source import read_source, source_flags


def _region_flags(parser: ArgumentParser) -> None:
    region = parser.add_mutually_exclusive_group(required=True)
    text = "the object at these degrees from straight ahead; may download Segment Anything to outline it"
    region.add_argument("--look", type=float, nargs=2, metavar=("RIGHT", "UP"), help=text)
    region.add_argument("--mask", type=Path, help="a picture, white over what should go")


def remove(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    output = checked_output(arguments)
    if arguments.mask:
        check_size(arguments.mask)
    with scratch_folder() as scratch:
        source = yield from read_source(machine, arguments, scratch)
        mask = arguments.mask or (yield from panoramas.object_at(machine, source, *arguments.look)).astype(
            np.float32
        )
        made = yield from panoramas.remove(machine, source, Region(mask), output.folder)
    yield from output.write_from(made)


COMMANDS = (Command("remove", REMOVE.summary, remove, (_region_flags, source_flags, output_flags)),)
