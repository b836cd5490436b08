"""Writing the props of a snapshot, in a second Blender.

Blender's exporter gets each distinct surface once, standing still and in materials that it writes exactly.
The nodes, skins and animation are added here, from what was sampled.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....errors import UserError
from ....files.cache import Cache
from ....gltf.geometry import accessor_array
from ....gltf.glb import VERTICES, Glb, Json
from ....settings.targets import BUDGETS
from ...blender import attributes, pixels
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
from .flattening import Flattener, Surface, Track, open_with, render_as_viewport
from .hierarchy import Hierarchy, Library, Written

# An attribute by which the vertices are known again, after the exporter has split them.
_VERTEX = "_VERTEX"


def write(blend: str, groups: list[list[str]], markers: list[str], target: str, cache: str) -> Json:
    """For each group of objects, a GLB and an .npz of shadow casters, by its number, beside `blend`.

    `markers` are the keys of those that get no node. Returns the `paths` of these, and what to report.
    """
    say("opening the scene")
    scene, layer, objects = open_with(blend, (name for group in groups for name in group))
    budget, folder = BUDGETS[target], Path(blend).parent
    now = int(np.clip(scene.frame_current, scene.frame_start, scene.frame_end)) - scene.frame_start
    flat, unit = Flattener(scene, layer, list(objects.values()), budget), metres_per_unit(scene)
    scene.frame_set(scene.frame_start + now)
    users: dict[Any, list[Track]] = defaultdict(list)
    for track in (track for tracks in flat.tracks.values() for track in tracks if track.surface):
        users[track.surface].append(track)
    notes, motions, generated, stand_ins = _notes(list(users), flat), {}, {}, {}
    for number, (surface, tracks) in enumerate(users.items()):
        say(f"reading {surface.source.name}", number, len(users))
        motions[surface] = deformation_of(surface, flat.frames, tracks, budget)
        generated[surface] = undeformed(surface) if baking.needs_pictures(surface.mesh) else None
    cycles.new_scene()
    for number, (surface, (track, *_)) in enumerate(users.items()):
        say(f"baking {surface.source.name}", number, len(users))
        with baking.stand_in(surface.source, surface.mesh, _with_a_size(track.path, now)) as obj:
            baking.make_portable(obj, generated[surface], unit, budget.baked_side, Cache(Path(cache)))
        stand_ins[surface] = _with_motion(obj, motions[surface])
    glb = _exported(stand_ins, folder / "library.glb")
    times = (np.arange(flat.frames) * scene.render.fps_base / scene.render.fps).tolist()
    library = Library(glb, _finish_meshes(glb, stand_ins, motions), set(markers), times, now)
    for number, group in enumerate(groups):
        say("placing objects", number, len(groups))
        own = {objects[name]: flat.tracks[objects[name]] for name in group}
        Hierarchy(library, own, budget).save(folder / str(number), unit)
    return _outcome(flat, library.markers) | {"times": times, "now": now, "notes": notes}


def _outcome(flat: Flattener, markers: set[str]) -> Json:
    """The `paths` of the markers that move, what was `left_out`, and the `props` to check."""
    left_out, paths, props = defaultdict(list), {}, []
    for owner, tracks in flat.tracks.items():
        for each in tracks:
            if not each.surface and len(each.path) > 1 and key_of(owner, each.source) in markers:
                paths[key_of(owner, each.source)] = each.path.tolist()
        has_surface = any(each.surface for each in tracks)
        if not has_surface and (reason := flat.unwritten.get(owner) if tracks else HIDDEN):
            left_out[reason].append(owner.name)
        # A family of metaballs shows as the first of them.
        elif is_drawn(owner) and not is_world(owner) and (has_surface or owner.type != "META"):
            props.append(owner.name_full)
    return {"paths": paths, "left_out": left_out, "props": props}


def _with_a_size(path: Any, now: int) -> Any:
    """The present matrix, unless that is much smaller than the largest."""
    sizes = np.abs(np.linalg.det(path))
    return path[now if now < len(sizes) and sizes[now] >= sizes.max() / 8 else sizes.argmax()]


def _notes(surfaces: list[Surface], flat: Flattener) -> list[str]:
    materials = {each for surface in surfaces for each in surface.mesh.materials}
    images = {getattr(node, "image", None) for each in materials for node in channels.all_nodes(each)}
    lost = ", ".join(sorted(each.name for each in images if each and pixels.is_missing(each)))
    sources = {surface.source for surface in surfaces}
    differing = ", ".join(sorted(each.name for each in sources if render_as_viewport(each)))
    worlds = [each for tracks in flat.tracks.values() for each in tracks if is_world(each.source)]
    frozen = {each.source.name for each in worlds if each.source in flat.reshaped or not each.is_shown.all()}
    notes = {
        f"Only the motion of {', '.join(sorted(frozen))} plays, not its shape or visibility.": bool(frozen),
        f"The files of {lost} are missing. Use File > External Data > Find Missing Files.": lost,
        f"As in the viewport, whose settings differ from the render's: {differing}": differing,
    }
    return [note for note, names in notes.items() if names]


def _with_motion(obj: Any, motion: Deformation) -> Any:
    mesh = obj.data
    for name, points in ({"Basis": positions(mesh)} | motion.targets).items() if motion.targets else ():
        obj.shape_key_add(name=name).data.foreach_set("co", points.ravel())
    if motion.skin:
        mesh.transform(into_rig := Matrix(motion.skin.into_rig.tolist()), shape_keys=True)
        if into_rig.is_negative:
            mesh.flip_normals()
        mesh.attributes.new(_VERTEX, "FLOAT", "POINT")
        attributes.write(mesh, _VERTEX, "value", np.arange(len(mesh.vertices)))
    return obj


def _exported(stand_ins: dict[Surface, Any], path: Path) -> Glb:
    """If the exporter fails, the error names the first object that it fails on alone."""
    say("exporting objects")
    scene, materials = cycles.new_scene(), set()
    for obj in stand_ins.values():
        scene.collection.objects.link(obj)
        materials |= set(obj.data.materials)
    options = {"export_animations": False, "export_all_vertex_colors": False, "export_attributes": True}
    options["export_tangents"] = any(map(channels.has_normal, materials))
    try:
        write_file(bpy.ops.export_scene.gltf, path, use_active_scene=True, **options)
    except UserError as error:
        if len(stand_ins) == 1:
            name, cause = next(iter(stand_ins)).source.name, error.message.partition(": ")[2]
            raise UserError(f"{name} cannot be exported: {cause}", "Repair or hide it.") from error
        for surface, obj in stand_ins.items():
            _exported({surface: obj}, path)
        raise
    return Glb.read(path)


def _finish_meshes(glb: Glb, stand_ins: dict[Surface, Any], motions: dict[Surface, Deformation]) -> Any:
    """Add the skins' weights, drop unseen faces, and rename the materials. Returns what is `Written`."""
    meshes = {node["name"]: node["mesh"] for node in glb.all("nodes") if "mesh" in node}
    materials, written = {each["name"]: (index, each) for index, each in enumerate(glb.all("materials"))}, {}
    for surface, obj in stand_ins.items():
        mesh, skin = glb.all("meshes")[meshes[obj.name]], motions[surface].skin
        seen, is_solid = set(), [False] * len(obj.data.materials)
        for slot, each in enumerate(obj.data.materials):
            if each.name in materials and not channels.is_unseen(each):
                (index, entry), own = materials[each.name], each.get(channels.SOURCE, each)
                entry["name"] = naming.of_prop(surface.source) if material.is_ours(own) else own.name
                is_solid[slot] = _is_opaque(entry)
                seen.add(index)
        mesh["primitives"] = [each for each in mesh["primitives"] if each["material"] in seen]
        del mesh["name"]
        for arrays in (each["attributes"] for each in mesh["primitives"]):
            if skin:
                vertices = accessor_array(glb, arrays[_VERTEX])[:, 0].astype(int)
                arrays["JOINTS_0"] = glb.add_array(skin.joints[vertices], VERTICES)
                arrays["WEIGHTS_0"] = glb.add_array(skin.weights[vertices], VERTICES)
            for name in [each for each in arrays if each.startswith("_")]:
                del arrays[name]
        if mesh["primitives"]:
            written[surface] = Written(meshes[obj.name], motions[surface], is_solid)
    glb.drop_unused_tangents()
    glb.add_missing_uvs()
    glb.convert_webp()
    return written


def _is_opaque(entry: Json) -> bool:
    is_glass = "KHR_materials_transmission" in entry.get("extensions", {})
    return entry.get("alphaMode") != "BLEND" and not is_glass
