"""Where a new panorama folder goes."""

from pathlib import Path

from ...files import check_writable
from ...jobs.requests import ResultFolder
from ...panorama import library
from ...settings import MachineSettings


def destination(machine: MachineSettings, title: str, output: Path | None) -> ResultFolder:
    """Checked now, so that minutes of work are not spent on a result that cannot be saved."""
    output = output or library.location(machine.data_path) / library.new_name(title)
    check_writable(output)
    return ResultFolder(output, machine.data_path)
