"""Exporting a scene for a headset through Blender's own exporters, leaving the scene as it was."""

import errno
import io
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import Collection, Object, Scene

from ...errors import UserError
from ...files import staged
from ...gltf.glb import Glb, Json
from ...panorama.mesh.world_mesh import WorldMesh
from ...settings import ExportSettings, MeshSettings
from ...settings.targets import BUDGETS
from ..blender.context import object_mode, same_frame, scene_of, scratch_data, selecting, showing, view_layer
from ..world import embedded, material, placement
from ..world.embedded import record
from ..world.lifecycle import has_kept_edits
from ..world.mesh_object import is_edited
from ..world.state import is_world
from . import collider, proxy, report
from .proxy import Pictures, Proxy
from .report import Report

_SURFACES = ("MESH", "CURVE", "SURFACE", "FONT", "META")
_INVISIBLE = {
    "name": "LDM3D Collider",
    "alphaMode": "MASK",
    "pbrMetallicRoughness": {"baseColorFactor": [0] * 4},
}


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".glb", ".usdz"):
        raise UserError(f"Cannot export {path.name}.", "Choose a name that ends in .glb or .usdz.")


def exported_worlds(scene: Scene, settings: ExportSettings) -> list[Object]:
    """The worlds that `export` will write, and so needs meshes for."""
    return [obj for obj in _exported(scene, settings) if is_world(obj)]


def mesh_settings_for(world: Object, settings: ExportSettings, mesh: MeshSettings) -> MeshSettings | None:
    """What to build for this export, or None if the artist's edited mesh goes as it is.

    `mesh` gives the form and the head travel.
    """
    if _goes_as_it_is(world):
        return None
    scene = scene_of(world)
    exported = _exported(scene, settings)
    rebuilt = {world, *(obj for obj in exported if is_world(obj) and not _goes_as_it_is(obj))}
    share = world_triangles(settings, _count_triangles(scene, set(exported) - rebuilt), len(rebuilt))
    # A head in a shrunken world travels farther through the panorama.
    travel = mesh.head_travel / min(max(placement.size(world), 1e-3), 1)
    return MeshSettings(mesh.mesh, int(_allowed("triangles", share)), _allowed("head_travel", travel))


