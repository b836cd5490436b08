"""Rendering each distinct prop from Blender's scene and from the written file, in a second Blender.

It takes nothing from the export but the file, so that it finds faults that nobody has thought of.
"""

import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import bpy
import numpy as np
import PIL.Image
from mathutils import Matrix, Vector

from ...gltf.geometry import moved
from ...gltf.glb import Glb, Json
from ...gltf.subset import only_nodes
from ..blender import snapshot
from ..blender.context import metres_per_unit
from ..blender.nodes import Graph, tree_of
from ..blender.second import say
from ..world.state import is_world
from .contents import NEVER_EXPORTED, instanced, reason_to_leave_out
from .props import channels
from .props.flattening import play, render_as_viewport

_SIDE, _SAMPLES = 96, 8
# From opposite sides. The moments are uneven, so that no loop looks still at all of them.
_VIEWS, _MOMENTS = ((0.55, -0.65, 0.52), (-0.7, 0.55, -0.45)), (0, 0.29, 0.63, 1)
# A prop differs if this share of its pixels, at half the size, are off by this many of 255 levels.
_SHARE, _LEVELS = 0.04, 22
_OFF = (
    "border",
    "compositing",
    "sequencer",
    "motion_blur",
    "multiview",
    "freestyle",
    "stamp",
    "file_extension",
)
_SETTINGS: dict[str, dict[str, object]] = {
    "render": {
        "engine": "CYCLES",
        "film_transparent": True,
        "use_persistent_data": True,
        "dither_intensity": 0,
    }
    | {"resolution_x": _SIDE, "resolution_y": _SIDE, "resolution_percentage": 100}
    | {"pixel_aspect_x": 1, "pixel_aspect_y": 1, **{f"use_{each}": False for each in _OFF}},
    "render.image_settings": {"media_type": "IMAGE", "file_format": "TARGA_RAW", "color_mode": "RGBA"}
    | {"color_management": "FOLLOW_SCENE"},
    "cycles": {"samples": _SAMPLES, "use_denoising": False, "use_adaptive_sampling": False},
    "display_settings": {"display_device": "sRGB"},
    "view_settings": {"view_transform": "Standard", "look": "None", "exposure": 0, "gamma": 1}
    | {"use_curve_mapping": False, "use_white_balance": False},
}
_CAUSES = {
    "shape": {
        "HAIR": "glTF has no hair, points or volumes",
        "OUTPUT_DISPLACEMENT": "its material's displacement became a normal map",
    },
    "colour": {
        "ANIMATED": "its material is animated, and went as at the current frame",
        **dict.fromkeys(
            ("FRESNEL", "LAYER_WEIGHT", "CAMERA", "LIGHT_PATH"), "its material depends on the view"
        ),
        **dict.fromkeys(
            ("OBJECT_INFO", "NEW_GEOMETRY", "ATTRIBUTE", "PARTICLE_INFO"),
            "its material was baked in one place",
        ),
    },
    "motion": {"DEFORMED": "it changes in more ways than the target's budget holds"},
}


