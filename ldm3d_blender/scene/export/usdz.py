"""A USDZ is made from the GLB, in a second Blender, so that both hold the same."""

import errno
import struct
import zipfile
from pathlib import Path
from typing import Any, cast

import bpy

from ...errors import UserError, is_disk_full
from ...gltf.glb import Glb
from ..blender import pixels
from ..blender.operators import write_file
from ..blender.second import say
from ..world import material

# The id that USD gives a zip entry's extra field.
_USD_PADDING = 0x1986


def check_usd() -> None:
    if not cast(Any, bpy.app.build_options).usd:
        raise UserError(
            "This build of Blender has no USD exporter.", "Use blender.org's build, or export a .glb."
        )


def sounds_in(glb: Glb) -> list[str]:
    return [node["name"] for node in glb.all("nodes") if "ldm3d_sound" in node.get("extras", {})]


def convert(glb: str, usdz: str) -> None:
    say("writing the USDZ")
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    bpy.ops.import_scene.gltf(filepath=glb, disable_bone_shape=True)
    data: Any = bpy.data
    # Or the exporter would encode them anew.
    for image in [each for each in data.images if each.packed_file]:
        path = Path(glb).with_name(
            bpy.path.clean_name(image.name) + (".png" if image.file_format == "PNG" else ".jpg")
        )
        path.write_bytes(pixels.file_bytes(image) or b"")
        image.filepath_raw = str(path)
        image.unpack(method="REMOVE")
    for obj in data.objects:
        obj.animation_data_clear()
        # USD's portable material cannot be unlit.
        for slot in obj.material_slots:
            if any(node.type == "LIGHT_PATH" for node in slot.material.node_tree.nodes):
                image = material.picture(slot.material)
                slot.material = material.glowing(slot.material.name, image) if image else slot.material
    options = {
        "convert_orientation": True,
        "convert_world_material": False,
        "export_custom_properties": False,
    }
    (layer := Path(glb).parent / "usd" / "world.usdc").parent.mkdir()
    write_file(bpy.ops.wm.usd_export, layer, **options)
    # The exporter reports success even when the disk fills.
    if is_disk_full(layer):
        raise OSError(errno.ENOSPC, "", str(layer))
    # Blender's own packing fails, in its Windows build, on a path with accents.
    _pack_usdz(layer, Path(usdz))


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
