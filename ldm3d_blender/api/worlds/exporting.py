"""The task that exports a scene, in short steps between which the artist works on, or cancels.

Props go as they were when it began, from a snapshot. Each world is read when its turn comes.
"""

import functools
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import UserError
from ...files import check_writable, scratch_folder, staged
from ...files.cache import Cache
from ...files.scratch import Scratch, lasting_folder
from ...gltf import geometry, tour
from ...gltf.glb import Glb, Json
from ...jobs import work
from ...jobs.protocol import Progress
from ...jobs.requests import call
from ...jobs.runner import ApplyStep, Steps
from ...panorama.mesh.world_mesh import WorldMesh
from ...scene.blender import second, snapshot
from ...scene.export import pictures, proxy, usdz, writer
from ...scene.export.check import comparing
from ...scene.export.plan import Plan, World
from ...scene.export.props import writing
from ...scene.export.proxy import FILL, PANORAMA
from ...scene.export.report import Check, Difference, Report, read_glb
from ...scene.world import lifecycle
from ...scene.world.destination import current_scene
from ...settings import ExportSettings, MeshSettings
from ...settings.exporting import Picture
from ...settings.targets import BUDGETS
from .building import fingerprint, mesh_for
from .correcting import catch_up

if TYPE_CHECKING:
    from bpy.types import Object

# Room for a tour of twenty 8K stops.
_CACHE_BYTES = 2**30
# After this the check begins on no further prop.
CHECK_SECONDS = 20


def export(
    path: Path,
    settings: ExportSettings,
    mesh: MeshSettings | None,
    stop: str | None = None,
    deliver: Callable[[Report], Steps[None]] | None = None,
) -> Steps[Report]:
    """Write the current scene as .glb or .usdz, with unedited worlds rebuilt for the target, and check it.

    The target decides the triangles; `mesh` gives the form and the head travel. With None, the worlds go
    with the meshes that they have. `stop` names the only stop to write, and "" is the start. `deliver` runs
    as soon as the file is written, before the check.
    """
    writer.check_suffix(path)
    check_writable(path)
    if is_usd := path.suffix.lower() == ".usdz":
        usdz.check_usd()
        stop, settings = stop or "", replace(settings, collision=False)
    _cache().trim(_CACHE_BYTES)
    # A file that appears while this runs was never agreed to be replaced.
    path, overwrite = path.absolute(), path.exists()
    with scratch_folder() as scratch:
        job = _Export(Plan(current_scene(), settings, stop), settings, mesh, scratch)
        glb = yield from job.assemble()
        nodes, own_copy = writer.finish(glb), scratch / "scene.glb"
        props = {name: nodes[name] for name in job.played["props"] if settings.check}
        if is_usd:
            job.plan.notes += usdz.notes_on(glb)
        if is_usd or props:
            glb.write(own_copy)
        if is_usd:
            yield from _in_blender(usdz.convert, glb=own_copy, usdz=scratch / "scene.usdz")
        with staged(path, overwrite) as partial:
            if is_usd:
                shutil.move(scratch / "scene.usdz", partial)
            else:
                glb.write(partial)
        report = read_glb(glb, path.stat().st_size, BUDGETS[settings.target])
        report = replace(report, left_out=job.plan.left_out, notes=tuple(job.plan.notes))
        if deliver:
            yield from deliver(report)
        if props:
            report = replace(report, check=(yield from _check(job.blend, own_copy, props, is_usd)))
    return report


@functools.cache
def _cache() -> Cache:
    """The meshes, JPEGs and bakes of this process's earlier exports."""
    return Cache(lasting_folder("exports"))


def _in_blender(function: Callable[..., Any], **arguments: object) -> Steps[Any]:
    return (yield from call(work.other_blender.ask, second.command(), second.name_of(function), arguments))


def _check(blend: Path, glb: Path, props: dict[str, list[int]], as_usd: bool) -> Steps[Check]:
    folder, found = Scratch("differences"), Check(len(props), 0)
    try:
        order = {"blend": blend, "glb": glb, "props": props, "folder": folder.path, "as_usd": as_usd}
        answer = yield from _in_blender(comparing.check, seconds=CHECK_SECONDS, **order)
        differences = tuple(
            Difference(**each | {"picture": Path(each["picture"])}) for each in answer["differences"]
        )
        found = Check(len(props), answer["checked"], differences)
    except UserError as error:
        found = replace(found, failure=f"The file is written, but was not checked. {error.message}")
    finally:
        if found.differences:
            folder.keep()
        else:
            folder.delete()
    return found