def check(blend: str, glb: str, props: dict[str, list[int]], folder: str, seconds: float) -> Json:
    """`props` has the nodes of each object. Pictures of those that differ go into `folder`."""
    say("checking the result")
    (scene, layer), whole, deadline = (
        snapshot.reopen(Path(blend)),
        Glb.read(Path(glb)),
        time.monotonic() + seconds,
    )
    objects = {obj.name_full: obj for obj in bpy.data.objects}
    for obj in objects.values():
        render_as_viewport(obj)
        obj.hide_render |= is_world(obj) or reason_to_leave_out(obj) == NEVER_EXPORTED
    scene.collection.children.link(stage := bpy.data.collections.new("LDM3D"))
    _show(stage, [objects[name] for name in props])
    # This also fills the simulations' caches, from which any frame can then be rendered.
    changed: dict[Any, bool] = {}
    for changes in [dict(each) for each in play(scene, layer)][1:]:
        changed |= changes
    sources: dict[Any, set[Any]] = defaultdict(set)
    for each in layer.depsgraph.object_instances:
        sources[(each.parent or each.object).original].add(each.object.original)
    alike: dict[object, list[Any]] = defaultdict(list)
    for obj in (objects[name] for name in props):
        sources[obj] |= {obj, *(member for member, *_ in instanced(obj))}
        alike[_likeness(obj) if sources[obj].isdisjoint(changed) else obj].append(obj)
    ours, theirs = _Studio(scene, stage), _Studio(bpy.data.scenes.new("LDM3D File"))
    checked, differences = 0, list[object]()
    # What is most likely to differ goes first, in case time runs out.
    for obj, *twins in sorted(alike.values(), key=lambda each: sources[each[0]].isdisjoint(changed)):
        if checked and time.monotonic() > deadline:
            break
        say(f"checking {obj.name}", checked, len(props))
        theirs.load(only_nodes(whole, set(props[obj.name_full])), Path(glb).with_name("prop.glb"))
        _show(stage, [obj])
        is_moving = not sources[obj].isdisjoint(changed) or theirs.is_animated
        frames = (
            {round(each * (scene.frame_end - scene.frame_start)) for each in _MOMENTS} if is_moving else {0}
        )
        pairs = np.array([_render_both(ours, theirs, frame, Path(glb).parent) for frame in sorted(frames)])
        checked += 1 + len(twins)
        if found := _compare(pairs):
            picture = Path(folder) / f"{len(differences) + 1} {bpy.path.clean_name(obj.name)}.png"
            PIL.Image.fromarray(np.hstack(found[1])).resize((4 * _SIDE, 2 * _SIDE)).save(picture)
            cause = _likely_cause(found[0], sources[obj], changed)
            differences += [
                {"name": each.name, "way": found[0], "cause": cause, "picture": str(picture)}
                for each in (obj, *twins)
            ]
    return {"checked": checked, "differences": differences}


def _likeness(obj: Any) -> object:
    """Equal for props that differ only in where they stand."""
    materials = [slot.material for slot in obj.material_slots]
    if obj.modifiers or obj.children or any(map(channels.depends_on_place, materials)):
        return obj
    return obj.data, obj.instance_collection, obj.matrix_world.is_negative, *materials


def _show(stage: Any, objects: list[Any]) -> None:
    """With what they need beside them: the children that they instance, and the metaballs that they join."""
    for obj in list(stage.objects):
        stage.objects.unlink(obj)
    balls = (
        [each for each in bpy.data.objects if each.type == "META"]
        if any(each.type == "META" for each in objects)
        else []
    )
    families = {obj.name.partition(".")[0] for obj in objects if obj.type == "META" and "." not in obj.name}
    models = [child for obj in objects if obj.instance_type in ("VERTS", "FACES") for child in obj.children]
    for obj in {*objects, *models, *(each for each in balls if each.name.partition(".")[0] in families)}:
        stage.objects.link(obj)


class _Studio:
    """A scene that shows only `stage`, under a sky that is brighter above."""

    def __init__(self, scene: Any, stage: Any = None) -> None:
        self.scene, self.is_animated, root = scene, False, scene.collection
        for members in (root.objects, root.children):
            for each in [each for each in members if each != stage]:
                members.unlink(each)
        self.layer = scene.view_layers.new("LDM3D")
        scene.camera = bpy.data.objects.new("LDM3D", bpy.data.cameras.new("LDM3D"))
        root.objects.link(scene.camera)
        scene.timeline_markers.clear()
        scene.world = bpy.data.worlds.new("LDM3D")
        graph = Graph(tree_of(scene.world))
        rise = graph.vector(
            "DOT_PRODUCT", graph.add("ShaderNodeTexCoord").outputs["Generated"], (0.1, -0.1, 0.25)
        )
        graph.add(
            "ShaderNodeOutputWorld",
            {0: graph.add("ShaderNodeBackground", {0: graph.math("ADD", rise, 0.75)}).outputs[0]},
        )
        scene.world.cycles.sampling_method = "NONE"
        # Whatever the artist has set here would apply to only one of the two pictures.
        for name in scene.cycles.bl_rna.properties.keys()[2:]:
            scene.cycles.property_unset(name)
        for path, values in _SETTINGS.items():
            for name, value in values.items():
                if hasattr(holder := scene.path_resolve(path), name):
                    setattr(holder, name, value)

    def load(self, glb: Glb, path: Path) -> None:
        """In place of the last."""
        bpy.data.batch_remove([obj for obj in self.scene.objects if obj != self.scene.camera])
        # The importer plays only the first clip.
        channels, samplers = list[Json](), list[Json]()
        for clip in glb.document.pop("animations", []):
            channels += [each | {"sampler": each["sampler"] + len(samplers)} for each in clip["channels"]]
            samplers += clip["samplers"]
        if channels:
            glb.add("animations", {"channels": channels, "samplers": samplers})
        self.is_animated = bool(channels)
        glb.write(path)
        self.show()
        if glb.all("nodes"):
            bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)

    def show(self) -> None:
        window: Any = bpy.data.window_managers[0].windows[0]
        window.scene, window.view_layer = self.scene, self.layer

    def corners(self, frame: float) -> Any:
        """Go to `frame`. Returns the corners of the boxes of all that is shown."""
        self.scene.frame_set(int(frame), subframe=frame % 1)
        shown = (
            each
            for each in self.layer.depsgraph.object_instances
            if each.object.type not in ("EMPTY", "CAMERA", "ARMATURE")
        )
        return np.vstack(
            [
                np.empty((0, 3)),
                *(moved(np.array(each.object.bound_box), np.array(each.matrix_world)) for each in shown),
            ]
        )

    def render(self, middle: Any, radius: float, view: Vector, folder: Path) -> Any:
        self.show()
        camera = self.scene.camera
        camera.matrix_world = Matrix.LocRotScale(
            (Vector(middle) + 3 * radius * view)[:], view.to_track_quat("Z", "Y"), None
        )
        camera.data.clip_start, camera.data.clip_end = radius / 10, 10 * radius
        self.scene.render.filepath = str(folder / "view.tga")
        bpy.ops.render.render(write_still=True, scene=self.scene.name, layer=self.layer.name)
        with PIL.Image.open(folder / "view.tga") as picture:
            return np.asarray(picture.convert("RGBA"))


