"""The scene that captured worlds go into. It is not the artist's, so exporting it leaves theirs out."""

import math
from typing import Any
from uuid import uuid4

import bpy
from bpy.types import Object, Scene
from mathutils import Matrix, Vector

from ...errors import UserError
from ...panorama.rgbd import Pose
from ..blender import hiding
from ..blender.context import metres_per_unit, view_layer, windows
from ..lighting import staging
from ..tour import links, stops, views
from ..viewport import first_look
from ..world import children, mesh_object, placement
from ..world.destination import SAME_PLACE
from ..world.lifted import is_lifted
from ..world.state import TOKEN

# A scene of captures names its source, and the two hold one token, which outlasts a change of name.
# A pointer would bring the whole source along wherever the captures are appended.
_SOURCE, _TOKEN = "ldm3d_captured_from", "ldm3d_capture_token"


def captures_of(source: Scene) -> Scene | None:
    return next((each for each in bpy.data.scenes if each != source and source_of(each) == source), None)


def source_of(scene: Scene) -> Scene:
    """The scene that `scene` holds captures of, or else itself."""
    if not scene.get(_SOURCE):
        return scene
    originals = [each for each in bpy.data.scenes if not each.get(_SOURCE)]
    partners = [each for each in originals if scene.get(_TOKEN) and each.get(_TOKEN) == scene[_TOKEN]]
    # A copy of the source has its token too, and a scene linked from another file keeps none.
    named = [each for each in partners or originals if each.name == scene[_SOURCE]]
    return next(iter(named + partners), scene)


def scene_to_capture(scene: Scene) -> Scene:
    """The source of `scene`, which is never a scene of captures."""
    if (source := source_of(scene)).get(_SOURCE):
        raise UserError(
            f"{scene.name} holds captures of {scene[_SOURCE]}, which is no longer in this file.",
            "Switch to the scene that you want to capture.",
        )
    return source


def scene_for(source: Scene) -> Scene:
    """The scene that holds the captures of `source`, made if need be, in the same units."""
    if (scene := captures_of(source)) is None:
        scene = bpy.data.scenes.new(f"{source.name} Capture")
        # A capture has been through the source's view transform already.
        first_look.use_true_colors(scene)
        for name in ("unit_settings", "ldm3d"):
            if hasattr(source, name):
                _copy_settings(getattr(source, name), getattr(scene, name))
    scene[_SOURCE] = source.name
    scene[_TOKEN] = source[_TOKEN] = scene.get(_TOKEN) or uuid4().hex
    return scene


def show(scene: Scene, in_place_of: Scene) -> None:
    for window in windows():
        if window.scene == in_place_of:
            window.scene = scene


def put_in_place(scene: Scene, world: Object, pose: Pose) -> None:
    """So that the world coincides with what it shows."""
    floor = Vector(pose.eye)
    floor.z -= mesh_object.eye_height(mesh_object.mesh_of(world))
    turn = Matrix.Rotation(math.radians(pose.heading), 4, "Z")
    world.matrix_basis = Matrix.Scale(1 / metres_per_unit(scene), 4) @ Matrix.Translation(floor[:]) @ turn


def take_over(scene: Scene, world: Object, earlier: list[Object]) -> Object | None:
    """Put `world` in the stead of the `earlier` one that stands in its place, if any, and return that.

    Its stop, turn, arrival views and children pass to the new one. It is hidden with what was lifted out of
    it, which the new picture shows again.
    """
    layer, eye = view_layer(scene), placement.eye(world)
    apart = {old: (placement.eye(old) - eye).length for old in earlier if not old.hide_get(view_layer=layer)}
    old = min(apart, key=apart.__getitem__, default=None)
    if old is None or apart[old] * metres_per_unit(scene) >= SAME_PLACE:
        return None
    world[TOKEN] = old[TOKEN]
    for link in (None, *links.leading_to(scene, old)):
        if view := views.view_of(old, link):
            views.set_view(link or world, world, view)
    if stop := stops.stop_of(scene, old):
        root: Any = scene.collection
        for obj, target in ((old, root), (world, stop)):
            for home in obj.users_collection:
                home.objects.unlink(obj)
            target.objects.link(obj)
    for child in (each for each in old.children if not (children.is_part(each) or is_lifted(each))):
        to_new = world.matrix_basis.inverted_safe() @ old.matrix_basis @ child.matrix_parent_inverse
        child.parent, child.matrix_parent_inverse = world, to_new
    layer.update()
    hiding.set_hidden(scene, old, True)
    if staging.is_lit_by(scene, old):
        staging.light_from_world(scene, world)
    return old


def _copy_settings(source: Any, target: Any) -> None:
    for each in source.bl_rna.properties:
        if each.type == "POINTER" and each.is_runtime:
            _copy_settings(getattr(source, each.identifier), getattr(target, each.identifier))
        elif not each.is_readonly and (value := getattr(source, each.identifier)) != getattr(
            target, each.identifier
        ):
            setattr(target, each.identifier, value)
