"""A copy of the open file, as the artist has it now, for a second Blender.

What a .blend does not hold goes beside it: unsaved paint, and the values of drivers that need Python.
"""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Scene

from .context import scratch_data, view_layer
from .operators import write_file


def save(folder: Path, scene: Scene, frames: Sequence[int] = ()) -> Path:
    """Relative paths still lead to their files. The copy is right at `frames`, and at the current one."""
    path = folder / "scene.blend"
    write_file(bpy.ops.wm.save_as_mainfile, path, copy=True, compress=False, relative_remap=True)
    images: Any = bpy.data.images
    for image in images:
        if image.is_dirty and image.source in ("FILE", "GENERATED") and not image.library:
            values = np.empty(len(image.pixels), np.float32)
            image.pixels.foreach_get(values)
            values = values if image.is_float else (values * 255 + 0.5).astype(np.uint8)
            np.savez(folder / f"paint {image.session_uid}", name=image.name, size=image.size, values=values)
    frames = sorted({*frames, scene.frame_current})
    about = {"file": bpy.data.filepath, "scene": scene.name_full, "layer": view_layer(scene).name}
    about_drivers = {"frames": frames, "drivers": _driven_values(scene, frames)}
    path.with_suffix(".json").write_text(json.dumps(about | about_drivers), encoding="ascii")
    return path


def reopen(path: Path) -> tuple[Any, Any]:
    """In the second Blender, which runs none of the file's scripts. Shows the scene and its view layer."""
    about = json.loads(path.with_suffix(".json").read_bytes())
    # Blender looks for a simulation's disk cache by the name of the .blend.
    caches = (
        Path(about["file"]).with_name(f"blendcache_{Path(about['file']).stem}") if about["file"] else None
    )
    if caches and caches.is_dir():
        shutil.copytree(caches, path.with_name(f"blendcache_{path.stem}"), dirs_exist_ok=True)
    bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
    window: Any = bpy.data.window_managers[0].windows[0]
    window.scene = next(each for each in bpy.data.scenes if each.name_full == about["scene"])
    window.view_layer = window.scene.view_layers[about["layer"]]
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    _restore_paint(path.parent)
    for key, _, curve in list(_python_drivers()):
        _replay(curve, about["frames"], about["drivers"].get(key, []))
    return window.scene, window.view_layer


def gpu_backend() -> str:
    """What the preferences tell Cycles to render with, such as "OPTIX"; a factory start would forget it."""
    preferences: Any = bpy.context.preferences
    cycles = preferences.addons.get("cycles")
    return str(cycles.preferences.compute_device_type) if cycles else "NONE"


def _restore_paint(folder: Path) -> None:
    for path in folder.glob("paint *.npz"):
        with np.load(path) as paint:
            # An image that nothing uses was not saved.
            image: Any = bpy.data.images.get(str(paint["name"]))
            if image and image.size[0]:
                image.scale(*paint["size"].tolist())
                values = paint["values"]
                image.pixels.foreach_set(values / np.float32(255 if values.dtype == np.uint8 else 1))
                # Otherwise Cycles would read the file.
                image.pack()


def _python_drivers() -> Iterator[tuple[str, Any, Any]]:
    """A name for each, its data-block and the path from there, and its F-curve."""
    for kind in (each.identifier for each in bpy.data.bl_rna.properties if each.type == "COLLECTION"):
        for block in getattr(bpy.data, kind):
            for owner in filter(None, (block, getattr(block, "node_tree", None))):
                for curve in getattr(getattr(owner, "animation_data", None), "drivers", ()):
                    if curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression:
                        path = curve.data_path if owner == block else f"node_tree.{curve.data_path}"
                        yield f"{kind} {block.name_full} {path} {curve.array_index}", (block, path), curve


def _driven_values(scene: Scene, frames: Sequence[int]) -> dict[str, list[float]]:
    """Read through a probe in a scene of its own, which plays only what they need, and not on screen."""
    if not (drivers := list(_python_drivers())):
        return {}
    with scratch_data():
        stage: Any = bpy.data.scenes.new("LDM3D Drivers")
        probe: Any = bpy.data.objects.new("LDM3D Probe", None)
        stage.collection.objects.link(probe)
        stage.render.fps, stage.render.fps_base = scene.render.fps, scene.render.fps_base
        probe["values"] = [0.0] * len(drivers)
        for index, (_, (block, path), curve) in enumerate(drivers):
            driver = probe.driver_add('["values"]', index).driver
            driver.type, target = "SUM", driver.variables.new().targets[0]
            target.id_type, target.id = block.id_type, block
            # The path of a driver that Blender cannot follow is left empty.
            with suppress(ValueError):
                is_array = hasattr(block.path_resolve(path), "__len__")
                target.data_path = f"{path}[{curve.array_index}]" if is_array else path
        rows = []
        for frame in frames:
            stage.frame_set(frame)
            rows.append(probe.evaluated_get(stage.view_layers[0].depsgraph)["values"].to_list())
    return {key: [row[index] for row in rows] for index, (key, _, _) in enumerate(drivers)}


def _replay(curve: Any, frames: list[int], values: list[float]) -> None:
    """A driver's F-curve maps the value of its expression, which becomes the frame."""
    curve.driver.expression = "frame"
    curve.keyframe_points.clear()
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    for frame, value in zip(frames, values, strict=False):
        curve.keyframe_points.insert(frame, value).interpolation = "LINEAR"
