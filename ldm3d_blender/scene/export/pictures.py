"""A world's pictures as its materials show them, in files that a worker can read."""

from pathlib import Path
from typing import Any

import bpy
import PIL.Image
from bpy.types import Image, Material, Object

from ...panorama.mesh.world_mesh import WorldMesh
from ...settings.targets import Budget, texture_memory
from ..blender import pixels, snapshot
from ..blender.second import say
from ..world import embedded, material
from . import cycles
from .props.channels import PLACED, all_nodes

_FILL_SIDES = (4096, 2048)
_SCENE_INPUTS = (*PLACED, "VERTEX_COLOR", "CAMERA", "FRESNEL", "LAYER_WEIGHT", "AMBIENT_OCCLUSION")


def color(world: Object) -> bytes:
    return _file(embedded.color_image(world))


def adjusters(world: Object) -> tuple[Material | None, Material | None]:
    """The materials whose colour adjustments are to be baked into the panorama, and into the fill."""
    main, own = (
        each if each and material.is_adjusted(each) and material.picture_node(each) else None
        for each in (material.main(world), material.fill(world))
    )
    return main, own or main


def lost_effects(world: Object) -> list[str]:
    """What its material does that no still, unlit picture can hold."""
    main = material.main(world)
    lost = {node.bl_label for node in all_nodes(main) if not node.mute and _sees_the_scene(node)}
    is_animated = main and main.node_tree and main.node_tree.animation_data
    return sorted(lost) + ["animation"] * bool(is_animated)


def _sees_the_scene(node: Any) -> bool:
    if node.type == "TEX_COORD":
        return any(each.is_linked for each in node.outputs if each.name != "UV")
    # Without a vector, a procedural texture lies in the object's space.
    is_solid = node.type.startswith("TEX_") and node.type != "TEX_IMAGE" and not node.inputs[0].is_linked
    return bool(is_solid or node.type.startswith("BSDF_") or node.type in _SCENE_INPUTS)


def fill_side(panorama: bytes, budget: Budget) -> int:
    """The fill is only glimpsed, so it is large only if that leaves half of the memory for props."""
    width, height = pixels.open_picture(panorama).size
    shrink = min(budget.texture_side / width, 1)
    fits = (
        texture_memory(round(width * height * shrink**2) + _FILL_SIDES[0] ** 2) <= budget.texture_bytes // 2
    )
    return _FILL_SIDES[0 if fits else 1]


def fill(world: Object, source: WorldMesh | None) -> bytes | None:
    """Of `source`, or of the world's own mesh if that is None."""
    if source is None:
        return _file(image) if (image := material.picture(material.fill(world))) else None
    return source.fill_png


def _file(image: Image) -> bytes:
    """The image's own file wherever that shows the same, since decoding 8K would stall Blender."""
    data = None if image.is_dirty or pixels.color_space(image).name != "sRGB" else pixels.file_bytes(image)
    is_plain = data and data.startswith((pixels.PNG_START, b"\xff\xd8"))
    if data and is_plain and pixels.open_picture(data).mode == "RGB":
        return data
    # Uncompressed, which is quick.
    return pixels.encode(pixels.picture(image), "BMP")


def adjust(blend: str, pictures: list[tuple[str, str, int]]) -> None:
    """In a second Blender: replace each (file, material, longest side) by what the material shows."""
    snapshot.reopen(Path(blend))
    cycles.new_scene()
    for path, name, side in pictures:
        say("baking the world's colour adjustments")
        picture = pixels.open_picture(Path(path).read_bytes())
        picture.thumbnail((side, side), PIL.Image.Resampling.LANCZOS)
        model = next(each for each in bpy.data.materials if each.name_full == name)
        shown = material.fill_like(model, name, pixels.pack(name, pixels.encode(picture, "BMP"), ".bmp"))
        cycles.bake(cycles.canvas([shown]), baked := bpy.data.images.new("LDM3D Baked", *picture.size))
        pixels.picture(baked).save(path, "BMP")
