"""fix-seam, fix-floor and fix-sky."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ...api.panoramas.repairing import fix_pole, fix_seam
from ...files import scratch_folder
from ...jobs.runner import Steps
from ...panorama import store
from ...settings import MachineSettings
from ...settings.repairing import PoleSettings, RepairSettings, SeamSettings
from ..flags import Command, add_flags, read
from ..output import checked_output, output_flags, write_made
from ..source import read_source, source_flags


def _command(name: str, summary: str, fix: Callable[..., Steps[Path]], kind: type[RepairSettings]) -> Command:
    def repair(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
        settings, output = read(kind, arguments), checked_output(arguments)
        with scratch_folder() as scratch:
            source = yield from read_source(machine, arguments, scratch)
            made = yield from fix(machine, source, settings=settings, output=output.folder)
        has_seed = "seed" in store.read_record(made).origin.settings
        yield from write_made(output, made) if has_seed else output.write_from(made)

    flags = partial(add_flags, title="repairing", settings=kind)
    return Command(name, summary, repair, (source_flags, flags, output_flags))


COMMANDS = (
    _command("fix-seam", "Remove the line where a panorama's edges meet", fix_seam, SeamSettings),
    _command("fix-floor", "Repaint the spot underfoot", partial(fix_pole, pole="floor"), PoleSettings),
    _command("fix-sky", "Repaint the spot overhead", partial(fix_pole, pole="sky"), PoleSettings),
)
