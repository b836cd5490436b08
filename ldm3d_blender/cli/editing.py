"""From COLOR [DEPTH], through one of `edits`, to OUT."""

from argparse import Namespace

from ..api import panoramas
from ..edits import Edit
from ..files import scratch_folder
from ..jobs.requests import Region
from ..jobs.runner import Steps
from ..settings import MachineSettings
from .flags import read
from .output import checked_output, write_made
from .source import read_source


def run_edit(
    edit: Edit, machine: MachineSettings, arguments: Namespace, region: Region | None = None
) -> Steps[None]:
    settings, output = read(edit.settings, arguments), checked_output(arguments)
    with scratch_folder() as scratch:
        source = yield from read_source(machine, arguments, scratch)
        made = yield from panoramas.edit(machine, edit, source, settings, output.folder, region)
    yield from write_made(output, made)
