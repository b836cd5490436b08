"""Tasks that draw a panorama from a prompt."""

from pathlib import Path

from ...jobs import work
from ...jobs.protocol import Notice
from ...jobs.requests import call_engine
from ...jobs.runner import Steps
from ...settings import GenerateSettings, MachineSettings
from .destinations import destination


def generate(machine: MachineSettings, settings: GenerateSettings, output: Path | None = None) -> Steps[Path]:
    folder = destination(machine, settings.prompt, output)
    yield from call_engine(work.generating.generate, machine, settings, folder)
    return folder.path


def vary(machine: MachineSettings, settings: GenerateSettings, count: int) -> Steps[list[Path]]:
    """`count` panoramas in the history, each with another seed."""
    made = []
    for each in settings.variations(count):
        made.append((yield from generate(machine, each)))
        yield Notice(f"Variation {len(made)} of {count} is in History.")
    return made
