"""A copy of the open file, as the artist has it now, for another Blender to render."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ..blender.context import view_layer
from ..export import exporters
from ..tour import links


def save(folder: Path) -> Path:
    """Relative paths still lead to their files, and unsaved paint goes beside the copy."""
    path = folder / "scene.blend"
    options = {"copy": True, "compress": False, "relative_remap": True}
    exporters.run(bpy.ops.wm.save_as_mainfile, path, options)
    images: Any = bpy.data.images
    for image in images:
        if image.is_dirty and image.source in ("FILE", "GENERATED") and not image.library:
            values = np.empty(len(image.pixels), np.float32)
            image.pixels.foreach_get(values)
            np.savez(folder / f"paint {image.session_uid}", name=image.name, size=image.size, values=values)
    return path


def restore_paint(folder: Path) -> None:
    """In the Blender that has opened the copy in `folder`."""
    for path in folder.glob("paint *.npz"):
        with np.load(path) as paint:
            # An image that nothing uses was not saved.
            image: Any = bpy.data.images.get(str(paint["name"]))
            if image and image.size[0]:
                image.scale(*paint["size"].tolist())
                image.pixels.foreach_set(paint["values"])
                # Otherwise Cycles would read the file.
                image.pack()


def gpu_backend() -> str:
    """What the preferences tell Cycles to render with, such as "OPTIX"; a factory start would forget it."""
    preferences: Any = bpy.context.preferences
    cycles = preferences.addons.get("cycles")
    return str(cycles.preferences.compute_device_type) if cycles else "NONE"


def selected_markers(scene: Scene) -> list[Object]:
    """The selected cameras and plain empties: the active one first, and the rest by name."""
    objects: Any = view_layer(scene).objects
    found = [obj for obj in objects.selected if obj.type == "CAMERA" or _is_plain_empty(obj)]
    return sorted(found, key=lambda obj: (obj != objects.active, obj.name))


def _is_plain_empty(obj: Object) -> bool:
    """One that has children, or shows a collection or a picture, is a prop and not a place."""
    is_prop = obj.children or obj.instance_collection or obj.empty_display_type == "IMAGE"
    return obj.type == "EMPTY" and not (is_prop or links.is_link(obj))
