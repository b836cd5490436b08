"""The steps of an export that use Blender. Each leaves the scene as it was.

The props of each stop, and each world, go through Blender's exporter as a GLB of their own, so that no step
is long. A world goes with placeholders for its pictures, which a worker encodes.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import bpy
from bpy.types import Object

from ...errors import UserError
from ...files import staged
from ...gltf.glb import Glb
from ...gltf.subset import subset
from ...panorama.mesh.world_mesh import WorldMesh
from ...settings import ExportSettings, MeshSettings
from ...settings.targets import BUDGETS
from ..blender.operators import write_file
from ..guides.corrections import is_behind
from ..tour import extras
from ..world import embedded, lifecycle, material, naming, placement
from ..world.mesh_object import is_edited
from . import collider, exporters, proxy
from .contents import Contents, Placed, public_name
from .props import channels, dressing, motion
from .props.dressing import Bakes
from .proxy import Jpegs

# A world's share of the triangles moves in steps, so that a small change to a prop does not rebuild it.
_SHARE_STEPS = 50
_INVISIBLE = {
    "name": "LDM3D Collider",
    "alphaMode": "MASK",
    "pbrMetallicRoughness": {"baseColorFactor": [0] * 4},
}


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".glb", ".usdz"):
        raise UserError(f"Cannot export {path.name}.", "Choose a name that ends in .glb or .usdz.")


def mesh_settings_for(placed: Placed, triangles: int, mesh: MeshSettings, unit: float) -> MeshSettings | None:
    """What to build for this export, or None if the world's own mesh goes.

    `mesh` gives the form and the head travel, and `unit` is the scene's, in metres.
    """
    if goes_as_it_is(placed.world):
        return None
    # A head in a shrunken world travels farther through the panorama.
    size = round(placement.size(placed.world, placed.instance) * unit, 4)
    travel = mesh.head_travel / min(max(size, 1e-3), 1)
    fitted = MeshSettings(mesh.mesh, int(_allowed("triangles", triangles)), _allowed("head_travel", travel))
    is_built = fitted == lifecycle.mesh_settings(placed.world) and not is_behind(placed.world)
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


def props_glb(contents: Contents, props: list[Object], bakes: Bakes) -> Glb:
    """With the `extras` of the links and sounds among them."""
    scene, members = contents.scene, dressing.members(props)
    with dressing.working_in(scene):
        options = motion.exporter_options([*props, *members])
        collection = dressing.new_collection(scene)
        with dressing.dressed(scene, props, bakes, collection):
            slots = [slot for obj in (*collection.objects, *members) for slot in obj.material_slots]
            has_normals = any(map(channels.has_normal, {slot.material for slot in slots}))
            glb = exporters.glb_of(scene, collection, export_tangents=has_normals, **options)
    glb = _without_doubles(glb, [*props, *members])
    ids = {stop.collection: stop.id for stop in contents.stops}
    for obj in (*props, *members):
        if obj in members and not members[obj] and obj not in props:
            for node in glb.named("nodes", obj.name):
                node["name"] = "Empty"
        elif obj in props and (marker := extras.of_marker(scene, obj, ids)):
            for node in glb.named("nodes", obj.name):
                node |= marker | {"extras": glb.with_views(marker["extras"])}
    glb.drop_unused_tangents()
    glb.add_missing_uvs()
    glb.drop_idle_weights()
    glb.convert_webp()
    return glb


def world_glb(
    contents: Contents, placed: Placed, source: WorldMesh | None, travel: float, settings: ExportSettings
) -> Glb:
    """From `source`, or from the world's own mesh if that is None. Call `put_pictures` on the result.

    `travel` is the head travel that the mesh was built for, in the panorama's metres.
    """
    with dressing.working_in(contents.scene):
        collection = dressing.new_collection(contents.scene)
        made = proxy.make(placed, source, collection)
        shape = proxy.add_collider(made, collection).name if settings.collision else None
        # The exporter would split the vertices by normals that an unlit material has no use for.
        options = motion.exporter_options([made.obj]) | {"export_normals": made.has_other_materials}
        glb = exporters.glb_of(contents.scene, collection, **options)
        written = made.obj.name
        looks = {each.name: role for role, each in made.materials.items()}
    name = public_name(placed.world, settings)
    about = {"title": name, "eye_height": made.eye_height, "head_travel": round(travel * made.size, 6)}
    about["heading"] = round(made.heading, 6) or 0
    about |= extras.of_world(contents.scene, placed.world)
    if settings.include_prompt:
        about["prompt"] = embedded.record(placed.world).facts.prompt
    if shape:
        _finish_collider(glb, shape, name)
    for node in glb.named("nodes", written):
        node |= {"name": name, "extras": {"ldm3d": about}}
    for look in glb.all("materials"):
        if role := looks.get(look.get("name", "")):
            look |= {"name": role} | ({"extras": {"ldm3d_panorama": True}} if role == proxy.PANORAMA else {})
            glb.wrap_sideways_only(look)
    glb.convert_webp()
    return glb


def hide_prompts(glb: Glb) -> None:
    """In every name. A prop may wear the material of a world that is itself left out."""
    cleaned = naming.without_prompts()
    for kind in ("nodes", "meshes", "materials", "images", "animations"):
        for each in glb.all(kind):
            if "name" in each:
                each["name"] = cleaned(each["name"])


def put_pictures(glb: Glb, jpegs: Jpegs) -> None:
    """In place of the placeholders in a `world_glb`."""
    for role, path in jpegs.items():
        for index in (index for look in glb.named("materials", role) for index in glb.images_of(look)):
            image = glb.all("images")[index]
            image |= {"name": role, "mimeType": "image/jpeg", "bufferView": glb.add_view(path.read_bytes())}


def write_usdz(
    contents: Contents,
    worlds: list[tuple[WorldMesh | None, Jpegs]],
    bakes: Bakes,
    settings: ExportSettings,
    path: Path,
) -> None:
    """The one stop of `contents`, with a mesh and pictures for each of its worlds."""
    scene, (stop,) = contents.scene, contents.stops
    with dressing.working_in(scene):
        collection = dressing.new_collection(scene)
        for placed, (source, jpegs) in zip(stop.worlds, worlds, strict=True):
            made = proxy.make(placed, source, collection, jpegs)
            made.obj.name = f"{public_name(placed.world, settings)} VR"
        for speaker in (obj for obj in stop.props if obj.type == "SPEAKER"):
            contents.leave_out(speaker, "as sounds are in a USDZ")
        props = [obj for obj in stop.props if obj.type != "SPEAKER"]
        names = nullcontext() if settings.include_prompt else naming.prompts_hidden()
        with dressing.dressed(scene, props, bakes, collection), names:
            exporters.write_usdz(scene, collection, path)


def save_blend(path: Path) -> None:
    """Save a copy of the open file."""
    with staged(path.absolute()) as partial:
        # Remapping would make relative paths start from the staging folder.
        options = {"copy": True, "compress": True, "relative_remap": False}
        write_file(bpy.ops.wm.save_as_mainfile, partial, **options)


def notes(contents: Contents, settings: ExportSettings) -> Iterator[str]:
    """What the artist should know about what was written."""
    if plain := ", ".join(sorted(obj.name for obj in dressing.unbakeable(contents.all_props()))):
        yield f"The materials of {plain} could not be baked, and may look white. Convert them to meshes."
    if stiff := ", ".join(sorted(obj.name for obj in dressing.stiffened(contents.all_props()))):
        yield f"The shape keys of {stiff} do not animate, since glTF cannot hold them under a modifier."
    if lost := ", ".join(sorted(image.name for image in dressing.lost_images(contents.all_props()))):
        yield f"The files of {lost} are missing. Use File > External Data > Find Missing Files."
    for stop in contents.stops:
        if others := ", ".join(placed.world.name for placed in stop.worlds[1:]):
            yield f"{stop.name} shows {others} too. For a stop of its own, click a world's eye under Tour."
        for world in (placed.world for placed in stop.worlds):
            if naming.is_named_after_prompt(world) and not settings.include_prompt:
                yield f"{world.name} went as {stop.name}, since its name gives its prompt away. Rename it."
            if is_edited(world):
                yield f"{world.name} went with its edited mesh, and was not rebuilt for the target."
            elif goes_as_it_is(world):
                yield f"{world.name} went with its painted fill, and was not rebuilt for the target."
            elif lifecycle.has_kept_edits(world):
                yield f"{world.name} has edits on its other mesh; switch back to that mesh to export them."


def _without_doubles(glb: Glb, objects: list[Object]) -> Glb:
    """The exporter writes text and curves twice: as themselves, and as an instance of their mesh."""
    curves = [obj for obj in objects if obj.type in dressing.CURVES]
    names = {obj.name for obj in curves if all(each.type != "NODES" for each in obj.modifiers)}
    nodes = glb.all("nodes")
    for node in (node for node in nodes if node.get("name") in names and "mesh" in node):
        node["children"] = [each for each in node.get("children", []) if nodes[each]["name"] != "GN Instance"]
    # This also moves skinned meshes to the root, where the validator wants them.
    return subset(glb, glb.roots()) if names or glb.all("skins") else glb


def _allowed(setting: str, value: float) -> float:
    low, high = dict(MeshSettings.options())[setting].bounds or (value, value)
    return min(max(value, low), high)


def _finish_collider(glb: Glb, name: str, world_name: str) -> None:
    for node in glb.named("nodes", name):
        node |= {"name": world_name + collider.SUFFIX, "extras": {"ldm3d_collider": True}}
        for primitive in glb.primitives(node):
            # For the viewers that know no naming convention.
            glb.document["materials"].append(_INVISIBLE)
            primitive["material"] = len(glb.all("materials")) - 1
            primitive["attributes"].pop("NORMAL", None)
