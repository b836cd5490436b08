"""Adding a world to a scene, and giving it another mesh or panorama without losing the artist's work.

Meshes, materials and images may be shared with copies of the world, so none is changed while another
object uses it.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Image, Material, Mesh, Object, Scene

from ...panorama import library
from ...panorama.mesh.world_mesh import BuiltFrom, WorldMesh
from ...settings import MeshSettings
from ..blender import pixels
from ..blender.context import link, object_mode, remove_if_unused
from ..lighting import environment_light
from ..viewport import selected_region
from . import children, embedded, material, mesh_object, modifier, naming
from .embedded import Panorama, is_repainted, panorama_name
from .mesh_object import is_edited
from .modifier import controls, get_control, set_control
from .refit import refit
from .state import is_world, note_turns, state

UNKNOWN = BuiltFrom()


def add_world(
    scene: Scene, folder: Path, mesh: WorldMesh, settings: MeshSettings, built: BuiltFrom = UNKNOWN
) -> Object:
    """Add the panorama in `folder` at the origin. The selection and the artist's mode stay as they are."""
    panorama = Panorama.read(folder)
    world = bpy.data.objects.new(panorama.title, mesh_object.build(panorama.title, mesh, settings))
    color = embedded.embed(world, panorama)
    _note(world, built)
    state(world)["far"] = float(mesh.far)
    mesh_object.mesh_of(world).materials.append(material.unlit(world.name, color))
    _add_fill(world, mesh, None)
    modifier.add(world, mesh.far)
    # A closed mesh would keep out the Sun and the World.
    world.visible_shadow = False
    display: Any = world.display
    display.show_shadows = False
    note_turns(scene, world)
    link(scene, world)
    children.carry(world)
    return world


def mesh_settings(world: Object) -> MeshSettings:
    return mesh_object.settings_of(mesh_object.mesh_of(world))


def built_with(world: Object) -> str:
    """The checksum of the corrections that the world's mesh shows."""
    return str(state(world).get("corrected", ""))


def note_solve(world: Object) -> None:
    """After the artist has asked for a new shape, an edited mesh from before no longer fits."""
    state(world)["solves"] = state(world).get("solves", 0) + 1


def replace_mesh(world: Object, mesh: WorldMesh, settings: MeshSettings, built: BuiltFrom = UNKNOWN) -> None:
    """Give the world another mesh of the same panorama.

    An edited mesh that this displaces stays in the file. An edited sphere, current or kept from before a
    switch, is fitted to a new sphere's distances and used in its place.
    """
    with object_mode(world):
        _take_mesh(world, mesh, settings)
    _note(world, built)
    environment_light.follow(world)


def replace_panorama(world: Object, folder: Path, mesh: WorldMesh, built: BuiltFrom = UNKNOWN) -> list[str]:
    """Give the world new colour and depth; `mesh` was built from `folder` with the world's mesh settings.

    An edited sphere takes the new distances. An edited layered mesh cannot, as its cuts are fixed: it stays
    on while the panorama shows the same place. Returns what the artist should be told.
    """
    panorama, settings = Panorama.read(folder), mesh_settings(world)
    origin, old, notes = panorama.origin, mesh_object.mesh_of(world), []
    is_same_place = origin.keeps_shape and origin.parent == library.safe_name(panorama_name(world))
    old_color = state(world)["color_crc"]
    naming.note_first_name(world)
    with object_mode(world):
        is_fixed = settings.mesh == "layered" and is_edited(world)
        _keep_paint(world)
        color = embedded.embed(world, panorama)
        if not (is_same_place or state(world)["color_crc"] == old_color):
            selected_region.clear(world)
        if is_fixed and is_same_place:
            _own_mesh(world)
            built = replace(built, corrections=built_with(world))
            notes.append(f"{world.name} kept its edited shape. Rebuild Mesh would give it the new depth.")
        else:
            _take_mesh(world, mesh, settings)
            if is_fixed:
                notes.append(f"The edited mesh does not fit the new panorama. It is kept as {old.name}.")
        _show(world, color)
    _note(world, built)
    environment_light.follow(world)
    return notes


def realign(obj: Object) -> None:
    """Bring a world's modifier, light and children in line with what the artist has done to it."""
    if is_world(obj):
        applied = mesh_object.applied_frame(obj)
        mesh_object.follow_eye(mesh_object.mesh_of(obj), applied)
        environment_light.realign(obj, applied)
        children.carry(obj, applied)


def has_kept_edits(world: Object) -> bool:
    """Whether an edited mesh of the other kind, sphere or layered, is waiting for a switch back."""
    return state(world).get(_slot(_other_kind(world))) is not None


