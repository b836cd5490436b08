"""remove."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from ...api import panoramas
from ...edits import REMOVE
from ...files import scratch_folder
from ...imaging.arrays import Floats
from ...jobs.requests import Region
from ...jobs.runner import Steps
from ...panorama import store
from ...panorama.objects.picking import ray_toward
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
        mask = arguments.mask or (yield from _object(machine, source, arguments.look, scratch))
        made = yield from panoramas.remove(machine, source, Region(mask), output.folder)
    yield from output.write_from(made)


def _object(machine: MachineSettings, source: Path, look: list[float], scratch: Path) -> Steps[Floats]:
    """One point alone may get only a part of the thing, and nobody is watching, so all are found first."""
    # Refuses a bad look before the long step.
    ray_toward(*look)
    if store.load_objects(source) is None:
        source = yield from panoramas.find_objects(machine, source, scratch / "found")
    return (yield from panoramas.object_at(machine, source, *look)).astype(np.float32)


COMMANDS = (Command("remove", REMOVE.summary, remove, (_region_flags, source_flags, output_flags)),)
