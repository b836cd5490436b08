"""Making a world follow its guides by itself, once the artist's edit has ended."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.types import Collection, Object, Scene

from ..errors import UserError
from . import alignment, lazy

QUIET_SECONDS = 0.4
TITLE = "Follow Guides"
# For each world, the corrections that were last tried, or that undo brought back. Following those again
# would repeat a cancelled job, or make undo impossible.
_settled: dict[int, str] = {}


def _guided_worlds(scene: Scene) -> list[Object]:
    # The keys are spelled out, so that files with no guides never load the scene package.
    held = ((obj, obj.get("ldm3d")) for obj in scene.objects)
    return [
        obj
        for obj, group in held
        if hasattr(group, "keys") and (group.get("guides") or group.get("corrected"))
    ]


def _on_change(scene: Scene, depsgraph: Any) -> None:
    for update in depsgraph.updates:
        changed = update.id.original
        is_world = isinstance(changed, Object) and changed.get("ldm3d")
        if is_world and changed in _guided_worlds(scene) and changed.mode == "OBJECT":
            lazy.objects.own_guides(changed)
        # Deleting a guide shows only as a change to its collection, which may be the scene's own.
        if not bpy.app.background and (
            is_world or isinstance(changed, Collection | Scene) or "ldm3d_guide" in changed
        ):
            _cancel_timer()
            bpy.app.timers.register(follow, first_interval=QUIET_SECONDS)


def follow() -> float | None:
    """Start a job for a world that is behind its guides. Returns when to look again, as a timer does."""
    scene = bpy.context.scene
    if not scene or not (worlds := _guided_worlds(scene)):
        return None
    if bpy.context.mode != "OBJECT" or _is_busy():
        return QUIET_SECONDS
    for world in worlds:
        try:
            now = lazy.corrections.corrections_of(world).checksum()
            if now == lazy.lifecycle.built_with(world):
                _settled.pop(world.session_uid, None)
            elif now != _settled.get(world.session_uid):
                _settled[world.session_uid] = now
                lazy.session.start(TITLE, lazy.correcting.catch_up(world))
        except UserError as error:
            lazy.session.say(str(error), is_error=True)
    return None


def _is_busy() -> bool:
    """Whether the artist is dragging something, or a mesh is being built already."""
    from ..jobs import work

    windows = (window for manager in bpy.data.window_managers for window in manager.windows)
    if any(
        each.bl_idname.startswith("TRANSFORM_OT") for window in windows for each in window.modal_operators
    ):
        return True
    return any(task.waits_for(work.building.build_mesh) for task in lazy.session.runner.tasks)


def _on_undo(scene: Scene, *_: object) -> None:
    for world in _guided_worlds(scene):
        _settled[world.session_uid] = lazy.corrections.corrections_of(world).checksum()


def _before_save(*_: object) -> None:
    for obj in bpy.data.objects:
        if obj.get("ldm3d") and not obj.library and lazy.state.is_world(obj):
            # A world from a newer version is saved as it came.
            with suppress(UserError):
                lazy.embedded.drop_model_path(obj)


def _cancel_timer() -> None:
    if bpy.app.timers.is_registered(follow):
        bpy.app.timers.unregister(follow)


def _handlers() -> list[tuple[Any, Any]]:
    handlers = bpy.app.handlers
    return [
        (handlers.depsgraph_update_post, _on_change),
        (handlers.depsgraph_update_post, alignment.keep_worlds_aligned),
        (handlers.load_post, alignment.adopt_older_worlds),
        (handlers.undo_post, _on_undo),
        (handlers.redo_post, _on_undo),
        (handlers.save_pre, _before_save),
    ]


def register() -> None:
    for handlers, handler in _handlers():
        handlers.append(bpy.app.handlers.persistent(handler))


def unregister() -> None:
    for handlers, handler in _handlers():
        handlers.remove(handler)
    _cancel_timer()
