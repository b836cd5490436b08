"""Running Blender's own exporters, and turning their failures into advice."""

import struct
import zipfile
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import Collection, Scene

from ...errors import UserError
from ...files import scratch_folder
from ...gltf import tour
from ...gltf.glb import Glb
from ..blender.context import metres_per_unit, selecting
from ..blender.operators import write_file

# The id that USD gives a zip entry's extra field.
_USD_PADDING = 0x1986


def glb_of(scene: Scene, collection: Collection, **options: object) -> Glb:
    """The objects of `collection`, in metres. `options` are the glTF exporter's."""
    options |= {
        "export_format": "GLB",
        "use_selection": True,
        "use_active_scene": True,
        "export_apply": True,
        "export_gn_mesh": True,
        "export_current_frame": True,
    }
    # Given a collection, Blender 5 leaves out what its members instance.
    with scratch_folder() as folder, selecting(list(collection.objects)):
        write_file(bpy.ops.export_scene.gltf, folder / "part.glb", **options)
        glb = Glb.read(folder / "part.glb")
    tour.scale(glb, metres_per_unit(scene))
    return glb


def check_usd() -> None:
    if not cast(Any, bpy.app.build_options).usd:
        raise UserError(
            "This build of Blender has no USD exporter.", "Use blender.org's build, or export a .glb."
        )


def write_usdz(scene: Any, collection: Collection, path: Path) -> None:
    """`collection` is scratch data."""
    # Until 4.4 the exporter states the scene's units itself.
    if (unit := metres_per_unit(scene)) != 1 and tuple(bpy.app.version) >= (4, 4):
        scaled = bpy.data.objects.new("Unit Scale", None)
        scaled.instance_type, scaled.instance_collection, scaled.scale = "COLLECTION", collection, [unit] * 3
        collection = bpy.data.collections.new("LDM3D Scaled")
        collection.objects.link(scaled)
        scene.collection.children.link(collection)
    options = {
        "collection": collection.name,
        "convert_orientation": True,
        "convert_world_material": False,
        "export_custom_properties": False,
        "export_lights": False,
        "export_cameras": False,
        "export_subdivision": "TESSELLATE",
    }
    # Blender's own packing fails, in its Windows build, on a path with accents.
    with scratch_folder() as folder:
        write_file(bpy.ops.wm.usd_export, folder / "world.usdc", **options)
        _pack_usdz(folder / "world.usdc", path)


def _pack_usdz(layer: Path, path: Path) -> None:
    """An uncompressed zip of the layer, then the files beside it, each at a multiple of 64 bytes."""
    others = sorted(each for each in layer.parent.rglob("*") if each.is_file() and each != layer)
    with path.open("wb") as file, zipfile.ZipFile(file, "w") as package:
        for each in (layer, *others):
            entry = zipfile.ZipInfo(each.relative_to(layer.parent).as_posix())
            # A local header has 30 bytes, and the extra field that pads it begins with 4.
            padding = -(file.tell() + 34 + len(entry.filename.encode())) % 64
            entry.extra = struct.pack("<HH", _USD_PADDING, padding) + bytes(padding)
            package.writestr(entry, each.read_bytes())
