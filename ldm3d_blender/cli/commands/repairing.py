"""A command for each of `edits.ONE_CLICK`, such as fix-floor."""

from functools import partial

from ...edits import ONE_CLICK
from ..editing import run_edit
from ..flags import Command, add_flags
from ..output import output_flags
from ..source import source_flags

COMMANDS = tuple(
    Command(
        edit.name.replace("_", "-"),
        edit.summary,
        partial(run_edit, edit),
        (source_flags, partial(add_flags, title=edit.label, settings=edit.settings), output_flags),
    )
    for edit in ONE_CLICK
)
