"""The task that exports a scene."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ...files import check_writable, scratch_folder
from ...jobs.runner import ApplyStep, Steps
from ...panorama.mesh.world_mesh import WorldMesh
from ...scene.export import writer as exporter
from ...scene.export.report import Report
from ...scene.world import lifecycle
from ...scene.world.arrival import WorldRef, current_scene, scene_called
from ...settings import (
    ExportSettings,
    MeshSettings,
)
from .building import build_mesh, unpack

if TYPE_CHECKING:
    from bpy.types import Object, Scene


def export(path: Path, settings: ExportSettings, mesh: MeshSettings | None) -> Steps[Report]:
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
        wanted = _wanted_meshes(scene, settings, mesh) if mesh else {}
        lacking = next(((obj, key) for obj, key in wanted.items() if key not in built), None)
        if not lacking:
            return exporter.export(scene, path, settings, {obj: built[key] for obj, key in wanted.items()})
        obj, key = lacking
        with scratch_folder() as scratch:
            built[key], _ = yield from build_mesh(unpack(obj, scratch), key[1], scratch)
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
