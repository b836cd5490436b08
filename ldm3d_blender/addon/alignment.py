"""Following what no driver can see: Apply, Set Origin, moving, renaming and unhiding."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.types import Object, Scene

from ..errors import UserError
from . import lazy


def keep_worlds_aligned(scene: Scene, depsgraph: Any) -> None:
    if depsgraph.id_type_updated("SCENE"):
        from ..scene.blender import hiding

        hiding.render_what_is_unhidden(scene)
    if has_stops := any(each.get("ldm3d_stop") is not None for each in bpy.data.collections):
        lazy.links.follow_names(scene)
    for update in depsgraph.updates:
        obj = update.id.original
        # The key is spelled out, so that files with no world never load numpy.
        if isinstance(obj, Object) and obj.mode == "OBJECT" and obj.get("ldm3d") and lazy.state.is_world(obj):
            if update.is_updated_geometry:
                lazy.lifecycle.realign(obj)
            if has_stops and (update.is_updated_geometry or update.is_updated_transform):
                lazy.viewpoints.follow(scene, obj)


def adopt_older_worlds(*_: object) -> None:
    """Make the notes that older releases did not, before the artist changes anything.

    Format 1 hid a world from renders too, with no mark, so unhiding it would not bring it back.
    """
    from ..scene.blender import hiding

    for scene in bpy.data.scenes:
        for obj in scene.objects:
            if hasattr(group := obj.get("ldm3d"), "keys") and group.get("format") == 1:
                hiding.let_render_follow_eye(scene, obj)
            if hasattr(group, "keys") and "record" in group and "children_frame" not in group:
                # A world from a newer version stays as it came.
                with suppress(UserError):
                    lazy.lifecycle.realign(obj)
                    lazy.viewpoints.follow(scene, obj)
