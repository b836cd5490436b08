"""Following what no driver can see: Apply, Set Origin, and unhiding."""

from typing import Any

from bpy.types import Object, Scene

from . import lazy


def keep_worlds_aligned(scene: Scene, depsgraph: Any) -> None:
    if depsgraph.id_type_updated("SCENE"):
        from ..scene.blender import hiding

        hiding.render_what_is_unhidden(scene)
    for update in depsgraph.updates:
        obj = update.id.original
        # The key is spelled out, so that files with no world never load numpy.
        if (
            update.is_updated_geometry
            and isinstance(obj, Object)
            and obj.mode == "OBJECT"
            and obj.get("ldm3d")
        ):
            lazy.lifecycle.realign(obj)
