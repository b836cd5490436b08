"""A copy of the open file, as the artist has it now, for another Blender to render."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .operators import write_file


def save(folder: Path) -> Path:
    """Relative paths still lead to their files, and unsaved paint goes beside the copy."""
    path = folder / "scene.blend"
    write_file(bpy.ops.wm.save_as_mainfile, path, copy=True, compress=False, relative_remap=True)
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
