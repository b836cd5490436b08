"""Tasks that put worlds into the open file, change them, and export them.

Undo and loading invalidate Blender's objects, so none is held across a wait: a world is found again.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from ..errors import UserError
from ..files import check_writable, scratch_folder
from ..imaging.color import quantise
from ..jobs import requests
from ..jobs.protocol import Notice
from ..jobs.runner import ApplyStep, Steps
from ..panorama import library, store
from ..panorama.mesh.world_mesh import WorldMesh
from ..scene.export import writer as exporter
from ..scene.export.report import Report
from ..scene.viewport import first_look, masks
from ..scene.world import embedded, lifecycle
from ..scene.world.arrival import WorldRef, current_scene, make_way, scene_called
from ..settings import (
    EstimateSettings,
    ExportSettings,
    GenerateSettings,
    ImportSettings,
    MachineSettings,
    MeshSettings,
    RepaintSettings,
)
from . import panoramas

if TYPE_CHECKING:
    from bpy.types import Object, Scene

SPHERE = MeshSettings(mesh="sphere")


def generate(
    machine: MachineSettings, settings: GenerateSettings, scale: int = 1, live_preview: bool = False
) -> Steps[Object]:
    """A new world from a prompt. With a `scale`, it appears first as it is, and is then upscaled."""
    folder = yield from panoramas.generate(machine, settings, live_preview=live_preview)
    obj = yield from add(folder, undo_step="Generate 360 Environment")
    if scale == 1:
        return obj
    return (yield from edit(obj, partial(panoramas.enlarge, machine, scale=scale), "Upscale"))


def import_world(
    machine: MachineSettings, color: Path, depth: Path | None, settings: ImportSettings
) -> Steps[Object]:
    """A new world from pictures, or from a panorama folder or its panorama.json."""
    if color.is_dir() or color.name == store.RECORD:
        return (yield from add(color if color.is_dir() else color.parent, undo_step="Import Panorama"))
    folder = yield from panoramas.import_pictures(machine, color, depth, settings)
    obj = yield from add(folder, undo_step="Import Panorama")
    if not panoramas.wants_estimate(machine, folder):
        return obj
    yield Notice("Estimating its depth with Depth Anything.")
    estimate = partial(panoramas.estimate_depth, machine, settings=EstimateSettings())
    return (yield from edit(obj, estimate, "Estimate Depth"))


def repaint_mask(
    machine: MachineSettings, obj: Object, settings: RepaintSettings, live_preview: bool = False
) -> Steps[Object]:
    """Repaint where the artist painted the world's mask."""
    mask = masks.mask_image(obj)
    if mask is None or not (painted := masks.read_mask(mask)).any():
        raise UserError("No mask is painted.", "Press Paint a Mask, and paint over what should change.")
    with scratch_folder() as scratch:
        region = requests.Region(scratch / "mask.png")
        Image.fromarray(quantise(painted)).save(scratch / "mask.png", compress_level=1)
        make = partial(
            panoramas.repaint, machine, settings=settings, region=region, live_preview=live_preview
        )
        return (yield from edit(obj, make, "Repaint"))


def add(
    folder: Path, settings: MeshSettings = SPHERE, undo_step: str = "Add World", prepare: bool = True
) -> Steps[Object]:
    """Build the panorama in `folder` as a new world. With `prepare`, a fresh file is set up around it."""
    with scratch_folder() as scratch:
        mesh, depth_view = yield from _build(folder, settings, scratch)
        yield ApplyStep(undo_step)
        return (yield from _place(folder, mesh, settings, depth_view, prepare))


def swap(obj: Object, folder: Path) -> Steps[Object]:
    """Give a world the panorama in `folder`, keeping its place, settings and edits."""
    return _swap(WorldRef.to(obj), lifecycle.mesh_settings(obj), folder, "Swap Panorama")


def edit(obj: Object, make: Callable[[Path], Steps[Path]], undo_step: str) -> Steps[Object]:
    """Give a world what the task `make` produces from its panorama, as the artist has it now."""
    ref, settings = WorldRef.to(obj), lifecycle.mesh_settings(obj)
    with scratch_folder() as scratch:
        folder = yield from make(_unpack(obj, scratch))
    return (yield from _swap(ref, settings, folder, undo_step))


