"""Writing the props of a snapshot, in a second Blender.

Blender's exporter gets each distinct surface once, standing still and in materials that it writes exactly.
The nodes, skins and animation are added here, from what was sampled.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np
from mathutils import Matrix

from ....errors import UserError
from ....files.cache import Cache
from ....gltf.geometry import accessor_array
from ....gltf.glb import VERTICES, Glb, Json
from ....settings.targets import BUDGETS
from ...blender import attributes, pixels, snapshot
from ...blender.context import metres_per_unit
from ...blender.operators import write_file
from ...blender.second import say
from ...world import material, naming
from ...world.mesh_object import positions
from ...world.state import is_world
from .. import cycles
from ..contents import HIDDEN, is_drawn
from ..plan import key_of
from . import baking, channels
from .deformation import Deformation, deformation_of, undeformed
from .flattening import Flattener, Surface, Track, render_as_viewport
from .hierarchy import Hierarchy, Written

# An attribute by which the vertices are known again, after the exporter has split them.
_VERTEX = "_VERTEX"


def write(blend: str, groups: list[list[str]], markers: list[str], target: str, cache: str) -> Json:
    """For each group of objects, a GLB and an .npz of shadow casters, by its number, beside `blend`.

    `markers` are the keys of those that get no node. Returns the `paths` of these, and what to report.
    """
    say("opening the scene")
    (scene, layer), budget, folder = snapshot.reopen(Path(blend)), BUDGETS[target], Path(blend).parent
    objects = {obj.name_full: obj for obj in bpy.data.objects}
    owners = [objects[name] for name in dict.fromkeys(name for group in groups for name in group)]
    # Also those of a stop whose eye is closed.
    scene.collection.children.link(shown := bpy.data.collections.new("LDM3D"))
    for obj in owners:
        shown.objects.link(obj)
    current, unit = scene.frame_current, metres_per_unit(scene)
    flat = Flattener(scene, layer, owners, budget)
    now = int(np.clip(current - scene.frame_start, 0, flat.frames - 1))
    scene.frame_set(scene.frame_start + now)
    users: dict[Surface, list[Track]] = defaultdict(list)
    for track in (track for tracks in flat.tracks.values() for track in tracks if track.surface):
        users[cast(Surface, track.surface)].append(track)
    notes = _notes(list(users))
    motions, generated = {}, {}
    for number, (surface, tracks) in enumerate(users.items()):
        say(f"reading {surface.source.name}", number, len(users))
        motions[surface] = deformation_of(surface, flat.frames, tracks, budget)
        generated[surface] = (
            undeformed(surface) if baking.needs_pictures(surface.mesh) else positions(surface.mesh)
        )
    cycles.new_scene()
    stand_ins = {}
    for number, (surface, (track, *_)) in enumerate(users.items()):
        say(f"baking {surface.source.name}", number, len(users))
        # At a frame where it has a size.
        sizes = np.abs(np.linalg.det(track.path))
        at = now if now < len(sizes) and sizes[now] >= sizes.max() / 8 else sizes.argmax()
        with baking.stand_in(surface.source, surface.mesh, track.path[at]) as stand_ins[surface]:
            baking.make_portable(
                stand_ins[surface], generated[surface], unit, budget.baked_side, Cache(Path(cache))
            )
        _add_motion(stand_ins[surface], motions[surface])
    library, written = _library(stand_ins, motions, folder / "library.glb")
    times = (np.arange(flat.frames) * scene.render.fps_base / scene.render.fps).tolist()
    for number, group in enumerate(groups):
        say("placing objects", number, len(groups))
        hierarchy = Hierarchy(library, written, times, now, budget)
        hierarchy.add({objects[name]: flat.tracks[objects[name]] for name in group}, set(markers))
        hierarchy.save(folder / str(number), unit)
    left_out, paths, props = defaultdict(list), Json(), []
    for owner, tracks in flat.tracks.items():
        moving = [each for each in tracks if not each.surface and len(each.path) > 1]
        paths |= {
            key: each.path.tolist() for each in moving if (key := key_of(owner, each.source)) in markers
        }
        reason = HIDDEN if not tracks and owner not in flat.unwritten else flat.unwritten.get(owner)
        if reason and not any(each.surface for each in tracks):
            left_out[reason].append(owner.name)
        # A family of metaballs shows as the first of them.
        elif is_drawn(owner) and not is_world(owner) and (owner.type != "META" or len(tracks) > 1):
            props.append(owner.name_full)
    return {"times": times, "now": now, "paths": paths, "left_out": left_out, "notes": notes, "props": props}


def _notes(surfaces: list[Surface]) -> list[str]:
    materials = {each for surface in surfaces for each in surface.mesh.materials}
    images = {getattr(node, "image", None) for each in materials for node in channels.all_nodes(each)}
    lost = ", ".join(sorted(each.name for each in images if each and pixels.is_missing(each)))
    sources = {surface.source for surface in surfaces}
    differing = ", ".join(sorted(each.name for each in sources if render_as_viewport(each)))
    notes = {
        f"The files of {lost} are missing. Use File > External Data > Find Missing Files.": lost,
        f"As in the viewport, whose settings differ from the render's: {differing}": differing,
    }
    return [note for note, names in notes.items() if names]


def _add_motion(obj: Any, motion: Deformation) -> None:
    mesh = obj.data
    for name, points in ({"Basis": positions(mesh)} | motion.targets).items() if motion.targets else ():
        obj.shape_key_add(name=name).data.foreach_set("co", points.ravel())
    if motion.skin:
        mesh.transform(into_rig := Matrix(motion.skin.into_rig.tolist()), shape_keys=True)
        if into_rig.is_negative:
            mesh.flip_normals()
        mesh.attributes.new(_VERTEX, "FLOAT", "POINT")
        attributes.write(mesh, _VERTEX, "value", np.arange(len(mesh.vertices)))


def _library(
    stand_ins: dict[Surface, Any], motions: dict[Surface, Deformation], path: Path
) -> tuple[Glb, Any]:
    """A GLB with the mesh of each surface, and what is known of each."""
    try:
        glb = _exported(list(stand_ins.values()), path)
    except UserError:
        for surface, obj in stand_ins.items():
            try:
                _exported([obj], path)
            except UserError as error:
                cause = error.message.partition(": ")[2]
                raise UserError(f"{surface.source.name} cannot be exported: {cause}", "Hide it.") from error
        raise
    meshes, written = {node["name"]: node["mesh"] for node in glb.all("nodes") if "mesh" in node}, {}
    clear = {each["name"] for each in glb.all("materials") if not _is_opaque(each)} | {
        channels.left_out().name
    }
    names = {}
    for surface, obj in stand_ins.items():
        mesh, skin = glb.all("meshes")[meshes[obj.name]], motions[surface].skin
        looks = [
            bpy.data.materials[glb.all("materials")[each["material"]]["name"]] for each in mesh["primitives"]
        ]
        mesh["primitives"] = [
            part for part, look in zip(mesh["primitives"], looks, strict=True) if not channels.is_unseen(look)
        ]
        del mesh["name"]
        for arrays in (each["attributes"] for each in mesh["primitives"]):
            if skin:
                vertices = accessor_array(glb, arrays[_VERTEX])[:, 0].astype(int)
                arrays["JOINTS_0"] = glb.add_array(skin.joints[vertices], VERTICES)
                arrays["WEIGHTS_0"] = glb.add_array(skin.weights[vertices], VERTICES)
            for name in [each for each in arrays if each.startswith("_")]:
                del arrays[name]
        for each in obj.data.materials:
            own = each.get(channels.SOURCE, each)
            names[each.name] = naming.of_prop(surface.source) if material.is_ours(own) else own.name
        if mesh["primitives"]:
            is_solid = [each.name not in clear for each in obj.data.materials]
            written[surface] = Written(meshes[obj.name], motions[surface], is_solid)
    for each in glb.all("materials"):
        each["name"] = names[each["name"]]
    glb.drop_unused_tangents()
    glb.add_missing_uvs()
    glb.convert_webp()
    return glb, written


def _exported(objects: list[Any], path: Path) -> Glb:
    say("exporting objects")
    scene = cycles.new_scene()
    for obj in objects:
        scene.collection.objects.link(obj)
    has_normals = any(map(channels.has_normal, {each for obj in objects for each in obj.data.materials}))
    options = {"export_animations": False, "export_all_vertex_colors": False, "export_attributes": True}
    write_file(bpy.ops.export_scene.gltf, path, use_active_scene=True, export_tangents=has_normals, **options)
    return Glb.read(path)


def _is_opaque(look: Json) -> bool:
    return look.get("alphaMode") != "BLEND" and "KHR_materials_transmission" not in look.get("extensions", {})