def world_triangles(settings: ExportSettings, others: int = 0, worlds: int = 1) -> int:
    """Worlds share the triangles that `others` leave, but get at least half of the budget."""
    budget = BUDGETS[settings.target].triangles
    # Engines never draw the collider, but other tools count it.
    return max(budget - others, budget // 2) // worlds - collider.TRIANGLES * settings.collision


def export(scene: Scene, path: Path, settings: ExportSettings, meshes: Mapping[Object, WorldMesh]) -> Report:
    """Write a .glb or .usdz. A world that is edited, or not in `meshes`, goes with the mesh that it has."""
    check_suffix(path)
    objects = _exported(scene, settings)
    if not any(obj.type in _SURFACES or obj.instance_collection for obj in objects):
        remedy = "Select the objects to export." if settings.selected_only else "Add or unhide a world."
        raise UserError("There is nothing to export.", remedy)
    with (
        staged(path.absolute()) as partial,
        showing(scene),
        object_mode(view_layer(scene).objects.active),
        tempfile.TemporaryDirectory(prefix="ldm3d-") as folder,
        same_frame(scene),
        _without_bump(),
        scratch_data(),
    ):
        pictures = Pictures(
            Path(folder), BUDGETS[settings.target].texture_side, path.suffix.lower() == ".usdz"
        )
        collection, proxies = _gather(scene, objects, meshes, pictures)
        write = _write_usdz if pictures.for_usd else _write_glb
        written = write(partial, collection, proxies, settings)
    return replace(written, notes=tuple(_notes(objects)))


def save_blend(path: Path) -> None:
    """Save a copy of the open file."""
    with staged(path.absolute()) as partial:
        # Remapping would make relative paths start from the staging folder.
        options = {"copy": True, "compress": True, "relative_remap": False}
        _run(bpy.ops.wm.save_as_mainfile, partial, options)


@contextmanager
def _without_bump() -> Iterator[None]:
    """The exporters would pass a Bump node's height map off as a normal map, which lights it wrongly."""
    trees: list[Any] = [*(each.node_tree for each in bpy.data.materials), *bpy.data.node_groups]
    bumps = [(tree, node) for tree in filter(None, trees) for node in tree.nodes if node.type == "BUMP"]
    links = [(tree, link) for tree, node in bumps for link in node.inputs["Height"].links]
    cut = [(tree, link.from_socket, link.to_socket, link.is_muted) for tree, link in links]
    for tree, link in links:
        tree.links.remove(link)
    try:
        yield
    finally:
        for tree, source, height, is_muted in cut:
            tree.links.new(source, height).is_muted = is_muted


def _goes_as_it_is(world: Object) -> bool:
    """A rebuilt mesh would have neither the artist's edits nor their paint on its fill."""
    return is_edited(world) or embedded.is_fill_retouched(material.fill(world))


def _allowed(setting: str, value: float) -> float:
    low, high = dict(MeshSettings.options())[setting].bounds or (value, value)
    return min(max(value, low), high)


def _exported(scene: Scene, settings: ExportSettings) -> list[Object]:
    layer = view_layer(scene)
    layer.update()
    rendered = set(_rendered(scene.collection))
    return [
        obj
        for obj in layer.objects
        if obj in rendered
        and obj.visible_get(view_layer=layer)
        and obj.type not in ("CAMERA", "LIGHT", "LIGHT_PROBE", "SPEAKER")
        and not (obj.is_shadow_catcher or obj.is_holdout)
        and (obj.select_get(view_layer=layer) or not settings.selected_only)
    ]


def _rendered(collection: Any) -> Iterator[Object]:
    if not collection.hide_render:
        yield from (obj for obj in collection.objects if not obj.hide_render)
        for child in collection.children:
            yield from _rendered(child)


def _count_triangles(scene: Scene, objects: set[Object]) -> int:
    depsgraph: Any = view_layer(scene).depsgraph
    count = 0
    for instance in depsgraph.object_instances:
        owner = instance.parent if instance.is_instance else instance.object
        # Text and curves turn up a second time, as instances of their meshes.
        if owner.original in objects and instance.object.type == "MESH":
            count += len(instance.object.data.loops) - 2 * len(instance.object.data.polygons)
    return count


def _gather(
    scene: Any, objects: list[Object], meshes: Mapping[Object, WorldMesh], pictures: Pictures
) -> tuple[Collection, list[Proxy]]:
    collection = bpy.data.collections.new("LDM3D Export")
    scene.collection.children.link(collection)
    proxies = []
    for obj in objects:
        if is_world(obj):
            mesh = None if _goes_as_it_is(obj) else meshes.get(obj)
            proxies.append(proxy.make(obj, mesh, collection, pictures))
        else:
            collection.objects.link(obj)
    return collection, proxies


def _write_glb(path: Path, collection: Collection, proxies: list[Proxy], settings: ExportSettings) -> Report:
    colliders = {
        each.obj.name: proxy.add_collider(each, collection) for each in proxies if settings.collision
    }
    options = {
        "export_format": "GLB",
        "use_selection": True,
        "use_active_scene": True,
        "export_apply": True,
        "export_gn_mesh": True,
        "export_current_frame": True,
    }
    # The exporter forces a lower-case suffix.
    exported = path.with_suffix(".glb")
    # Given a collection, Blender 5 leaves out what its members instance.
    with selecting(list(collection.objects)):
        _run(bpy.ops.export_scene.gltf, exported, options)
    glb = Glb.read(exported)
    for each in proxies:
        if shape := colliders.get(each.obj.name):
            _finish_collider(glb, shape.name, each.world.name)
        _finish_world(glb, each)
    glb.convert_webp()
    glb.write(path)
    return report.read_glb(path, BUDGETS[settings.target])


def _finish_world(glb: Glb, world: Proxy) -> None:
    origin = record(world.world).origin
    about = {"title": origin.title, "prompt": origin.prompt, "eye_height": world.eye_height}
    unlit: list[Json] = []
    for ours in filter(None, (world.panorama, world.fill)):
        for written in glb.named("materials", ours.name):
            glb.wrap_sideways_only(written)
            unlit.append(written)
    for written in glb.named("materials", world.panorama.name):
        written["extras"] = {"ldm3d_panorama": True}
    for node in glb.named("nodes", world.obj.name):
        node |= {"name": world.world.name, "extras": {"ldm3d": about}}
        for primitive in glb.primitives(node):
            if "material" in primitive and glb.all("materials")[primitive["material"]] in unlit:
                primitive["attributes"].pop("NORMAL", None)


def _finish_collider(glb: Glb, name: str, world_name: str) -> None:
    for node in glb.named("nodes", name):
        node |= {"name": world_name + collider.SUFFIX, "extras": {"ldm3d_collider": True}}
        for primitive in glb.primitives(node):
            # For the viewers that know no naming convention.
            glb.document["materials"].append(_INVISIBLE)
            primitive["material"] = len(glb.all("materials")) - 1
            primitive["attributes"].pop("NORMAL", None)


def _write_usdz(path: Path, collection: Collection, proxies: list[Proxy], settings: ExportSettings) -> Report:
    if not cast(Any, bpy.app.build_options).usd:
        raise UserError(
            "This build of Blender has no USD exporter.", "Use blender.org's build, or export a .glb."
        )
    options = {
        "collection": collection.name,
        "convert_orientation": True,
        "convert_world_material": False,
        "export_custom_properties": False,
        "export_lights": False,
        "export_cameras": False,
        "export_subdivision": "TESSELLATE",
    }
    exported = path.with_suffix(".usdz")
    _run(bpy.ops.wm.usd_export, exported, options)
    # This exporter reports success even when the disk fills.
    if not zipfile.is_zipfile(exported):
        raise UserError(f"Blender wrote only part of {exported.name}.", "Check that the disk is not full.")
    pictures = {Path(material.picture_node(each.panorama).image.filepath).name for each in proxies}
    written = report.read_usdz(exported, BUDGETS[settings.target], pictures)
    exported.replace(path)
    return written


def _run(operator: Any, path: Path, options: Mapping[str, object]) -> None:
    failed = f"Blender could not write {path.name}"
    remedy = "Check that the disk has room, and see the console."
    console = io.StringIO()
    try:
        with redirect_stderr(console):
            operator(filepath=str(path), **options)
    except RuntimeError as error:
        if (full := os.strerror(errno.ENOSPC)) in str(error):
            # Not a bug, so the exporter's traceback would only hide the advice.
            console.truncate(0)
            raise OSError(errno.ENOSPC, full) from error
        # A failed Python operator reports its whole traceback, which ends with the cause and a location.
        lines = [
            line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")
        ]
        raise UserError(f"{failed}: {lines[-1].strip().rstrip('.')}.", remedy) from error
    finally:
        sys.stderr.write(console.getvalue())
    if not path.is_file():
        raise UserError(f"{failed}.", remedy)


def _notes(objects: list[Object]) -> Iterator[str]:
    for world in filter(is_world, objects):
        if is_edited(world):
            yield f"{world.name} went with its edited mesh, and was not rebuilt for the target."
        elif _goes_as_it_is(world):
            yield f"{world.name} went with its painted fill, and was not rebuilt for the target."
        elif has_kept_edits(world):
            yield f"{world.name} has edits on its other mesh; switch back to that mesh to export them."