def _render_both(ours: _Studio, theirs: _Studio, frame: int, folder: Path) -> Any:
    """(views, 2, height, width, 4) at `frame`, counted from the first."""
    unit, rate = metres_per_unit(ours.scene), ours.scene.render.fps / ours.scene.render.fps_base
    corners = np.vstack(
        [
            ours.corners(ours.scene.frame_start + frame) * unit,
            theirs.corners(frame / rate * theirs.scene.render.fps),
        ]
    )
    corners = corners if len(corners) else np.zeros((1, 3))
    middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
    radius = max(float(np.linalg.norm(corners - middle, axis=1).max()), 1e-4)
    studios = ((ours, unit), (theirs, 1))
    return [
        [each.render(middle / size, radius / size, Vector(view), folder) for each, size in studios]
        for view in _VIEWS
    ]


def _compare(pairs: Any) -> tuple[str, Any] | None:
    """The way in which (frames, views, 2, height, width, 4) differ, and the pair that shows it best."""
    alpha = pairs[..., 3:].astype(np.float32)
    values = np.concatenate([pairs[..., :3] * alpha / 255, alpha], axis=-1)
    values = values.reshape(*pairs.shape[:3], _SIDE // 2, 2, _SIDE // 2, 2, 4).mean(axis=(4, 6))
    covered = (values[..., 3].max(axis=2) > _LEVELS).sum(axis=(2, 3)).clip(30)
    is_off = np.abs(values[:, :, 0] - values[:, :, 1]) > _LEVELS
    shape, any_way = (each.sum(axis=(2, 3)) / covered for each in (is_off[..., 3], is_off.any(axis=-1)))
    if any_way.max() <= _SHARE:
        return None
    is_misshapen = shape.max(axis=1) > _SHARE / 2
    way = "shape" if is_misshapen.all() else "motion" if is_misshapen.any() else "colour"
    return way, pairs[np.unravel_index(any_way.argmax(), any_way.shape)]


def _likely_cause(way: str, sources: set[Any], changed: dict[Any, bool]) -> str:
    materials = {slot.material for obj in sources for slot in obj.material_slots} - {None}
    signs = {node.type for each in materials for node in channels.all_nodes(each)}
    signs |= {
        each.displacement_method.replace("BOTH", "DISPLACEMENT").replace(
            "DISPLACEMENT", "OUTPUT_DISPLACEMENT"
        )
        for each in materials
    }
    signs |= {
        "HAIR"
        for obj in sources
        for each in obj.particle_systems
        if each.settings.render_type in ("PATH", "HALO")
    }
    signs |= {"ANIMATED" for each in materials if each in changed} | {
        "DEFORMED" for each in sources if changed.get(each)
    }
    return next((f", probably as {cause}" for sign, cause in _CAUSES[way].items() if sign in signs), "")
