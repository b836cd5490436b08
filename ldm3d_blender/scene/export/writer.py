"""The steps of an export in the artist's Blender, which only read the scene."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector
from numpy.typing import NDArray

from ...errors import UserError
from ...files import staged
from ...gltf import merge
from ...gltf.glb import Glb, Json
from ...gltf.metadata import without_metadata
from ...gltf.nodes import Y_UP, NodeWriter
from ...panorama.mesh.world_mesh import WorldMesh
from ...settings import ExportSettings, MeshSettings
from ...settings.targets import BUDGETS
from ..blender.operators import write_file
from ..guides.corrections import is_behind
from ..lighting import environment_light
from ..world import embedded, lifecycle, material, naming, placement
from ..world.mesh_object import eye_height, is_edited, mesh_of
from . import collider, pictures, proxy
from .plan import Marker, World

# On a prop's nodes, until the file is written: the name of its object, for the check.
PROP = "ldm3d_prop"
# A world's share of the triangles moves in steps, so that a small change to a prop does not rebuild it.
_SHARE_STEPS = 50
# Metres. An eye outside this range is a mistake of units.
_LOWEST_EYE, _HIGHEST_EYE = 0.3, 10


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".glb", ".usdz"):
        raise UserError(f"Cannot export {path.name}.", "Choose a name that ends in .glb or .usdz.")


def mesh_settings_for(
    world: Object, frame: Matrix, triangles: int, mesh: MeshSettings
) -> MeshSettings | None:
    """What to build for this export, or None if the world's own mesh goes.

    `frame` takes the object's space to metres. `mesh` gives the form and the head travel.
    """
    if goes_as_it_is(world):
        return None
    # A head in a shrunken world travels farther through the panorama.
    size = round(placement.size(world, frame), 4)
    travel = mesh.head_travel / min(max(size, 1e-3), 1)
    fitted = MeshSettings(mesh.mesh, int(_allowed("triangles", triangles)), _allowed("head_travel", travel))
    is_built = fitted == lifecycle.mesh_settings(world) and not is_behind(world)
    return None if is_built else fitted


def world_triangles(settings: ExportSettings, others: int = 0, worlds: int = 1) -> int:
    """The worlds of a stop share the triangles that `others` leave, but get at least half of the budget."""
    budget = BUDGETS[settings.target].triangles
    left = max(budget - others, budget // 2)
    # Engines never draw the collider, but other tools count it.
    return (left - left % (budget // _SHARE_STEPS)) // worlds - collider.TRIANGLES * settings.collision


def goes_as_it_is(world: Object) -> bool:
    """A rebuilt mesh would have neither the artist's edits nor their paint on its fill."""
    return is_edited(world) or embedded.is_fill_retouched(material.fill(world))


def markers_glb(markers: list[Marker], played: Json) -> Glb:
    """In the scene's units. `played` has the `times` of the frames, which is `now`, and `paths`."""
    nodes = NodeWriter(glb := merge.empty(), played["times"], played["now"])
    for each in markers:
        nodes.add(glb.with_views(each.fields), each.path(played), each.fields["name"])
    return glb


def world_glb(
    planned: World, source: WorldMesh | None, travel: float, played: Json, settings: ExportSettings
) -> Glb:
    """In the scene's units, without its pictures. `travel` is the head's, in the panorama's metres."""
    world, name = planned.find(), planned.fields["name"]
    made = proxy.make(world, source, settings.collision)
    about = {"title": name, "eye_height": made.eye_height, "head_travel": round(travel * made.size, 6)}
    about["heading"] = round(placement.heading(placement.local_frame(world)), 6) or 0
    if settings.include_prompt:
        about["prompt"] = embedded.record(world).facts.prompt
    nodes, meshes = NodeWriter(made.glb, played["times"], played["now"]), len(made.glb.all("meshes"))
    path = planned.path(played) @ Matrix.Translation(made.origin[:])
    fields = {"name": name, "extras": {"ldm3d": about | planned.fields["extras"]}}
    node = nodes.add(fields | ({"mesh": 0} if meshes else {}), path, name)
    if meshes > 1:
        fields = {"name": name + collider.SUFFIX, "extras": {"ldm3d_collider": True}, "mesh": 1}
        nodes.add(fields, path, name, [node])
    return made.glb


def notes_on(world: Object, planned: World) -> Iterator[str]:
    name, frame = planned.fields["name"], planned.frame
    if name != world.name and naming.is_named_after_prompt(world):
        yield f"{world.name} went as {name}, since its name may give its prompt away. Rename it."
    if is_edited(world):
        yield f"{world.name} went with its edited mesh, and was not rebuilt for the target."
    elif goes_as_it_is(world):
        yield f"{world.name} went with its painted fill, and was not rebuilt for the target."
    elif lifecycle.has_kept_edits(world):
        yield f"{world.name} has edits on its other mesh; switch back to that mesh to export them."
    if lost := ", ".join(pictures.lost_effects(world)):
        yield f"{world.name} went as a still, unlit picture, which cannot follow its material's {lost}."
    to_metres = (frame @ placement.local_frame(world)).to_3x3()
    height = (to_metres @ Vector((0, 0, eye_height(mesh_of(world))))).length
    if not _LOWEST_EYE <= height <= _HIGHEST_EYE:
        yield f"The eye of {world.name} is {height:.3g} m high. Check its scale, and the scene's Unit Scale."


def main_light(world: Object, frame: Matrix) -> NDArray[Any]:
    """The unit direction toward it in the file. In an instance, `frame` is not the world's matrix."""
    toward = (frame @ world.matrix_world.inverted_safe()).to_3x3() @ environment_light.main_light(world)
    return np.asarray(Y_UP[:3, :3] @ toward.normalized()[:]).round(4)


def finish(glb: Glb) -> dict[str, list[int]]:
    """Give out distinct names, and clean the pictures. Returns the nodes of each prop."""
    nodes, taken = defaultdict(list), Counter[str]()
    for index, node in enumerate(glb.all("nodes")):
        if name := node.pop(PROP, None):
            nodes[name].append(index)
        if "mesh" in node:
            glb.all("meshes")[node["mesh"]].setdefault("name", node["name"])

    def distinct(name: str) -> str:
        taken[name] += 1
        return name if taken[name] == 1 else distinct(f"{name} {taken[name]}")

    for each in glb.all("materials"):
        each["name"] = distinct(each["name"])
    taken.clear()
    # A picture's own name may be its file's, or a prompt, so it takes that of a material.
    names = {index: each["name"] for each in glb.all("materials") for index in glb.images_of(each)}
    for index, name in names.items():
        image = glb.all("images")[index]
        image["name"], view = distinct(name), image["bufferView"]
        glb.views[view] = without_metadata(glb.views[view])
    return nodes


def save_blend(path: Path) -> None:
    """Save a copy of the open file."""
    with staged(path.absolute()) as partial:
        # Remapping would make relative paths start from the staging folder.
        options = {"copy": True, "compress": True, "relative_remap": False}
        write_file(bpy.ops.wm.save_as_mainfile, partial, **options)


def _allowed(setting: str, value: float) -> float:
    low, high = dict(MeshSettings.options())[setting].bounds or (value, value)
    return min(max(value, low), high)
