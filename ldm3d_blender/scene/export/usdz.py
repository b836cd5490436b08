"""A USDZ is made from the GLB, in a second Blender, so that both hold the same."""

import errno
import struct
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import bpy

from ...errors import UserError, is_disk_full
from ...gltf.glb import Glb
from ..blender.operators import write_file
from ..blender.pixels import PNG_START
from ..blender.second import say
from ..world import material

# The id that USD gives a zip entry's extra field.
_USD_PADDING = 0x1986


def check_usd() -> None:
    if not cast(Any, bpy.app.build_options).usd:
        raise UserError(
            "This build of Blender has no USD exporter.", "Use blender.org's build, or export a .glb."
        )


def notes_on(glb: Glb) -> Iterator[str]:
    if sounds := [node["name"] for node in glb.all("nodes") if "ldm3d_sound" in node.get("extras", {})]:
        yield f"Left out as sounds are in a USDZ: {', '.join(sounds)}"
    yield "Quick Look on Vision Pro shows a world as a small ball. To stand in it, use Export Web Folder."


def convert(glb: str, usdz: str) -> None:
    say("writing the USDZ")
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    bpy.ops.import_scene.gltf(filepath=glb, disable_bone_shape=True)
    # Blender's own packing fails, in its Windows build, on a path with accents.
    _pack_usdz(write_layer(Path(glb).parent), Path(usdz))


def write_layer(parent: Path) -> Path:
    """Of the imported GLB that the scene holds, with its pictures, in a new folder."""
    folder, scene = Path(tempfile.mkdtemp(dir=parent)), cast(Any, bpy.context.scene)
    for obj in scene.objects:
        obj.animation_data_clear()
        for slot in obj.material_slots:
            nodes = slot.material.node_tree.nodes
            # The exporter gives the first UV map this name, but not where a Mapping node reads it.
            for uv_map in obj.data.uv_layers[:1]:
                uv_map.name = "st"
            for node in (node for node in nodes if node.type == "UVMAP" and node.uv_map == "UVMap"):
                node.uv_map = "st"
            for image in (
                node.image for node in nodes if node.type == "TEX_IMAGE" and node.image.packed_file
            ):
                # As a file, or the exporter would encode it anew.
                data = image.packed_file.data
                name = bpy.path.clean_name(image.name) + (".png" if data.startswith(PNG_START) else ".jpg")
                (folder / name).write_bytes(data)
                image.filepath_raw = str(folder / name)
                image.unpack(method="REMOVE")
            # USD's portable material cannot be unlit.
            if any(node.type == "LIGHT_PATH" for node in nodes) and (
                image := material.picture(slot.material)
            ):
                slot.material = material.glowing(slot.material.name, image)
    (layer := folder / "usd" / "world.usdc").parent.mkdir()
    unwanted = dict.fromkeys(("convert_world_material", "export_custom_properties", "export_cameras"), False)
    write_file(bpy.ops.wm.usd_export, layer, convert_orientation=True, **unwanted)
    # The exporter reports success even when the disk fills.
    if is_disk_full(layer):
        raise OSError(errno.ENOSPC, "", str(layer))
    return layer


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
