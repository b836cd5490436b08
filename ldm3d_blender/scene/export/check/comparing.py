"""Rendering each distinct prop from Blender's scene and from the written file, and saying how they differ.

It takes nothing from the export but the file, so that it finds faults that nobody has thought of.
"""

import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import bpy
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ....gltf.glb import Glb, Json
from ....gltf.subset import only_nodes
from ...blender.context import metres_per_unit
from ...blender.second import say
from ...world.state import is_world
from ..contents import NEVER_EXPORTED, instanced, reason_to_leave_out
from ..props import channels, fingerprint
from ..props.flattening import open_with, play, render_as_viewport
from .studio import SIDE, Studio

# Shares of the frame range. They are uneven, so that no loop looks still at all of them.
_MOMENTS = (0, 0.29, 0.63, 1)
# A prop differs if this share of its pixels, at half the size, are off by this many of 255 levels.
_SHARE, _LEVELS = 0.04, 22
_FOLLOWING_THE_VIEW = {"FRESNEL", "LAYER_WEIGHT", "CAMERA", "LIGHT_PATH"}


def check(
    blend: str, glb: str, props: dict[str, list[int]], folder: str, seconds: float, as_usd: bool
) -> Json:
    """`props` has the nodes of each object. Pictures of those that differ go into `folder`."""
    say("checking the result")
    deadline, whole = time.monotonic() + seconds, Glb.read(Path(glb))
    scene, layer, owners = open_with(blend, props)
    everything = scene.objects[:]
    for obj in bpy.data.objects:
        render_as_viewport(obj)
        obj.hide_render |= is_world(obj) or reason_to_leave_out(obj) == NEVER_EXPORTED
    # This also fills the simulations' caches, from which any frame can then be rendered.
    changed = {each for frame, changes in enumerate(play(scene, layer)) if frame for each in changes}
    sources, twins = _identical(list(owners.values()), layer.depsgraph, changed)
    ours, theirs = Studio(Path(glb).parent, scene, layer), Studio(Path(glb).parent)
    checked, differences = 0, list[Json]()
    # What is most likely to differ goes first, in case time runs out.
    for obj, *others in sorted(twins, key=lambda each: sources[each[0]].isdisjoint(changed)):
        if checked and time.monotonic() > deadline:
            break
        say(f"checking {obj.name}", checked, len(props))
        part = only_nodes(whole, set(props[obj.name_full]))
        moments = _MOMENTS if sources[obj] & changed or part.all("animations") else _MOMENTS[:1]
        frames = sorted({round(each * (scene.frame_end - scene.frame_start)) for each in moments})
        theirs.load(part, as_usd)
        ours.put_on([obj, *_needed_beside(obj, everything)])
        checked += 1 + len(others)
        if found := _difference(np.array([_render_both(ours, theirs, frame) for frame in frames])):
            way, picture = found[0], f"{folder}/{len(differences) + 1} {bpy.path.clean_name(obj.name)}.png"
            PIL.Image.fromarray(np.hstack(list(found[1]))).resize((4 * SIDE, 2 * SIDE)).save(picture)
            cause = _likely_cause(way, sources[obj], changed, layer, as_usd)
            about = {"way": way, "cause": cause, "picture": picture}
            differences += [about | {"name": each.name} for each in (obj, *others)]
    return {"checked": checked, "differences": differences}


def _identical(
    owners: list[Any], depsgraph: Any, changed: set[Any]
) -> tuple[dict[Any, set[Any]], list[list[Any]]]:
    """The objects that each prop shows; and the props in groups that differ only in where they stand."""
    shown, twins, sources = defaultdict(list), defaultdict(list), {}
    for each in depsgraph.object_instances:
        shown[(each.parent or each.object).original].append(each.object.original)
    for obj in owners:
        sources[obj] = {obj, *shown[obj], *(member for member, *_ in instanced(obj))}
        materials = [slot.material for each in sources[obj] for slot in each.material_slots]
        key = obj
        if sources[obj].isdisjoint(changed) and not any(map(channels.depends_on_place, materials)):
            if obj.type == "MESH" and len(shown[obj]) == 1 and not obj.particle_systems:
                key = repr(fingerprint.of_mesh(obj.evaluated_get(depsgraph).data)), *materials
            elif obj.type == "EMPTY":
                key = obj.instance_collection
        twins[key, obj.matrix_world.is_negative].append(obj)
    return sources, list(twins.values())


