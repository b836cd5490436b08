"""Tasks that turn the artist's scene into worlds, linked as a tour if there are several."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...files import scratch_folder
from ...jobs.protocol import Notice
from ...jobs.runner import ApplyStep, Steps
from ...panorama import store
from ...panorama.mesh.world_mesh import BuiltFrom, WorldMesh
from ...panorama.rgbd import Pose
from ...panorama.viewpoint.routes import routes
from ...scene.blender import snapshot
from ...scene.blender.context import view_layer
from ...scene.capture import kept_objects, placing
from ...scene.tour import links, stops
from ...scene.world import lifecycle, naming, placement, state
from ...scene.world.destination import current_scene, select_only
from ...settings import MachineSettings, MeshSettings
from ...settings.capturing import CaptureSettings, SceneRemixSettings, Shoot
from ..panoramas import capturing
from .building import SPHERE, build_mesh

if TYPE_CHECKING:
    from bpy.types import Object, Scene

_Built = tuple[Path, WorldMesh, BuiltFrom]


def capture(
    machine: MachineSettings,
    settings: CaptureSettings,
    points: Sequence[Sequence[float]] = (),
    objects: Sequence[Object] = (),
    restyle: SceneRemixSettings | None = None,
    kept: Sequence[Object] = (),
) -> Steps[list[Object]]:
    """Capture the current scene from `points` in world space and from `objects`, or else the 3D cursor.

    The worlds go into a scene of their own, which is then shown. From there, their source is captured again.
    With `restyle`, they are remixed and keep their shape. `kept` objects, and their children, stay meshes.
    """
    source = placing.scene_to_capture(current_scene())
    names = [obj.name for obj in kept]
    # Ids, as the artist may rename them meanwhile.
    kept_ids = {obj.session_uid for obj in kept_objects.with_children(source, names)}
    with scratch_folder() as scratch:
        shoot = Shoot(
            snapshot.save(scratch, source),
            source.name,
            [list(point) for point in points],
            [obj.name for obj in objects],
            source.name,
            view_layer(source).name,
            is_snapshot=True,
            gpu_backend=snapshot.gpu_backend(),
            kept=names,
        )
        made = yield from capturing.capture(machine, shoot, settings, restyle)
    built = yield from _build(made.folders, SPHERE)
    yield ApplyStep("Generate from My Scene" if restyle else "Capture Scene")
    source = placing.source_of(current_scene())
    scene = placing.scene_for(source)
    placing.show(scene, in_place_of=source)
    yield Notice(f"Captured into {scene.name}. Press Look from Eye. {source.name} is as it was.")
    for remark in made.remarks:
        yield Notice(remark)
    kept = [obj for obj in source.objects if obj.session_uid in kept_ids]
    return (yield from _place(scene, built, SPHERE, kept))


def add_captures(made: capturing.Captured, blend: Path, settings: MeshSettings) -> Steps[list[Object]]:
    """Add captured panoramas to the current scene, each where it was taken, and what was kept of `blend`."""
    built = yield from _build(made.folders, settings)
    yield ApplyStep("Add Captures")
    kept = kept_objects.appended(blend, made.kept) if made.kept else []
    return (yield from _place(current_scene(), built, settings, kept))


def _build(folders: list[Path], settings: MeshSettings) -> Steps[list[_Built]]:
    built = []
    for folder in folders:
        built.append((folder, *(yield from build_mesh(folder, settings))))
    return built


def _place(
    scene: Scene, built: list[_Built], settings: MeshSettings, kept: list[Object]
) -> Steps[list[Object]]:
    worlds, earlier = [], state.worlds(scene)
    poses = [pose for folder, *_ in built if (pose := store.read_record(folder).facts.pose)]
    for pose, (folder, mesh, built_from) in zip(poses, built, strict=True):
        worlds.append(world := lifecycle.add_world(scene, folder, mesh, settings, built_from))
        naming.note_first_name(world)
        placing.put_in_place(scene, world, pose)
        if old := placing.take_over(scene, world, earlier):
            yield Notice(f"Hid {old.name}, which stood in the same place. It is still in the Outliner.")
    if len(worlds) > 1:
        _link(scene, worlds, poses, [folder for folder, *_ in built])
    if others := [old for old in earlier if not old.hide_get(view_layer=view_layer(scene))]:
        names = ", ".join(old.name for old in others)
        yield Notice(f"Earlier worlds are exported too, unless you delete them: {names}.")
    if others or stops.stop_of(scene, worlds[0]):
        stops.show_alone(scene, worlds[0])
    kept_objects.show_in(scene, kept, worlds, others)
    select_only(scene, worlds[0])
    return worlds


def _link(scene: Scene, worlds: list[Object], poses: list[Pose], captures: list[Path]) -> None:
    stops.show_all(scene)
    loose = [pair for pair in zip(worlds, poses, strict=True) if not stops.stop_of(scene, pair[0])]
    for world, pose in loose:
        stop = stops.make_stop(scene, world)
        stop.name = pose.marker or stop.name
    distances = [stored.shape.distance for stored in map(store.load_shape, captures) if stored]
    for a, b, in_sight in routes(poses, distances):
        for here, there in ((worlds[a], worlds[b]), (worlds[b], worlds[a])):
            if links.are_linked(scene, here, there):
                continue
            eye = placement.eye(here)
            place = None if in_sight else links.place_along(scene, here, eye, placement.eye(there) - eye)
            # A glide would pass through the wall.
            links.add_link(scene, here, there, place, glide=in_sight)
