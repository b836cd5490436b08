"""A batch's passes: its panoramas, their upscaled forms, and their worlds. Each model is loaded once."""

import hashlib
import json
import os
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...api import panoramas
from ...api.panoramas.objects import with_objects
from ...api.panoramas.upscaling import can_enlarge
from ...catalog import FAST, HUB_MODELS
from ...errors import Occupied, UserError, write_error
from ...files import check_writable, scratch_folder, staged
from ...files.names import check_name
from ...jobs.protocol import Notice
from ...jobs.runner import Steps
from ...panorama import library, store
from ...settings import GenerateSettings, MachineSettings, ResolutionSettings
from ...settings.machine import expanded
from ..output import Output
from . import recipes
from .claims import share


class Model(NamedTuple):
    """`name` is as a panorama's origin gives it."""

    name: str
    digest: str


class Order(NamedTuple):
    """A panorama folder that is wanted, and the task that writes it to a given path."""

    folder: Path
    recipe: str
    make: Callable[[Path | None], Steps[Path]]


def generate_all(
    machine: MachineSettings,
    wanted: list[GenerateSettings],
    size: ResolutionSettings,
    output: Output,
    as_glb: bool,
) -> Steps[None]:
    """A panorama folder inside `output` for each of `wanted`, and with `as_glb` a world beside each."""
    if output.is_world:
        raise UserError(
            "Several panoramas cannot go into one file.", "Give -o a folder, and add --glb for worlds."
        )
    if output.solve and not as_glb:
        raise UserError("In a batch, --place shapes only the worlds.", "Add --glb, or leave out --place.")
    output.check_format()
    check_writable(output.path / store.RECORD)
    model = _model(machine, "pano", wanted[0].model)
    orders = [
        Order(output.path / name, model.digest, partial(panoramas.generate, machine, settings))
        for name, settings in zip(_names(wanted), wanted, strict=True)
    ]
    for order in orders:
        check_name(order.folder)
        if as_glb:
            output.check_for_blender(order.folder)
    if (yield from can_enlarge(machine, size)):
        folders = yield from _make_panoramas(machine, orders, model)
        model = _fast_model(machine) if size.upscaler == "fast" else _model(machine, "sr")
        orders = [
            Order(
                folder.with_name(f"{folder.name}-{size.resolution}"),
                recipes.digest(model.digest, recipes.panorama_digest(folder)),
                partial(panoramas.enlarge, machine, folder, size),
            )
            for folder in folders
        ]
    finished = [order._replace(make=partial(_finished, machine, order)) for order in orders]
    folders = yield from _make_panoramas(machine, finished, model)
    if as_glb:
        yield from _make_worlds(folders, output)


def _finished(machine: MachineSettings, order: Order, output: Path | None) -> Steps[Path]:
    with scratch_folder() as scratch:
        return (yield from with_objects(machine, order.make, output, scratch))


def _make_panoramas(machine: MachineSettings, orders: list[Order], model: Model) -> Steps[list[Path]]:
    folders = [order.folder for order in orders]

    def make(index: int) -> Steps[None]:
        folder, recipe, task = orders[index]
        count = f"{index + 1}/{len(orders)}"
        # A panorama is never replaced, so one from another recipe keeps the plain name.
        other = folder.with_name(f"{folder.name}-{recipe[:6]}")
        is_done = recipes.is_whole(folder)
        if other.exists() or (is_done and not recipes.is_made_by(folder, recipe, model.name)):
            folders[index] = folder = other
            is_done = recipes.is_whole(folder)
        if is_done:
            yield Notice(f"{count} already made {folder}")
            return
        yield from _move_aside(folder)
        yield Notice(f"{count} making {folder}")
        try:
            with staged(folder, rescue=partial(library.keep, machine.data_path)) as unfinished:
                yield from task(unfinished)
                recipes.stamp_panorama(unfinished, recipe)
        except Occupied as error:
            # This machine slept or lost the drive for longer than its lease, and another took over.
            if not recipes.is_whole(folder):
                raise
            yield Notice(f"Another run finished {folder} first. {error.remedy}")

    yield from share([order.folder for order in orders], make)
    return folders


def _move_aside(damaged: Path) -> Steps[None]:
    if any(damaged.glob("*")) or damaged.is_file():
        aside = damaged.with_name(f"{damaged.name}-damaged-{secrets.token_hex(2)}")
        try:
            damaged.rename(aside)
        except OSError as error:
            raise write_error(error, aside) from error
        yield Notice(f"{damaged} is not whole. What is left of it is now in {aside}")


def _make_worlds(folders: list[Path], output: Output) -> Steps[None]:
    worlds = [folder.with_suffix(".glb") for folder in folders]
    settings = output.export.values(), output.mesh_flags, output.solve and output.solve.values()
    in_the_way = []

    def make(index: int) -> Steps[None]:
        folder, world = folders[index], worlds[index]
        recipe = recipes.digest(recipes.panorama_digest(folder), settings)
        state = recipes.world_state(world, recipe)
        if state == "done":
            return
        if state in ("missing", "damaged", "outdated") or output.overwrite:
            with staged(world, overwrite=state != "missing") as unfinished:
                yield from output.write_world(folder, unfinished)
                recipes.stamp_world(unfinished, recipe)
            yield Notice(f"Wrote {world}" + ("" if state == "missing" else ", in place of the one before"))
        elif state == "in the way":
            in_the_way.append(str(world))
        else:
            why = "has been edited" if state == "edited" else "may have other settings"
            yield Notice(f"Kept {world}, which {why}. --overwrite builds it again.")

    yield from share(worlds, make)
    if in_the_way:
        raise UserError(
            f"These may hold your work, so they were not rebuilt as asked: {', '.join(in_the_way)}.",
            "Move them away, or add --overwrite.",
        )


def _model(machine: MachineSettings, kind: str, chosen: str = "") -> Model:
    chosen = chosen.strip() or machine.model_folder(kind)
    if chosen and os.path.isdir(folder := expanded(chosen)):  # noqa: PTH112 (Path's own raises on a long name)
        return Model(folder.resolve().name, recipes.model_digest(folder))
    name = chosen or HUB_MODELS[kind].repo
    return Model(name, recipes.digest(name))


def _fast_model(machine: MachineSettings) -> Model:
    if not machine.fast_file:
        return Model(Path(FAST.file_name).stem, FAST.sha256)
    file = expanded(machine.fast_file)
    try:
        return Model(file.resolve().stem, hashlib.sha256(file.read_bytes()).hexdigest())
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.", "Check --fast-file.") from error


def _names(wanted: list[GenerateSettings]) -> Iterator[str]:
    """The same for the same request, wherever its line stands in the file."""
    seen: Counter[str] = Counter()
    for settings in wanted:
        digest = hashlib.sha256(json.dumps(settings.values(), sort_keys=True).encode()).hexdigest()
        name = f"{library.slug(settings.prompt)}-{digest[:8]}"
        # Equal settings are variations of each other, with random seeds.
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}-{seen[name]}"
