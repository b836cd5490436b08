"""A world's pictures as its materials show them, in files that a worker can read."""

import io
from typing import Any

import bpy
import PIL.Image
from bpy.types import Image, Material, Object

from ...panorama.mesh.world_mesh import WorldMesh
from ...settings.targets import Budget, texture_memory
from ..blender import pixels
from ..blender.context import scratch_scene
from ..world import embedded, material
from .cycles import bake_into

_FILL_SIDES = (4096, 2048)


def color(world: Object, side: int) -> bytes:
    return _seen_through(material.main(world), _file(embedded.color_image(world)), side)


def fill_side(panorama: bytes, budget: Budget) -> int:
    """The fill is only glimpsed, so it is large only if that leaves half of the memory for props."""
    width, height = pixels.open_picture(panorama).size
    shrink = min(budget.texture_side / width, 1)
    fits = (
        texture_memory(round(width * height * shrink**2) + _FILL_SIDES[0] ** 2) <= budget.texture_bytes // 2
    )
    return _FILL_SIDES[0 if fits else 1]


def fill(world: Object, source: WorldMesh | None, side: int) -> bytes | None:
    """Of `source`, or of the world's own mesh if that is None."""
    own = material.fill(world)
    if source is None and (image := material.picture(own)):
        data = _file(image)
    elif source and source.fill is not None and source.is_fill.any():
        data = _stored(PIL.Image.fromarray(source.fill))
    else:
        return None
    return _seen_through(own if own and material.is_adjusted(own) else material.main(world), data, side)


def _file(image: Image) -> bytes:
    """The image's own file wherever that shows the same, since decoding 8K would stall Blender."""
    data = None if image.is_dirty or pixels.color_space(image).name != "sRGB" else pixels.file_bytes(image)
    is_plain = data and data.startswith((pixels.PNG_START, b"\xff\xd8"))
    if data and is_plain and pixels.open_picture(data).mode == "RGB":
        return data
    return _stored(pixels.picture(image))


def _stored(picture: PIL.Image.Image) -> bytes:
    """Uncompressed, which is quick."""
    buffer = io.BytesIO()
    picture.save(buffer, "BMP")
    return buffer.getvalue()


def _seen_through(model: Material | None, data: bytes, side: int) -> bytes:
    """The picture with the colour adjustments of the material `model` baked in, since a GLB has no nodes."""
    if model is None or not material.is_adjusted(model) or not material.picture_node(model):
        return data
    picture = pixels.open_picture(data)
    picture.thumbnail((side, side), PIL.Image.Resampling.LANCZOS)
    with scratch_scene() as scene:
        shown = pixels.pack("LDM3D Source", _stored(picture), ".bmp")
        baked = bpy.data.images.new("LDM3D Baked", *picture.size)
        bake_into(scene, _canvas(material.fill_like(model, model.name, shown)), baked, "EMIT", 1, 0)
        return _stored(pixels.picture(baked))


def _canvas(look: Material) -> Object:
    """A square that covers the whole picture once."""
    mesh: Any = bpy.data.meshes.new("LDM3D Canvas")
    mesh.from_pydata([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [], [(0, 1, 2, 3)])
    mesh.uv_layers.new().data.foreach_set("uv", (0, 0, 1, 0, 1, 1, 0, 1))
    mesh.materials.append(look)
    return bpy.data.objects.new(mesh.name, mesh)