def restore_edited(world: Object) -> bool:
    """Switch back to the edited mesh of the other kind.

    False if there is none, or if the shape has changed since: build a mesh and call `replace_mesh`.
    """
    slot = _slot(_other_kind(world))
    if not has_kept_edits(world) or state(world)[f"{slot}_panorama"] != _panorama_id(world):
        return False
    with object_mode(world):
        _swap(world, _take_kept(world, slot), keep_old=is_edited(world))
    environment_light.follow(world)
    return True


def _take_mesh(world: Object, source: WorldMesh, settings: MeshSettings) -> None:
    edited, same_kind = is_edited(world), mesh_settings(world).mesh == settings.mesh
    if settings.mesh == "sphere" and edited and same_kind:
        _own_mesh(world)
        refit(mesh_object.mesh_of(world), source)
    elif settings.mesh == "sphere" and state(world).get(_slot("sphere")):
        _swap(world, _take_kept(world, _slot("sphere")), keep_old=edited)
        refit(mesh_object.mesh_of(world), source)
    else:
        old_fill = material.fill(world)
        artists = [
            each for each in mesh_object.mesh_of(world).materials if old_fill is None or each != old_fill
        ]
        mesh = mesh_object.build(
            world.name, source, settings, max(len(artists), 1), mesh_object.applied_frame(world)
        )
        for each in artists or [None]:
            mesh.materials.append(each)
        _swap(world, mesh, keep_old=edited)
        _add_fill(world, source, old_fill)
    _follow_far(world, source.far)


def _swap(world: Object, mesh: Mesh, keep_old: bool) -> None:
    old, held = mesh_object.mesh_of(world), state(world)
    kind, name = mesh_object.settings_of(old).mesh, old.name
    world.data = mesh
    if not keep_old:
        remove_if_unused(old)
        mesh.name = name
    elif kind == mesh_object.settings_of(mesh).mesh:
        _keep_for_good(old)
    else:
        if earlier := held.get(_slot(kind)):
            _keep_for_good(earlier)
        held[_slot(kind)] = old
        held[f"{_slot(kind)}_panorama"] = _panorama_id(world)


def _keep_for_good(mesh: Mesh) -> None:
    mesh.use_fake_user = True
    if mesh.users == 1:
        mesh.name = f"{mesh.name} (edited)"


def _take_kept(world: Object, slot: str) -> Mesh:
    """The kept mesh, for this world alone, wearing the material that the world has now."""
    kept = state(world)[slot]
    del state(world)[slot]
    mesh: Mesh = kept.copy() if kept.users else kept
    materials: Any = mesh.materials
    if index := [i for i, each in enumerate(materials) if each and not each.get(material.IS_FILL)]:
        materials[index[0]] = material.main(world)
    return mesh


def _own_mesh(world: Object) -> None:
    if (mesh := mesh_object.mesh_of(world)).users > 1 or mesh.library:
        world.data = mesh.copy()


def _add_fill(world: Object, source: WorldMesh, old: Material | None) -> None:
    if source.is_fill.any():
        png = source.fill_png
        assert png
        name = f"{world.name} fill"
        new = material.fill_like(old or material.main(world), name, pixels.pack(name, png, ".png"))
        embedded.note_fill(new, png)
        mesh_object.mesh_of(world).materials.append(new)
    old_picture = material.picture(old)
    if old_picture and embedded.is_fill_retouched(old):
        pixels.keep(old_picture)
    remove_if_unused(old)
    remove_if_unused(old_picture)


def _show(world: Object, color: Image) -> None:
    if (main := material.main(world)) is None or not material.picture_node(main):
        return
    if main.users > 1 or main.library:
        slot = world.material_slots[material.in_slots(world).index(main)]
        main = slot.material = main.copy()
    material.picture_node(main).image = color


def _keep_paint(world: Object) -> None:
    """A picture that the artist painted or chose exists nowhere else, so it outlives its last user."""
    if (image := material.picture(material.main(world))) and is_repainted(world):
        pixels.keep(image)
    if depth := embedded.painted_depth(world):
        pixels.keep(depth)


def _follow_far(world: Object, far: float) -> None:
    """Far Distance goes with the depth until the artist sets it."""
    now, held = get_control(world, modifier.FAR_DISTANCE), state(world)
    if controls(world) and abs(now - held["far"]) < 1e-4 * now:
        set_control(world, modifier.FAR_DISTANCE, far)
    held["far"] = float(far)


def _note(world: Object, built: BuiltFrom) -> None:
    state(world)["corrected"] = built.corrections
    if built.shape:
        embedded.set_shape(world, built.shape)
    if built.depth_view:
        embedded.set_depth_view(world, built.depth_view)


def _panorama_id(world: Object) -> str:
    held = state(world)
    return f"{held['name']} {held['color_crc']}{built_with(world)}{held.get('solves', '')}"


def _other_kind(world: Object) -> str:
    return "sphere" if mesh_settings(world).mesh == "layered" else "layered"


def _slot(kind: str) -> str:
    return f"edited_{kind}"
