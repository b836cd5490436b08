"""Tasks that draw a panorama from a prompt."""

from functools import partial
from pathlib import Path

from ...files import scratch_folder
from ...jobs import work
from ...jobs.protocol import Notice
from ...jobs.requests import call_engine
from ...jobs.runner import Steps
from ...panorama import store
from ...settings import GenerateSettings, MachineSettings, ResolutionSettings
from ..setup import missing
from .destinations import destination
from .objects import find_objects, found_unasked
from .upscaling import enlarged_if_possible

_AS_DRAWN = ResolutionSettings(resolution="1k")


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


def vary(
    machine: MachineSettings, settings: GenerateSettings, count: int, size: ResolutionSettings = _AS_DRAWN
) -> Steps[list[Path]]:
    """`count` panoramas in the history, each with another seed, and finished as a generated world's is."""
    made = []
    for each in settings.variations(count):
        with scratch_folder() as scratch:
            # LDM3D-SR's result holds its own settings, so Reuse Settings needs the 1K one too.
            is_kept = size.scale > 1 and size.upscaler != "fast"
            folder = yield from generate(machine, each, None if is_kept else scratch / "drawn")
            folder = yield from enlarged_if_possible(machine, folder, size, scratch / "enlarged")
            find = partial(find_objects, machine, folder, scratch / "found")
            folder = (yield from found_unasked(machine, store.read_record(folder), find)) or folder
            store.copy(folder, kept := destination(machine, each.prompt, None).path)
        made.append(kept)
        yield Notice(f"Variation {len(made)} of {count} is in History.")
    return made
