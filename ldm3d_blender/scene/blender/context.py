"""Working from a timer or a script, whatever mode the artist is in, and putting things back afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import ID, Object, Scene, SpaceView3D, ViewLayer, Window

SURFACES = ("MESH", "CURVE", "SURFACE", "FONT", "META")
_SCRATCH_KINDS = (
    "objects",
    "meshes",
    "curves",
    "materials",
    "images",
    "collections",
    "node_groups",
    "scenes",
    "actions",
)


def windows() -> list[Window]:
    return [window for manager in bpy.data.window_managers for window in manager.windows]


def viewports() -> dict[str, SpaceView3D]:
    """The 3D views of every workspace, by keys that last through saving."""
    spaces = {
        f"{screen.name} {index}": area.spaces.active
        for screen in bpy.data.screens
        for index, area in enumerate(screen.areas)
    }
    return {key: space for key, space in spaces.items() if isinstance(space, SpaceView3D)}


def scene_of(obj: Object) -> Scene:
    """The scene on screen if it holds `obj`, else any that does."""
    shown = [window.scene for window in windows() if window.scene in obj.users_scene]
    scene: Scene = (shown or obj.users_scene or bpy.data.scenes)[0]
    return scene


def view_layer(scene: Scene) -> ViewLayer:
    shown = [window.view_layer for window in windows() if window.scene == scene]
    layer: ViewLayer = (shown or scene.view_layers)[0]
    return layer


def is_linked(data: ID) -> bool:
    """Whether it belongs to another file, with or without an override."""
    return bool(data.library or data.override_library)


def metres_per_unit(scene: Scene) -> float:
    """The scene's Unit Scale, which Blender ignores while the unit system is None."""
    units: Any = scene.unit_settings
    return 1.0 if units.system == "NONE" else float(f"{units.scale_length:.6g}")


def link(scene: Scene, obj: Object) -> None:
    assert scene.collection is not None
    scene.collection.objects.link(obj)


@contextmanager
def showing(scene: Scene) -> Iterator[None]:
    """Give operators a window on `scene`. A timer's context has no window at all."""
    window = min(windows(), key=lambda each: each.scene != scene)
    before, layer = window.scene, window.view_layer
    if before != scene:
        window.scene = scene
    try:
        with bpy.context.temp_override(window=window):
            yield
    finally:
        if before != scene:
            window.scene, window.view_layer = before, layer


@contextmanager
def object_mode(obj: Object | None) -> Iterator[None]:
    """Take `obj` out of Edit, Sculpt or a paint mode, so that its data is current and can be swapped."""
    if obj is None or obj.mode == "OBJECT":
        yield
        return
    scene, mode = scene_of(obj), obj.mode
    layer = view_layer(scene)
    # Leaving Edit Mode takes every object out of it, and entering takes only the selected ones in.
    unselected = [
        each for each in layer.objects if each.mode == mode and not each.select_get(view_layer=layer)
    ]
    _set_mode(scene, "OBJECT")
    try:
        yield
    finally:
        for each in unselected:
            each.select_set(True, view_layer=layer)
        _set_mode(scene, mode)
        for each in unselected:
            each.select_set(False, view_layer=layer)


def _set_mode(scene: Scene, mode: Any) -> None:
    with showing(scene):
        bpy.ops.object.mode_set(mode=mode)


@contextmanager
def scratch_data() -> Iterator[None]:
    """Remove whatever is added to the file inside the block."""
    before = _data()
    try:
        yield
    finally:
        bpy.data.batch_remove(list(_data() - before))


def _data() -> set[ID]:
    return {each for kind in _SCRATCH_KINDS for each in getattr(bpy.data, kind)}


def remove_if_unused(data: ID | None) -> None:
    # Not by the count of users, which Blender 4.2 leaves too high after copying a material.
    if data is not None and not data.use_fake_user and not bpy.data.user_map(subset=[data])[data]:
        bpy.data.batch_remove([data])