class _Export:
    """It holds no Blender data. `played` is the second Blender's answer, once there is one."""

    def __init__(
        self, plan: Plan, settings: ExportSettings, mesh: MeshSettings | None, scratch: Path
    ) -> None:
        self.plan, self.settings, self.mesh, self.scratch = plan, settings, mesh, scratch
        self.played: Json = {"times": [0], "now": 0, "paths": {}, "props": []}
        if plan.needs_snapshot:
            scene = current_scene()
            self.blend = snapshot.save(scratch, scene, range(scene.frame_start, scene.frame_end + 1))

    def assemble(self) -> Steps[Glb]:
        groups, stops = self.plan.groups, []
        if any(group.played for group in groups):
            yield from self._play()
        shared, shared_casters = self._props(0)
        for number, group in enumerate(groups[1:]):
            (props, casters), worlds = self._props(number + 1), []
            others = sum(geometry.triangle_count(glb, n) for glb in props + shared for n in glb.all("nodes"))
            share = writer.world_triangles(self.settings, others, len(group.worlds) or 1)
            for planned in group.worlds:
                worlds.append((yield from self._world(planned, number, share, casters + shared_casters)))
            for material in (each for glb in worlds for each in glb.all("materials") if len(groups) > 2):
                material["name"] += f" {group.name}"
            stops.append(tour.StopParts(group.id, group.name, worlds + props, group.extras))
        yield Progress("Writing the file")
        yield ApplyStep()
        return tour.assemble(stops, shared, self.plan.extras)

    def _play(self) -> Steps[None]:
        groups, order = self.plan.groups, {"target": self.settings.target, "cache": _cache().folder}
        markers = [each.key for group in groups for each in (*group.worlds, *group.markers)]
        names = [group.played for group in groups]
        self.played = yield from _in_blender(
            writing.write, blend=self.blend, groups=names, markers=markers, **order
        )
        self.plan.notes += self.played["notes"]
        for reason, objects in self.played["left_out"].items():
            self.plan.left_out[reason] += objects

    def _props(self, group: int) -> tuple[list[Glb], list[Any]]:
        """With the markers; and the triangles of each that casts a contact shadow."""
        parts = [writer.markers_glb(self.plan.groups[group].markers, self.played)]
        tour.scale(parts[0], self.plan.unit)
        if not self.plan.groups[group].played:
            return parts, []
        with np.load(self.scratch / f"{group}.npz") as saved:
            casters = np.split(saved["props"], np.cumsum(saved["sizes"], dtype=int))[:-1]
        return [Glb.read(self.scratch / f"{group}.glb"), *parts], casters * self.settings.contact_shadows

    def _next(self, stage: str, planned: World, stop: int) -> Steps["Object"]:
        """Let Blender draw, and the artist cancel; then find the world again."""
        stops = len(self.plan.groups) - 1
        yield Progress(stage, stop, stops if stops > 1 else 0)
        yield ApplyStep()
        return planned.find()

    def _world(self, planned: World, stop: int, triangles: int, casters: list[Any]) -> Steps[Glb]:
        mesh, travel = yield from self._mesh(planned, stop, triangles)
        world = yield from self._next("Exporting the world", planned, stop)
        mesh = None if mesh and writer.goes_as_it_is(world) else mesh
        glb = writer.world_glb(planned, mesh, travel, self.played, self.settings)
        tour.scale(glb, self.plan.unit)
        world = yield from self._next("Encoding the panorama", planned, stop)
        self.plan.notes += writer.notes_on(world, planned)
        proxy.put_pictures(glb, (yield from self._jpegs(planned, mesh, glb, casters)))
        return glb

    def _jpegs(
        self, planned: World, mesh: WorldMesh | None, glb: Glb, casters: list[Any]
    ) -> Steps[dict[str, Path]]:
        world, budget = planned.find(), BUDGETS[self.settings.target]
        color, jpegs, lacking, adjusted = pictures.color(world), {}, [], []
        sources = {
            PANORAMA: (color, budget.texture_side, planned.adjusters[0]),
            FILL: (pictures.fill(world, mesh), pictures.fill_side(color, budget), planned.adjusters[1]),
        }
        toward = writer.main_light(world, planned.frame) if casters else None
        for role, (data, side, adjuster) in sources.items():
            arrays = _shadow_arrays(glb, role, casters, toward)
            marks = map(np.ndarray.tobytes, arrays.values())
            jpegs[role] = _cache().place_for(".jpg", data, side, adjuster, *marks)
            if data and not jpegs[role].exists():
                (source := self.scratch / f"{role} source").write_bytes(data)
                np.savez(shadows := self.scratch / f"{role}.npz", **arrays)
                lacking.append(Picture(source, side, shadows if arrays else None, jpegs[role]))
                adjusted += [(source, adjuster[0], side)] if adjuster else []
        if adjusted:
            yield from _in_blender(pictures.adjust, blend=self.blend, pictures=adjusted)
        if lacking:
            yield from call(work.exporting.encode_pictures, lacking)
        return jpegs

    def _mesh(self, planned: World, stop: int, triangles: int) -> Steps[tuple[WorldMesh | None, float]]:
        """The rebuilt mesh, or None for the world's own, and the head travel that it is for."""
        world = yield from self._next("Preparing the world", planned, stop)
        # A mesh that is rebuilt gets the corrections anyway.
        if not self.mesh or writer.goes_as_it_is(world):
            yield from catch_up(world)
        while True:
            world = yield from self._next("Preparing the world", planned, stop)
            wanted = self.mesh and writer.mesh_settings_for(world, planned.frame, triangles, self.mesh)
            if not wanted:
                return None, lifecycle.mesh_settings(world).head_travel
            path = _cache().place_for(".npz", fingerprint(world), wanted)
            if path.exists():
                return WorldMesh.load(path), wanted.head_travel
            # The artist may change the world while this is built, so it is looked at again.
            built = yield from mesh_for(world, wanted)
            with staged(path) as partial:
                built.save(partial)


def _shadow_arrays(world: Glb, role: str, casters: list[Any], toward: Any) -> dict[str, Any]:
    if not casters:
        return {}
    corners, uv = geometry.textured_triangles(world, role)
    ends = np.cumsum([len(each) for each in casters])
    return {"corners": corners, "uv": uv, "props": np.concatenate(casters), "ends": ends, "toward": toward}
