"""Tasks that draw a panorama from a prompt."""

from pathlib import Path

from ...jobs import work
from ...jobs.protocol import Notice
from ...jobs.requests import call_engine
from ...jobs.runner import Steps
from ...settings import GenerateSettings, MachineSettings, ResolutionSettings
from ..setup import missing
from .destinations import destination


def generate(machine: MachineSettings, settings: GenerateSettings, output: Path | None = None) -> Steps[Path]:
    folder = destination(machine, settings.prompt, output)
    yield from call_engine(work.generating.generate, machine, settings, folder)
    return folder.path


def generate_toward(
    machine: MachineSettings, settings: GenerateSettings, size: ResolutionSettings, output: Path | None = None
) -> Steps[tuple[Path, bool]]:
    """A panorama, and whether it has `size` yet. The 1K one always goes to the history.

    On a GPU the same job enlarges it, into `output`. Otherwise `upscaling.enlarge` is left to the caller.
    """
    small, large = destination(machine, settings.prompt, None), destination(machine, settings.prompt, output)
    is_quick = size.scale > 1 and size.upscaler == "fast" and not missing(machine, "fast").models
    job = call_engine(
        work.generating.generate, machine, settings, small, size.scale, large if is_quick else None
    )
    return (large.path, True) if (yield from job) else (small.path, size.scale == 1)


def vary(machine: MachineSettings, settings: GenerateSettings, count: int) -> Steps[list[Path]]:
    """`count` panoramas in the history, each with another seed."""
    made = []
    for each in settings.variations(count):
        made.append((yield from generate(machine, each)))
        yield Notice(f"Variation {len(made)} of {count} is in History.")
    return made
