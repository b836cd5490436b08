"""The task that exports a scene, in short steps between which the artist works on, or cancels."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import UserError
from ...files import check_writable, scratch_folder, staged
from ...gltf import geometry, tour
from ...gltf.glb import Glb
from ...jobs import work
from ...jobs.protocol import Progress
from ...jobs.requests import call
from ...jobs.runner import ApplyStep, Steps
from ...panorama.mesh.world_mesh import WorldMesh
from ...scene.blender.context import metres_per_unit
from ...scene.export import exporters, pictures, report, writer
from ...scene.export.contents import Contents, Placed, gather
from ...scene.export.props import baking, dressing
from ...scene.export.props.baking import Bake, SceneChanged
from ...scene.export.proxy import FILL, PANORAMA, Jpegs
from ...scene.export.report import Report
from ...scene.tour import extras
from ...scene.world import lifecycle
from ...scene.world.arrival import Destination
from ...settings import ExportSettings, MeshSettings
from ...settings.exporting import Picture
from ...settings.targets import BUDGETS
from . import export_cache
from .building import fingerprint, mesh_for
from .correcting import catch_up

_ATTEMPTS = 5


def export(
    path: Path, settings: ExportSettings, mesh: MeshSettings | None, stop: str | None = None
) -> Steps[Report]:
    """Write the current scene as .glb or .usdz, with each unedited world rebuilt for the target.

    The target decides the triangles; `mesh` gives the form and the head travel. With None, the worlds go
    with the meshes that they have. `stop` names the only stop to write, and "" is the start.
    """
    writer.check_suffix(path)
    check_writable(path)
    if _is_usd(path):
        exporters.check_usd()
        stop = stop or ""
    export_cache.trim()
    # A file that appears while this runs was never agreed to be replaced.
    destination, overwrite = Destination.here(), path.exists()
    for _ in range(_ATTEMPTS):
        with scratch_folder() as scratch:
            try:
                attempt = _Export(destination, settings, mesh, stop, scratch)
                return (yield from attempt.write(path.absolute(), overwrite))
            except SceneChanged:
                continue
    raise UserError("The scene kept changing while it was being exported.", "Export it again.")


@dataclass(frozen=True)
class _Props:
    """The props of one stop, or of all. `casters` has the triangles of each that casts a contact shadow."""

    parts: list[Glb] = field(default_factory=list)
    triangles: int = 0
    casters: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class _World:
    glb: Glb
    mesh: WorldMesh | None
    jpegs: Jpegs


class _Export:
    """One attempt. It holds no Blender data: each step looks at the scene afresh."""

    def __init__(
        self,
        asked: Destination,
        settings: ExportSettings,
        mesh: MeshSettings | None,
        alone: str | None,
        scratch: Path,
    ) -> None:
        self.asked, self.settings, self.mesh, self.alone = asked, settings, mesh, alone
        self.scratch, self.budget = scratch, BUDGETS[settings.target]
        self.bakes: dict[tuple[int, ...], Bake | None] = {}
        self.outline = self._contents().outline()

    def write(self, path: Path, overwrite: bool) -> Steps[Report]:
        plan = [(stop.id, stop.name, len(stop.worlds)) for stop in self._contents().stops]
        yield from self._bake_props()
        shared, stops = (yield from self._props(None)), []
        worlds: list[_World] = []
        for index, (stop_id, name, count) in enumerate(plan):
            props, worlds = (yield from self._props(index)), []
            for number in range(count):
                worlds.append((yield from self._world(index, number, [props, shared])))
            stop = (contents := self._contents()).stops[index]
            about = extras.of_stop(contents.scene, stop.collection, stop.worlds[0].world) if count else {}
            stops.append(tour.StopParts(stop_id, name, [each.glb for each in worlds] + props.parts, about))
        contents = yield from self._next("Writing the file")
        with staged(path, overwrite) as partial:
            if _is_usd(path):
                written = self._write_usdz(contents, worlds, partial)
            else:
                glb = tour.assemble(stops, shared.parts, extras.of_tour(contents.scene))
                if not self.settings.include_prompt:
                    writer.hide_prompts(glb)
                glb.write(partial)
                written = report.read_glb(glb, partial.stat().st_size, self.budget)
        return replace(
            written, left_out=contents.left_out, notes=tuple(writer.notes(contents, self.settings))
        )

    def _contents(self) -> Contents:
        if (scene := self.asked.find()) is None:
            raise UserError(f"The scene {self.asked.name} was removed meanwhile.", "Export another.")
        return gather(scene, self.settings, self.alone)

    def _next(self, stage: str, done: int = 0, total: int = 0) -> Steps[Contents]:
        """Let Blender draw, and the artist cancel; then look at the scene again."""
        yield Progress(stage, done, total)
        yield ApplyStep()
        if (contents := self._contents()).outline() != self.outline:
            raise SceneChanged
        return contents

    def _at_stop(self, stage: str, stop: int) -> Steps[Contents]:
        return self._next(stage, stop, len(self.outline) if len(self.outline) > 1 else 0)

    def _bake_props(self) -> Steps[None]:
        keys = _to_bake(self._contents())
        for number, (key, uid) in enumerate(keys.items()):
            self.bakes[key] = yield from self._bake(uid, number, len(keys))

    def _bake(self, uid: int, number: int, count: int) -> Steps[Bake | None]:
        contents = yield from self._next("Baking materials", number, count)
        with dressing.working_in(contents.scene):
            kept = self._place_for_bake(uid)
            if kept and kept.exists():
                earlier = Bake.load(kept)
                if export_cache.are_kept(path for path, _ in earlier.pictures.values()):
                    return earlier
            if not (bake := baking.unwrap(baking.find(uid), self.budget.baked_side)):
                return None
        for channel in bake.channels:
            contents = yield from self._next("Baking materials", number, count)
            with dressing.working_in(contents.scene):
                # Or pictures of an edited material would be kept under the name of the old one.
                if kept and self._place_for_bake(uid) != kept:
                    kept = None
                stem = kept.with_suffix("") if kept else self.scratch / f"baked {number}"
                baking.bake_channel(baking.find(uid), bake, channel, stem.with_name(f"{stem.name} {channel}"))
        if kept:
            with staged(kept) as partial:
                bake.save(partial)
        return bake

    def _place_for_bake(self, uid: int) -> Path | None:
        sources = baking.sources(baking.find(uid))
        return export_cache.place_for(".npz", sources, self.budget.baked_side) if sources else None

    def _props(self, stop: int | None) -> Steps[_Props]:
        if not self._contents().props_at(stop):
            return _Props()
        contents = yield from self._at_stop("Exporting objects", stop or 0)
        if not _to_bake(contents).keys() <= self.bakes.keys() or not (props := contents.props_at(stop)):
            raise SceneChanged
        glb = writer.props_glb(contents, props, self.bakes)
        shadowless = {obj.name for obj in (*props, *dressing.members(props)) if not obj.visible_shadow}
        solids = geometry.standing_solids(glb) if self.settings.contact_shadows else ()
        triangles = sum(geometry.triangle_count(glb, node) for node in glb.all("nodes"))
        return _Props([glb], triangles, [corners for name, corners in solids if name not in shadowless])

    def _world(self, stop: int, number: int, props: list[_Props]) -> Steps[_World]:
        mesh, travel = yield from self._mesh(stop, number, sum(each.triangles for each in props))
        contents = yield from self._at_stop("Exporting the world", stop)
        if writer.goes_as_it_is(contents.stops[stop].worlds[number].world):
            mesh = None
        glb = writer.world_glb(contents, contents.stops[stop].worlds[number], mesh, travel, self.settings)
        contents = yield from self._at_stop("Encoding the panorama", stop)
        casters = [corners for each in props for corners in each.casters]
        wanted = dict(self._pictures(contents.stops[stop].worlds[number], mesh, glb, casters))
        if lacking := [picture for picture in wanted.values() if not picture.target.exists()]:
            yield from call(work.exporting.encode_pictures, lacking)
        jpegs = {role: picture.target for role, picture in wanted.items()}
        writer.put_pictures(glb, jpegs)
        return _World(glb, mesh, jpegs)

    def _mesh(self, stop: int, number: int, others: int) -> Steps[tuple[WorldMesh | None, float]]:
        """The rebuilt mesh, or None for the world's own, and the head travel that it is for."""
        contents = yield from self._at_stop("Preparing the world", stop)
        # A mesh that is rebuilt gets the corrections anyway.
        world = contents.stops[stop].worlds[number].world
        if not self.mesh or writer.goes_as_it_is(world):
            yield from catch_up(world)
        while True:
            contents = yield from self._at_stop("Preparing the world", stop)
            worlds = contents.stops[stop].worlds
            placed, unit = worlds[number], metres_per_unit(contents.scene)
            share = writer.world_triangles(self.settings, others, len(worlds))
            if not (wanted := self.mesh and writer.mesh_settings_for(placed, share, self.mesh, unit)):
                return None, lifecycle.mesh_settings(placed.world).head_travel
            path = export_cache.place_for(".npz", fingerprint(placed.world), wanted)
            if path.exists():
                return WorldMesh.load(path), wanted.head_travel
            # The artist may change the world while this is built, so it is looked at again.
            built = yield from mesh_for(placed.world, wanted)
            with staged(path) as partial:
                built.save(partial)

    def _pictures(
        self, placed: Placed, mesh: WorldMesh | None, glb: Glb, casters: list[Any]
    ) -> Iterator[tuple[str, Picture]]:
        color = pictures.color(placed.world, self.budget.texture_side)
        sides = {PANORAMA: self.budget.texture_side, FILL: pictures.fill_side(color, self.budget)}
        sources = {PANORAMA: color, FILL: pictures.fill(placed.world, mesh, sides[FILL])}
        for role, data in sources.items():
            if data is None:
                continue
            arrays = _shadow_arrays(glb, role, casters)
            target = export_cache.place_for(
                ".jpg", data, sides[role], *map(np.ndarray.tobytes, arrays.values())
            )
            source, shadows = self.scratch / f"{role} source", self.scratch / f"{role}.npz"
            if not target.exists():
                source.write_bytes(data)
                np.savez(shadows, **arrays)
            yield role, Picture(source, sides[role], shadows if arrays else None, target)

    def _write_usdz(self, contents: Contents, worlds: list[_World], path: Path) -> Report:
        # The importer that counts what was written needs a lower-case suffix.
        exported, made = path.with_name("world.usdz"), [(each.mesh, each.jpegs) for each in worlds]
        writer.write_usdz(contents, made, self.bakes, self.settings, exported)
        written = report.read_usdz(exported, self.budget, {each.jpegs[PANORAMA].name for each in worlds})
        exported.replace(path)
        return written


def _is_usd(path: Path) -> bool:
    return path.suffix.lower() == ".usdz"


def _to_bake(contents: Contents) -> dict[tuple[int, ...], int]:
    """The session id of an object for each bake."""
    return {baking.key_of(obj): obj.session_uid for obj in dressing.to_bake(contents.all_props())}


def _shadow_arrays(world: Glb, role: str, casters: list[Any]) -> dict[str, Any]:
    if not casters:
        return {}
    corners, uv = geometry.textured_triangles(world, role)
    ends = np.cumsum([len(each) for each in casters])
    return {"corners": corners, "uv": uv, "props": np.concatenate(casters), "ends": ends}