def rebuild(obj: Object, settings: MeshSettings) -> Steps[None]:
    """Give a world another mesh. An edited mesh stays in the file, and returns when switched back to."""
    ref = WorldRef.to(obj)
    with scratch_folder() as scratch:
        mesh, depth_view = yield from _build(_unpack(obj, scratch), settings, scratch)
        yield ApplyStep("Rebuild World")
        found = ref.find()
        if not found or embedded.panorama_name(found) != ref.panorama:
            raise UserError(f"{ref.name} changed while its mesh was being built.", "Rebuild it again.")
        is_switch = lifecycle.mesh_settings(found).mesh != settings.mesh
        if not (is_switch and lifecycle.restore_edited(found)):
            lifecycle.replace_mesh(found, mesh, settings, depth_view)


def export(path: Path, settings: ExportSettings, mesh: MeshSettings) -> Steps[Report]:
    """Write the current scene as .glb or .usdz, with each unedited world rebuilt for the target.

    The target decides the triangles; `mesh` gives the form and the head travel.
    """
    exporter.check_suffix(path)
    check_writable(path)
    built: dict[tuple[WorldRef, MeshSettings], WorldMesh] = {}
    scene_name = current_scene().name
    # The artist may change the scene while a mesh is built, so look again until nothing is lacking.
    while True:
        scene = scene_called(scene_name)
        wanted = _wanted_meshes(scene, settings, mesh)
        lacking = next(((obj, key) for obj, key in wanted.items() if key not in built), None)
        if not lacking:
            return exporter.export(scene, path, settings, {obj: built[key] for obj, key in wanted.items()})
        obj, key = lacking
        with scratch_folder() as scratch:
            built[key], _ = yield from _build(_unpack(obj, scratch), key[1], scratch)
        yield ApplyStep()


def _wanted_meshes(
    scene: Scene, settings: ExportSettings, mesh: MeshSettings
) -> dict[Object, tuple[WorldRef, MeshSettings]]:
    wanted = {}
    for obj in exporter.exported_worlds(scene, settings):
        fitted = exporter.mesh_settings_for(obj, settings, mesh)
        if fitted and fitted != lifecycle.mesh_settings(obj):
            wanted[obj] = WorldRef.to(obj), fitted
    return wanted


def _swap(ref: WorldRef, settings: MeshSettings, folder: Path, undo_step: str) -> Steps[Object]:
    with scratch_folder() as scratch:
        mesh, depth_view = yield from _build(folder, settings, scratch)
        yield ApplyStep(undo_step)
        if not (obj := ref.find()):
            yield Notice(f"{ref.name} is not in this file, so the result was added as a new world.")
            return (yield from _place(folder, mesh, settings, depth_view))
        if embedded.panorama_name(obj) != ref.panorama:
            yield Notice(f"{obj.name} was given another panorama meanwhile. The result is in History.")
        elif lifecycle.mesh_settings(obj) != settings:
            return (yield from _swap(ref, lifecycle.mesh_settings(obj), folder, undo_step))
        else:
            for note in lifecycle.replace_panorama(obj, folder, mesh, depth_view):
                yield Notice(note)
        return obj


def _build(folder: Path, settings: MeshSettings, scratch: Path) -> Steps[tuple[WorldMesh, Path]]:
    store.read_panorama_record(folder)
    request = requests.BuildMesh(folder, settings, scratch / "mesh.npz", scratch / "depth view.png")
    yield request
    return WorldMesh.load(request.mesh_output), request.depth_view_output


def _unpack(obj: Object, scratch: Path) -> Path:
    # Results name their parent by its folder's name.
    folder = scratch / "source" / library.safe_name(embedded.panorama_name(obj))
    embedded.write_panorama(obj, folder)
    return folder


def _place(
    folder: Path, mesh: WorldMesh, settings: MeshSettings, depth_view: Path, prepare: bool = True
) -> Steps[Object]:
    scene = current_scene()
    is_fresh = prepare and first_look.is_fresh(scene)
    obj = lifecycle.add_world(scene, folder, mesh, settings, depth_view)
    if is_fresh and (changes := first_look.prepare(scene, obj)):
        yield Notice(f"For a true first look: {', '.join(changes)}.")
    for change in make_way(scene, obj):
        yield Notice(change)
    for obstacle in first_look.obstacles(scene, obj) if prepare else ():
        yield Notice(obstacle)
    return obj
