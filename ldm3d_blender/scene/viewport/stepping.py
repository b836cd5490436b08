"""Keeping what looks from a world's eye at that eye: the viewports, and cameras."""

from typing import Any

from bpy.types import Object
from mathutils import Matrix, Vector

from ..blender.context import is_linked, scene_of, view_layer, viewports, windows
from ..world import mesh_object, placement

# Metres. A viewport this near to a world's eye is looking from it, and a camera that near was put there.
_VIEW_AT_EYE, _CAMERA_AT_EYE = 0.5, 0.001


def step(source: Object, target: Object) -> None:
    """Move the viewports that look from the eye of `source` to that of `target`, facing as they do."""
    _move_views(source, placement.eye(source), placement.eye(target))


def follow(world: Object, before: Matrix, change: Matrix) -> None:
    """The world's local frame was `before`, and has had this `change`. A view keeps its heading, so that the
    artist sees the world turn; a camera goes on facing the same part of it."""
    scene, eye = scene_of(world), Vector((0, 0, mesh_object.eye_height(mesh_object.mesh_of(world))))
    if not world.visible_get(view_layer=view_layer(scene)):
        return
    placed = world.matrix_world
    start, end = placed @ before @ eye, placed @ change @ before @ eye
    _move_views(world, start, end)
    turn = (placed @ change @ placed.inverted_safe()).to_quaternion()
    for camera in (each for each in scene.objects if each.type == "CAMERA"):
        is_free = not (camera.parent or camera.constraints or camera.animation_data or is_linked(camera))
        if is_free and (camera.location - start).length < _CAMERA_AT_EYE * placement.size(world):
            rotation: Any = turn @ camera.matrix_basis.to_quaternion()
            camera.matrix_basis = Matrix.LocRotScale(end[:], rotation, camera.scale[:])


def _move_views(world: Object, start: Vector, end: Vector) -> None:
    if not any(window.scene == scene_of(world) for window in windows()):
        return
    # Those of the other workspaces too.
    views: Any = [space.region_3d for space in viewports().values()]
    for view in views:
        off = (view.view_location - start).length + view.view_distance
        if view.view_perspective == "PERSP" and off < _VIEW_AT_EYE * placement.size(world):
            view.view_location += end - start
