"""What each command that writes a panorama or a world does, as a task."""

import os
from argparse import Namespace
from pathlib import Path

from ..api import panoramas
from ..errors import UserError
from ..files import scratch_folder
from ..jobs.protocol import Notice
from ..jobs.requests import Region
from ..jobs.runner import Steps
from ..panorama import store
from ..panorama.reading.headers import check_size
from ..settings import (
    EstimateSettings,
    ExportSettings,
    GenerateSettings,
    ImportSettings,
    MachineSettings,
    MeshSettings,
    RemixSettings,
    RepaintSettings,
    ResolutionSettings,
    UpscaleSettings,
    VariationSettings,
)
from . import batch
from .flags import read
from .output import Output


def generate(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    if (arguments.prompt is None) == (arguments.prompts is None):
        raise UserError(
            "Give either a prompt or --prompts FILE.", 'For example: generate "a library" -o world.glb'
        )
    size = read(ResolutionSettings, arguments)
    if arguments.prompts or "variations" in arguments:
        count = read(VariationSettings, arguments).variations if "variations" in arguments else 1
        prompts = batch.read_prompts(arguments.prompts) if arguments.prompts else [arguments.prompt]
        lines = (GenerateSettings.from_values(vars(arguments) | {"prompt": prompt}) for prompt in prompts)
        wanted = [each for line in lines for each in line.variations(count)]
        yield from batch.generate_all(machine, wanted, size, _output(arguments), arguments.glb)
    elif arguments.glb:
        raise UserError("--glb goes with --prompts or --variations.", "For one world, give -o NAME.glb")
    else:
        settings, output = read(GenerateSettings, arguments), _checked_output(arguments)
        folder = yield from panoramas.generate(machine, settings, output.folder if size.scale == 1 else None)
        if size.scale > 1:
            folder = yield from panoramas.enlarge(machine, folder, size.scale, output.folder)
        yield from _write_made(output, folder)


def build(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    output = _checked_output(arguments)
    with scratch_folder() as scratch:
        folder = yield from _source(machine, arguments, scratch)
        if arguments.estimate or "model" in arguments or panoramas.wants_estimate(machine, folder):
            folder = yield from panoramas.estimate_depth(
                machine, folder, read(EstimateSettings, arguments), output.folder
            )
            yield Notice("Estimated the depth with Depth Anything.")
        elif store.read_record(folder).origin.operation == "dome":
            yield Notice("Add --estimate to estimate its depth; that downloads a 99 MB model once.")
        yield from output.write_from(folder)


def upscale(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    settings, output = read(UpscaleSettings, arguments), _checked_output(arguments)
    with scratch_folder() as scratch:
        if not _is_folder(arguments.color):
            panoramas.check_upscalable(arguments.color, settings)
        source = yield from _source(machine, arguments, scratch, allow_flat=not output.is_world)
        yield from _write_made(
            output, (yield from panoramas.upscale(machine, source, settings, output.folder))
        )


def remix(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    settings, output = read(RemixSettings, arguments), _checked_output(arguments)
    with scratch_folder() as scratch:
        source = yield from _source(machine, arguments, scratch)
        yield from _write_made(output, (yield from panoramas.remix(machine, source, settings, output.folder)))


def repaint(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    settings, output = read(RepaintSettings, arguments), _checked_output(arguments)
    region = Region(arguments.mask) if arguments.mask else Region(None, *arguments.look)
    if region.mask:
        check_size(region.mask)
    with scratch_folder() as scratch:
        source = yield from _source(machine, arguments, scratch)
        made = yield from panoramas.repaint(machine, source, settings, region, output.folder)
        yield from _write_made(output, made)


def example(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    yield from _checked_output(arguments).write_from(panoramas.EXAMPLE)


def _source(
    machine: MachineSettings, arguments: Namespace, scratch: Path, allow_flat: bool = False
) -> Steps[Path]:
    """COLOR [DEPTH] as a panorama folder."""
    color: Path = arguments.color
    settings = read(ImportSettings, arguments)
    if not _is_folder(color):
        folder = scratch / "imported"
        return (
            yield from panoramas.import_pictures(
                machine, color, arguments.depth, settings, folder, allow_flat
            )
        )
    if arguments.depth or settings != ImportSettings():
        raise UserError(
            f"{color} is a folder, which brings its own depth and says what it means.",
            "Give it alone, or give its color.png and depth.png as files.",
        )
    (store.read_record if allow_flat else store.read_panorama_record)(color)
    return color.resolve()


def _is_folder(path: Path) -> bool:
    """One that may not be read is not, and is then refused as a file that cannot be opened."""
    return os.access(path, os.F_OK) and path.is_dir()


def _write_made(output: Output, folder: Path) -> Steps[None]:
    seed = store.read_record(folder).origin.settings["seed"]
    yield Notice(f"Seed {seed}." + (f" The panorama is kept in {folder}" if output.is_world else ""))
    yield from output.write_from(folder)


def _output(arguments: Namespace) -> Output:
    mesh_flags = {name: getattr(arguments, name) for name, _ in MeshSettings.options() if name in arguments}
    MeshSettings.from_values(mesh_flags)
    return Output(arguments.output, read(ExportSettings, arguments), mesh_flags, arguments.overwrite)


def _checked_output(arguments: Namespace) -> Output:
    output = _output(arguments)
    output.check()
    return output
