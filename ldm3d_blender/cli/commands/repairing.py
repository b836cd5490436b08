"""A command for each of `edits.ONE_CLICK`, such as fix-floor."""

from argparse import Namespace
from functools import partial

from ...api import panoramas
from ...edits import ONE_CLICK, Edit
from ...files import scratch_folder
from ...jobs.runner import Steps
from ...settings import MachineSettings
from ..flags import Command, add_flags, read
from ..output import checked_output, output_flags, write_made
from ..source import read_source, source_flags


def _run(edit: Edit, machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    settings, output = read(edit.settings, arguments), checked_output(arguments)
    with scratch_folder() as scratch:
        source = yield from read_source(machine, arguments, scratch)
        made = yield from panoramas.edit(machine, edit, source, settings, output.folder)
    yield from write_made(output, made)


COMMANDS = tuple(
    Command(
        edit.name.replace("_", "-"),
        edit.summary,
        partial(_run, edit),
        (source_flags, partial(add_flags, title=edit.label, settings=edit.settings), output_flags),
    )
    for edit in ONE_CLICK
)
