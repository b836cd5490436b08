"""Tasks that draw a panorama, or part of one, from a prompt."""

from pathlib import Path

from ...files import scratch_folder
from ...jobs.protocol import Notice
from ...jobs.requests import Region
from ...jobs.requests.generating import Generate, Remix, Repaint
from ...jobs.runner import Steps
from ...panorama import store
from ...panorama.corrections.description import Corrections
from ...settings import (
    GenerateSettings,
    MachineSettings,
    RemixSettings,
    RepaintSettings,
)
from .destinations import destination


def generate(
    machine: MachineSettings,
    settings: GenerateSettings,
    output: Path | None = None,
    live_preview: bool = False,
) -> Steps[Path]:
    output = destination(machine, settings.prompt, output)
    yield Generate(machine, settings, output, live_preview)
    return output


def vary(
    machine: MachineSettings, settings: GenerateSettings, count: int, live_preview: bool = False
) -> Steps[list[Path]]:
    """`count` panoramas in the history, each with another seed."""
    made = []
    for each in settings.variations(count):
        made.append((yield from generate(machine, each, live_preview=live_preview)))
        yield Notice(f"Variation {len(made)} of {count} is in History.")
    return made


def remix(
    machine: MachineSettings,
    source: Path,
    settings: RemixSettings,
    output: Path | None = None,
    live_preview: bool = False,
    corrections: Corrections | None = None,
) -> Steps[Path]:
    """With Keep Shape, the model is held to the source's shape as `corrections` leave it."""
    store.read_panorama_record(source)
    output = destination(machine, settings.prompt, output)
    with scratch_folder() as scratch:
        (corrections or Corrections()).save(saved := scratch / "corrections.npz")
        yield Remix(machine, source, output, settings, live_preview, saved)
    return output


def repaint(
    machine: MachineSettings,
    source: Path,
    settings: RepaintSettings,
    region: Region,
    output: Path | None = None,
    live_preview: bool = False,
) -> Steps[Path]:
    output = destination(machine, store.read_panorama_record(source).origin.title, output)
    yield Repaint(machine, source, output, settings, region, live_preview)
    return output
