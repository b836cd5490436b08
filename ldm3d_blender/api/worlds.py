"""Tasks that put worlds into the open file, change them, and export them.

Undo and loading invalidate Blender's objects, so none is held across a wait: a world is found again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object, Scene

from ..errors import UserError
from ..files import check_writable, scratch_folder
from ..jobs import requests
from ..jobs.protocol import Notice
from ..jobs.runner import Landing, Steps
from ..panorama import library
from ..panorama.geometry import WorldMesh
from ..scene import export as exporter
from ..scene import first_look, lighting, world
from ..scene.context import view_layer
from ..scene.report import Report
from ..settings import ExportSettings, MeshSettings
from .panoramas import read_panorama_record

SPHERE = MeshSettings(mesh="sphere")


@dataclass(frozen=True)
class WorldRef:
    """Finds a world again after renaming or undo (by id), or after its file is reopened (by name)."""

    session_uid: int
    name: str
    panorama: str

    @classmethod
    def to(cls, obj: Object) -> "WorldRef":
        return cls(obj.session_uid, obj.name, world.panorama_name(obj))

    def find(self) -> Object | None:
        worlds = [obj for obj in bpy.data.objects if world.is_world(obj) and obj.users_scene]
        by_id = [obj for obj in worlds if obj.session_uid == self.session_uid]
        by_name = [
            obj for obj in worlds if (obj.name, world.panorama_name(obj)) == (self.name, self.panorama)
        ]
        return next(iter(by_id + by_name), None)


def add(
    folder: Path, settings: MeshSettings = SPHERE, undo_step: str = "Add World", prepare: bool = True
) -> Steps[Object]:
    """Build the panorama in `folder` as a new world. With `prepare`, a fresh file is set up around it."""
    with scratch_folder() as scratch:
        mesh, depth_view = yield from _build(folder, settings, scratch)
        yield Landing(undo_step)
        return (yield from _place(folder, mesh, settings, depth_view, prepare))


def swap(obj: Object, folder: Path) -> Steps[Object]:
    """Give a world the panorama in `folder`, keeping its place, settings and edits."""
    return _swap(WorldRef.to(obj), world.mesh_settings(obj), folder, "Swap Panorama")


def edit(obj: Object, make: Callable[[Path], Steps[Path]], undo_step: str) -> Steps[Object]:
    """Give a world what the task `make` produces from its panorama, as the artist has it now."""
    ref, settings = WorldRef.to(obj), world.mesh_settings(obj)
    with scratch_folder() as scratch:
        folder = yield from make(_unpack(obj, scratch))
    return (yield from _swap(ref, settings, folder, undo_step))


def rebuild(obj: Object, settings: MeshSettings) -> Steps[None]:
    """Give a world another mesh. An edited mesh stays in the file, and returns when switched back to."""
    ref = WorldRef.to(obj)
    with scratch_folder() as scratch:
        mesh, depth_view = yield from _build(_unpack(obj, scratch), settings, scratch)
        yield Landing("Rebuild World")
        found = ref.find()
        if not found or world.panorama_name(found) != ref.panorama:
            raise UserError(f"{ref.name} changed while its mesh was being built.", "Rebuild it again.")
        is_switch = world.mesh_settings(found).mesh != settings.mesh
        if not (is_switch and world.restore_edited(found)):
            world.replace_mesh(found, mesh, settings, depth_view)


def export(path: Path, settings: ExportSettings, mesh: str = "layered") -> Steps[Report]:
    """Write the current scene as .glb or .usdz, with each unedited world rebuilt for the target."""
    if path.suffix.lower() not in exporter.SUFFIXES:
        raise UserError(f"Cannot export {path.name}.", "Choose a name that ends in .glb or .usdz.")
    check_writable(path)
    built: dict[tuple[WorldRef, MeshSettings], WorldMesh] = {}
    # The artist may change the scene while a mesh is built, so look again until nothing is lacking.
    while True:
        wanted = _wanted_meshes(settings, mesh)
        lacking = next(((obj, key) for obj, key in wanted.items() if key not in built), None)
        if not lacking:
            return exporter.export(_scene(), path, settings, {obj: built[key] for obj, key in wanted.items()})
        obj, key = lacking
        with scratch_folder() as scratch:
            built[key], _ = yield from _build(_unpack(obj, scratch), key[1], scratch)
        yield Landing()


def _wanted_meshes(settings: ExportSettings, mesh: str) -> dict[Object, tuple[WorldRef, MeshSettings]]:
    worlds = exporter.exported_worlds(_scene(), settings)
    wanted = {obj: exporter.mesh_settings_for(obj, settings, mesh) for obj in worlds}
    return {
        obj: (WorldRef.to(obj), each)
        for obj, each in wanted.items()
        if each and each != world.mesh_settings(obj)
    }


def _swap(ref: WorldRef, settings: MeshSettings, folder: Path, undo_step: str) -> Steps[Object]:
    with scratch_folder() as scratch:
        mesh, depth_view = yield from _build(folder, settings, scratch)
        yield Landing(undo_step)
        if not (obj := ref.find()):
            yield Notice(f"{ref.name} is not in this file, so the result was added as a new world.")
            return (yield from _place(folder, mesh, settings, depth_view))
        if world.panorama_name(obj) != ref.panorama:
            yield Notice(f"{obj.name} was given another panorama meanwhile. The result is in History.")
        elif world.mesh_settings(obj) != settings:
            return (yield from _swap(ref, world.mesh_settings(obj), folder, undo_step))
        else:
            world.replace_panorama(obj, folder, mesh, depth_view)
        return obj


def _build(folder: Path, settings: MeshSettings, scratch: Path) -> Steps[tuple[WorldMesh, Path]]:
    read_panorama_record(folder)
    request = requests.BuildMesh(folder, settings, scratch / "mesh.npz", scratch / "depth view.png")
    yield request
    return WorldMesh.load(request.mesh_output), request.depth_view_output


def _unpack(obj: Object, scratch: Path) -> Path:
    # Results name their parent by its folder's name.
    folder = scratch / "source" / library.safe_name(world.panorama_name(obj))
    world.write_panorama(obj, folder)
    return folder


def _place(
    folder: Path, mesh: WorldMesh, settings: MeshSettings, depth_view: Path, prepare: bool = True
) -> Steps[Object]:
    scene = _scene()
    is_fresh = prepare and first_look.is_fresh(scene)
    obj = world.add_world(scene, folder, mesh, settings, depth_view)
    _select_only(scene, obj)
    if is_fresh and (changes := first_look.prepare(scene, obj)):
        yield Notice(f"For a true first look: {', '.join(changes)}.")
    for earlier in _overlapping(scene, obj):
        if lighting.is_lit_by(scene, earlier):
            lighting.light_from_world(scene, obj)
            yield Notice("The scene is now lit by the new world.")
        earlier.hide_set(True, view_layer=view_layer(scene))
        earlier.hide_render = True
        yield Notice(f"Hid {earlier.name}, which stood in the same place. It is still in the Outliner.")
    return obj


def _overlapping(scene: Scene, obj: Object) -> list[Object]:
    """Two shells around one eye cut through each other."""
    shown = [each for each in world.worlds(scene) if each.visible_get(view_layer=view_layer(scene))]
    return [each for each in shown if each != obj and each.matrix_world.translation.length < 1]


def _select_only(scene: Scene, obj: Object) -> None:
    layer: Any = view_layer(scene)
    layer.update()
    if layer.objects.active is None or layer.objects.active.mode == "OBJECT":
        for each in list(layer.objects.selected):
            each.select_set(False, view_layer=layer)
        obj.select_set(True, view_layer=layer)
        layer.objects.active = obj


def _scene() -> Scene:
    assert bpy.context.scene
    return bpy.context.scene
