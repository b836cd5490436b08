"""Tasks that add a world, or give one another panorama or mesh."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...edits import Edit
from ...errors import UserError
from ...files import scratch_folder
from ...jobs import work
from ...jobs.protocol import Notice
from ...jobs.requests import Region, call
from ...jobs.runner import ApplyStep, Steps
from ...panorama import library, store
from ...panorama.corrections.description import UNCORRECTED, Corrections
from ...panorama.mesh.world_mesh import BuiltFrom, WorldMesh
from ...scene.guides.corrections import corrections_of
from ...scene.guides.objects import note_guides
from ...scene.viewport import first_look
from ...scene.world import embedded, lifecycle
from ...scene.world.destination import WorldRef, current_scene, make_way, settle
from ...scene.world.linked import refuse_linked
from ...settings import MachineSettings
from ...settings.building import MeshSettings, ShapeSettings
from ...settings.options import Settings
from .. import panoramas

if TYPE_CHECKING:
    from bpy.types import Object


SPHERE = MeshSettings(mesh="sphere")


def add(
    folder: Path,
    settings: MeshSettings = SPHERE,
    undo_step: str = "Add World",
    prepare: bool = True,
    solve: ShapeSettings | None = None,
) -> Steps[Object]:
    """Build the panorama in `folder` as a new world. With `prepare`, a fresh file is set up around it.

    With `solve`, the folder's stored shape is set aside for a new one.
    """
    mesh, built = yield from build_mesh(folder, settings, solve=solve)
    yield ApplyStep(undo_step)
    return (yield from _place(folder, mesh, settings, built, prepare))


def swap(obj: Object, folder: Path) -> Steps[Object]:
    """Give a world the panorama in `folder`, keeping its place, settings and edits."""
    refuse_linked(obj)
    return _swap(WorldRef.to(obj), lifecycle.mesh_settings(obj), corrections_of(obj), folder, "Swap Panorama")


def edit(
    obj: Object, make: Callable[[Path], Steps[Path]], undo_step: str, is_quick: bool = False
) -> Steps[Object]:
    """Give a world what the task `make` produces from its panorama, as the artist has it now.

    If another edit arrives first, a quick one is made again from that.
    """
    refuse_linked(obj)
    ref, settings, corrections = WorldRef.to(obj), lifecycle.mesh_settings(obj), corrections_of(obj)
    with scratch_folder() as scratch:
        folder = yield from make(unpack(obj, scratch))
    again = partial(edit, make=make, undo_step=undo_step, is_quick=True) if is_quick else None
    return (yield from _swap(ref, settings, corrections, folder, undo_step, again))


def apply_edit(
    machine: MachineSettings, obj: Object, kind: Edit, settings: Settings, region: Region | None = None
) -> Steps[Object]:
    """Run one of `edits` on a world."""
    make = partial(panoramas.edit, machine, kind, settings=settings, region=region)
    return edit(obj, partial(make, corrections=corrections_of(obj)), kind.label)


def rebuild(obj: Object, settings: MeshSettings, solve: ShapeSettings | None = None) -> Steps[None]:
    """Give a world another mesh. An edited mesh stays in the file, and returns when switched back to.

    The world keeps its shape, unless `solve` asks for a new one.
    """
    refuse_linked(obj)
    ref, shape = WorldRef.to(obj), embedded.shape_file(obj)
    mesh, built = yield from build_again(obj, settings, corrections_of(obj), solve)
    yield ApplyStep("Solve Shape" if solve else "Rebuild World")
    obj = found_again(ref)
    if not solve and embedded.shape_file(obj) not in (shape, built.shape):
        return (yield from rebuild(obj, settings))
    is_switch = lifecycle.mesh_settings(obj).mesh != settings.mesh
    if not (is_switch and not solve and lifecycle.restore_edited(obj)):
        lifecycle.replace_mesh(obj, mesh, settings, built)
        note_guides(obj)
    if solve:
        lifecycle.note_solve(obj)


def found_again(ref: WorldRef) -> Object:
    """The world, after a wait in which it must have kept its panorama."""
    found = ref.find()
    if not found or embedded.panorama_name(found) != ref.panorama:
        raise UserError(f"{ref.name} changed while its mesh was being built.", "Try again.")
    return found


def _swap(
    ref: WorldRef,
    settings: MeshSettings,
    corrections: Corrections,
    folder: Path,
    undo_step: str,
    again: Callable[[Object], Steps[Object]] | None = None,
) -> Steps[Object]:
    mesh, built = yield from build_mesh(folder, settings, corrections)
    yield ApplyStep(undo_step)
    if not (obj := ref.find()):
        yield Notice(f"{ref.name} is not in this file, so the result was added as a new world.")
        if built.corrections:
            return (yield from add(folder, settings, undo_step))
        return (yield from _place(folder, mesh, settings, built))
    if embedded.panorama_name(obj) != ref.panorama:
        if again and embedded.comes_from(obj, ref.panorama):
            return (yield from again(obj))
        yield Notice(f"{obj.name} was given another panorama meanwhile. The result is in History.")
    elif lifecycle.mesh_settings(obj) != settings or corrections_of(obj).checksum() != built.corrections:
        settings = lifecycle.mesh_settings(obj)
        return (yield from _swap(ref, settings, corrections_of(obj), folder, undo_step, again))
    else:
        for note in lifecycle.replace_panorama(obj, folder, mesh, built):
            yield Notice(note)
        if built.corrections and not embedded.comes_from(obj, ref.panorama):
            yield Notice(
                f"{obj.name} keeps its corrections. Remove any that do not fit, under World > Shape."
            )
    return obj


def build_mesh(
    folder: Path,
    settings: MeshSettings,
    corrections: Corrections = UNCORRECTED,
    solve: ShapeSettings | None = None,
) -> Steps[tuple[WorldMesh, BuiltFrom]]:
    store.read_panorama_record(folder)
    return (yield from call(work.building.build_mesh, folder, settings, corrections, solve))


def build_again(
    obj: Object, settings: MeshSettings, corrections: Corrections, solve: ShapeSettings | None = None
) -> Steps[tuple[WorldMesh, BuiltFrom]]:
    """From a world's panorama as it is now. The world is left unchanged."""
    with scratch_folder() as scratch:
        return (yield from build_mesh(unpack(obj, scratch), settings, corrections, solve))


def mesh_for(obj: Object, settings: MeshSettings) -> Steps[WorldMesh]:
    mesh, _ = yield from build_again(obj, settings, corrections_of(obj))
    return mesh


def fingerprint(obj: Object) -> str:
    """Changes whenever `mesh_for` would give another mesh for the same settings."""
    return f"{embedded.panorama_name(obj)} {embedded.checksum(obj)} {corrections_of(obj).checksum()}"


def unpack(obj: Object, scratch: Path) -> Path:
    # Results name their parent by its folder's name.
    folder = scratch / "source" / library.safe_name(embedded.panorama_name(obj))
    embedded.write_panorama(obj, folder)
    return folder


def _place(
    folder: Path, mesh: WorldMesh, settings: MeshSettings, built: BuiltFrom, prepare: bool = True
) -> Steps[Object]:
    scene = current_scene()
    is_fresh = prepare and first_look.is_fresh(scene)
    obj = lifecycle.add_world(scene, folder, mesh, settings, built)
    settle(scene, obj)
    if is_fresh and (changes := first_look.prepare(scene, obj)):
        yield Notice(f"For a true first look: {', '.join(changes)}.")
    for change in make_way(scene, obj):
        yield Notice(change)
    for obstacle in first_look.obstacles(scene, obj) if prepare else ():
        yield Notice(obstacle)
    return obj
