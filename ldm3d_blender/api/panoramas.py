"""Tasks that make a panorama folder and return its path: `output`, or else a new one in the history."""

from pathlib import Path

from ..files import check_writable, scratch_folder
from ..jobs import requests
from ..jobs.protocol import Notice
from ..jobs.runner import Steps
from ..panorama import library, store
from ..panorama.reading.headers import check_size, needs_blender
from ..settings import (
    EstimateSettings,
    GenerateSettings,
    ImportSettings,
    MachineSettings,
    RemixSettings,
    RepaintSettings,
    UpscaleSettings,
)
from .setup import missing

EXAMPLE = Path(__file__).parents[1] / "example"


def generate(
    machine: MachineSettings,
    settings: GenerateSettings,
    output: Path | None = None,
    live_preview: bool = False,
) -> Steps[Path]:
    output = _destination(machine, settings.prompt, output)
    yield requests.Generate(machine, settings, output, live_preview)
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


def upscale(
    machine: MachineSettings, source: Path, settings: UpscaleSettings, output: Path | None = None
) -> Steps[Path]:
    record = store.read_record(source)
    settings.output_size(record.width, record.height)
    output = _destination(machine, record.origin.title, output)
    yield requests.Upscale(machine, source, output, settings)
    return output


def check_upscalable(picture: Path, settings: UpscaleSettings) -> None:
    """Refuse, from its header, a colour picture whose result would be past the limit."""
    width, height = check_size(picture)
    # It may hold colour over depth, and then only half of its height counts.
    if max(width, height // 2) * settings.scale > settings.max_size:
        settings.output_size(width, height)


def enlarge(machine: MachineSettings, source: Path, scale: int, output: Path | None = None) -> Steps[Path]:
    """Upscale a generated panorama with its own seed and quality, so that one seed makes both again."""
    made_with = store.read_record(source).origin.settings
    shared = {name: made_with[name] for name in ("seed", "quality", "steps")}
    return (yield from upscale(machine, source, UpscaleSettings(scale=scale, **shared), output))


def remix(
    machine: MachineSettings,
    source: Path,
    settings: RemixSettings,
    output: Path | None = None,
    live_preview: bool = False,
) -> Steps[Path]:
    store.read_panorama_record(source)
    output = _destination(machine, settings.prompt, output)
    yield requests.Remix(machine, source, output, settings, live_preview)
    return output


def repaint(
    machine: MachineSettings,
    source: Path,
    settings: RepaintSettings,
    region: requests.Region,
    output: Path | None = None,
    live_preview: bool = False,
) -> Steps[Path]:
    output = _destination(machine, store.read_panorama_record(source).origin.title, output)
    yield requests.Repaint(machine, source, output, settings, region, live_preview)
    return output


def estimate_depth(
    machine: MachineSettings, source: Path, settings: EstimateSettings, output: Path | None = None
) -> Steps[Path]:
    output = _destination(machine, store.read_panorama_record(source).origin.title, output)
    yield requests.EstimateDepth(machine, source, output, settings)
    return output


def import_pictures(
    machine: MachineSettings,
    color: Path,
    depth: Path | None,
    settings: ImportSettings,
    output: Path | None = None,
    allow_flat: bool = False,
) -> Steps[Path]:
    """The files may come in either order. Colour alone gets a level floor and a dome."""
    output = _destination(machine, color.stem, output)
    for path in filter(None, (color, depth)):
        check_size(path)
    with scratch_folder() as scratch:
        first = _input_file(color, scratch / "first")
        second = _input_file(depth, scratch / "second") if depth else None
        facts = yield requests.Import(first, second, settings, allow_flat, output)
    yield Notice(facts["summary"])
    return output


def wants_estimate(machine: MachineSettings, source: Path) -> bool:
    """Whether `source` has no depth of its own, and estimating it needs no download."""
    return store.read_record(source).origin.operation == "dome" and not missing(machine, "depth")


def _destination(machine: MachineSettings, title: str, output: Path | None) -> Path:
    """Checked now, so that minutes of work are not spent on a result that cannot be saved."""
    output = output or library.location(machine.data_path) / library.new_name(title)
    check_writable(output)
    return output


def _input_file(path: Path, stem: Path) -> requests.InputFile:
    if not needs_blender(path):
        return requests.InputFile(path)
    from ..scene.blender import image_files

    pixels, exr = stem.with_suffix(".npy"), None
    image_files.decode(path, pixels)
    if path.suffix.lower() == ".exr":
        exr = path
    elif path.suffix.lower() == ".hdr":
        exr = stem.with_suffix(".exr")
        image_files.save_exr(pixels, exr)
    return requests.InputFile(path, pixels, exr)
