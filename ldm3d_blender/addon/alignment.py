"""Keeping a world's controls and light true through Apply and Set Origin, which no driver can see."""

from typing import Any

from bpy.types import Object, Scene

from . import lazy


def keep_worlds_aligned(scene: Scene, depsgraph: Any) -> None:
    for update in depsgraph.updates:
        obj = update.id.original
        # The key is spelled out, so that files with no world never load the scene package.
        if (
            update.is_updated_geometry
            and isinstance(obj, Object)
            and obj.mode == "OBJECT"
            and obj.get("ldm3d")
        ):
            lazy.lifecycle.realign(obj)