def _needed_beside(obj: Any, everything: list[Any]) -> list[Any]:
    """The metaballs that it merges with, or the children that it instances."""
    if obj.type == "META":
        return [each for each in everything if each.name.partition(".")[0] == obj.name.partition(".")[0]]
    return list(obj.children) if obj.instance_type in ("VERTS", "FACES") else []


def _render_both(ours: Studio, theirs: Studio, frame: int) -> NDArray[Any]:
    """(views, 2, height, width, 4) at `frame`, counted from the first."""
    scene = ours.scene.background_set
    unit, seconds = metres_per_unit(scene), frame * scene.render.fps_base / scene.render.fps
    boxes = ours.go_to(scene.frame_start + frame) * unit, theirs.go_to(seconds * theirs.scene.render.fps)
    corners = np.vstack(boxes) if any(map(len, boxes)) else np.zeros((1, 3))
    middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
    radius = max(float(np.linalg.norm(corners - middle, axis=1).max()), 1e-4)
    return np.stack([ours.render(middle / unit, radius / unit), theirs.render(middle, radius)], axis=1)


def _difference(pairs: NDArray[Any]) -> tuple[str, NDArray[Any]] | None:
    """The way in which (frames, views, 2, height, width, 4) differ, and the pair that shows it best."""
    alpha = pairs[..., 3:].astype(np.float32)
    values = np.concatenate([pairs[..., :3] * alpha / 255, alpha], axis=-1)
    values = values.reshape(*pairs.shape[:3], SIDE // 2, 2, SIDE // 2, 2, 4).mean(axis=(4, 6))
    covered = (values[..., 3].max(axis=2) > _LEVELS).sum(axis=(2, 3)).clip(30)
    is_off = np.abs(values[:, :, 0] - values[:, :, 1]) > _LEVELS
    outline, any_way = (each.sum(axis=(2, 3)) / covered for each in (is_off[..., 3], is_off.any(axis=-1)))
    if any_way.max() <= _SHARE:
        return None
    is_misshapen = outline.max(axis=1) > _SHARE / 2
    way = "shape" if is_misshapen.all() else "motion" if is_misshapen.any() else "colour"
    return way, pairs[np.unravel_index(any_way.argmax(), any_way.shape)]


def _likely_cause(way: str, sources: set[Any], changed: set[Any], layer: Any, as_usd: bool) -> str:
    materials = {slot.material for obj in sources for slot in obj.material_slots} - {None}
    nodes = {node.type for each in materials for node in channels.all_nodes(each)}
    particles = [each.settings for obj in sources for each in obj.particle_systems]
    is_thinned = any(each.display_percentage < 100 or each.display_method != "RENDER" for each in particles)
    is_displaced = any(each.displacement_method != "BUMP" for each in materials)
    causes = [
        ("motion", as_usd, "a USDZ has no animation"),
        ("colour", as_usd, "USD's portable material holds less than glTF's"),
        ("colour", layer.material_override, "the view layer's Material Override does not go"),
        ("shape", any(each.render_type in ("PATH", "HALO") for each in particles), "glTF has no hair"),
        ("shape", is_thinned or layer.id_data.render.use_simplify, "it went as simplified for the viewport"),
        ("shape", is_displaced, "its material's displacement became a normal map"),
        ("colour", materials & changed, "its material is animated, and went as at the current frame"),
        ("colour", nodes & _FOLLOWING_THE_VIEW, "its material follows the view"),
        ("colour", any(map(channels.depends_on_place, materials)), "its material was baked in one place"),
        ("motion", any(obj.modifiers for obj in sources), "it deforms more than the target's budget holds"),
    ]
    return next(
        (f", probably because {cause}" for kind, is_seen, cause in causes if kind == way and is_seen), ""
    )
