"""Casting the previewed shadows again, once the artist's edit has ended."""

from typing import Any

import bpy
from bpy.types import Collection, Object, Scene

_QUIET_SECONDS = 0.3


def _on_change(scene: Scene, depsgraph: Any) -> None:
    has_changed = any(isinstance(update.id, Object | Collection | Scene) for update in depsgraph.updates)
    # The key is spelled out, so that files with no shadows never load the scene package.
    if has_changed and not bpy.app.background and any(obj.get("ldm3d_shadows") for obj in scene.objects):
        _cancel_timer()
        bpy.app.timers.register(_cast, first_interval=_QUIET_SECONDS)


def _cast() -> float | None:
    from ..scene.blender.context import windows
    from ..scene.lighting import shadow_preview

    is_dragging = any(
        each.bl_idname.startswith("TRANSFORM_OT") for w in windows() for each in w.modal_operators
    )
    if is_dragging or bpy.context.mode != "OBJECT" or bpy.app.is_job_running("RENDER"):
        return _QUIET_SECONDS
    assert bpy.context.scene
    shadow_preview.update(bpy.context.scene)
    return None


def _cancel_timer() -> None:
    if bpy.app.timers.is_registered(_cast):
        bpy.app.timers.unregister(_cast)


def register() -> None:
    handlers: Any = bpy.app.handlers
    handlers.depsgraph_update_post.append(handlers.persistent(_on_change))


def unregister() -> None:
    handlers: Any = bpy.app.handlers
    handlers.depsgraph_update_post.remove(_on_change)
    _cancel_timer()
