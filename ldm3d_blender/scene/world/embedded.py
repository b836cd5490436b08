"""The panorama folder that a world carries inside the .blend."""

import base64
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from bpy.types import Image, Material, Object

from ...errors import UserError
from ...files import staged
from ...imaging.arrays import Floats, Labels
from ...imaging.color import quantise
from ...panorama import library, store
from ...panorama.record import Record, parse_record, record_file
from ...panorama.rgbd import Origin
from ...panorama.shape import stored
from ..blender import pixels
from ..blender.context import remove_if_unused
from . import material, migration
from .state import FORMAT_VERSION, KEY, state

_EXTRAS = {Path(file).stem: file for file in store.EXTRAS}
_IMAGES = {"color": store.COLOR, "depth": store.DEPTH, "exr": store.EXR, **_EXTRAS}
_SHAPE, _DEPTH_VIEW, _FILL_CRC = "shape", "depth_view", "ldm3d_fill_crc"
# Blender cuts names at 63 bytes.
_NAME_BYTES = 40


@dataclass(frozen=True)
class Panorama:
    """A panorama folder's files, all read before anything in the scene changes."""

    name: str
    title: str
    origin: Origin
    files: dict[str, bytes]

    @classmethod
    def read(cls, folder: Path) -> "Panorama":
        found = store.read_panorama_record(folder)
        names = (*_IMAGES.values(), store.SHAPE, store.THUMBNAIL)
        files = {name: read_file(folder / name) for name in names if (folder / name).is_file()}
        files[store.RECORD] = record_file(found)
        name = title(found.origin.title or found.origin.prompt) or "LDM3D World"
        return cls(folder.name, name, found.origin, files)


def title(text: str) -> str:
    """As much of `text` as a world's name takes."""
    return " ".join(text.split()).encode()[:_NAME_BYTES].decode(errors="ignore").strip()


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(
            f"Cannot read {path}: {error.strerror}.", "Make or import the panorama again."
        ) from error


def embed(world: Object, panorama: Panorama) -> Image:
    """Make `panorama` the one that `world` carries, in new images. Returns its colour."""
    if not world.get(KEY):
        world[KEY] = {"format": FORMAT_VERSION}
    held, files = world[KEY], panorama.files
    held["name"] = panorama.name
    held["record"] = files[store.RECORD]
    # As text, because undo cuts a property's bytes at the first zero.
    held["thumbnail"] = base64.b64encode(files.get(store.THUMBNAIL, b"")).decode()
    held["color_crc"], held["color_size"] = _crc(files[store.COLOR]), len(files[store.COLOR])
    for key, file in _IMAGES.items():
        held.pop(key, None)
        if file in files:
            is_data = key not in ("color", "exr")
            held[key] = pixels.pack(f"{panorama.title} {key}", files[file], Path(file).suffix, is_data)
    set_shape(world, files.get(store.SHAPE))
    color: Image = held["color"]
    return color


def set_shape(world: Object, png: bytes | None) -> None:
    """`png` is a stored shape's file. Without one, the shape is what the mesh holds."""
    held = state(world)
    if png and png == shape_file(world):
        return
    # The dot keeps it out of Blender's lists of images to paint on.
    _replace_image(world, _SHAPE, f".{world.name} shape", png)
    held["format"], held["place"] = (
        FORMAT_VERSION,
        stored.place_of(pixels.open_picture(png)) if png else "auto",
    )


def shape_file(world: Object) -> bytes | None:
    image = state(world).get(_SHAPE)
    return pixels.file_bytes(image) if image else None


def place(world: Object) -> str:
    """The Place setting that the shape was solved with."""
    return str(state(world).get("place", "auto"))


def drop_model_path(world: Object) -> None:
    """Format 1 recorded where the model lay on the artist's computer."""
    if state(world)["record"] != (clean := record_file(record(world))):
        state(world)["record"], state(world)["format"] = clean, FORMAT_VERSION
    # Blender 5 makes a hidden copy of an older file's custom properties.
    hidden: Any = world
    if hasattr(hidden, "bl_system_properties_get"):
        (hidden.bl_system_properties_get() or {}).pop(KEY, None)


def checksum(world: Object) -> str:
    """Changes with the panorama, its shape, and any paint on its colour or depth."""
    images = [color_image(world), *filter(None, map(state(world).get, ("depth", _SHAPE)))]
    return "-".join(
        _crc((not each.is_dirty and pixels.file_bytes(each)) or pixels.raw(each).tobytes()) for each in images
    )


def record(world: Object) -> Record:
    return parse_record(state(world)["record"], Path(world.name))


def panorama_name(world: Object) -> str:
    """The name of the folder that the panorama came from."""
    return str(state(world)["name"])


def comes_from(world: Object, name: str) -> bool:
    """Whether its panorama is the one of this name, or an edit of that."""
    return name == panorama_name(world) or record(world).origin.parent == library.safe_name(name)


def color_image(world: Object) -> Image:
    """The picture that the world shows, which the artist may have painted on or replaced."""
    image = material.picture(material.main(world)) or state(world).get("color")
    if image is None:
        raise _lost(world, store.COLOR)
    return image


def is_repainted(world: Object) -> bool:
    """Whether the colour is no longer the panorama folder's."""
    image, held = color_image(world), state(world)
    # Packing paint encodes the picture anew, so the size tells, without reading 50 MB.
    if image == held.get("color") and image.packed_file:
        return image.is_dirty or image.packed_file.size != held["color_size"]
    return image.is_dirty or _crc(pixels.file_bytes(image) or b"") != held["color_crc"]


def note_fill(fill: Material, png: bytes) -> None:
    """Remember that the picture of the material `fill` was made as `png`."""
    fill[_FILL_CRC] = _crc(png)


def is_fill_retouched(fill: Material | None) -> bool:
    """Whether the artist has painted on, or replaced, the picture of what lies behind the outlines."""
    if fill is None or (image := material.picture(fill)) is None:
        return False
    return image.is_dirty or _crc(pixels.file_bytes(image) or b"") != fill.get(_FILL_CRC)


def painted_depth(world: Object) -> Image | None:
    """The world's depth picture, if the artist has painted on it. Packing paint makes it another format."""
    image: Image | None = state(world).get("depth")
    if image is None or image.is_dirty:
        return image
    data = pixels.file_bytes(image)
    return None if not data or _is_stored_depth(data) else image


def objects(world: Object) -> Labels | None:
    """None if they have not been looked for."""
    return np.asarray(pixels.open_picture(_file(world, "objects"))) if has_objects(world) else None


def has_objects(world: Object) -> bool:
    return bool(state(world).get("objects"))


def exr_image(world: Object) -> Image | None:
    image: Image | None = state(world).get("exr")
    return image


def thumbnail(world: Object) -> PIL.Image.Image:
    """A small copy of the colour as it was made, which is quick to get at any size of panorama."""
    if data := _thumbnail_file(world):
        return pixels.open_picture(data)
    return _shrunk(pixels.picture(color_image(world)))


def depth_view(world: Object) -> Image | None:
    image: Image | None = state(world).get(_DEPTH_VIEW)
    return image


def set_depth_view(world: Object, png: bytes | None) -> None:
    _replace_image(world, _DEPTH_VIEW, f"{world.name} depth view", png)


def _replace_image(world: Object, key: str, name: str, png: bytes | None) -> None:
    old = state(world).get(key)
    state(world).pop(key, None)
    remove_if_unused(old)
    if png:
        state(world)[key] = pixels.pack(name, png, ".png")


def write_panorama(world: Object, folder: Path) -> None:
    """Write a new panorama folder: the one that went in, or with the artist's changes to its pictures."""
    held = state(world)
    files: dict[str, bytes | None] = {
        store.RECORD: record_file(record(world)),
        store.DEPTH: _depth_file(world),
        store.SHAPE: shape_file(world) or _recovered_shape_file(world),
        **{file: _file(world, key) for key, file in _EXTRAS.items() if held.get(key)},
    }
    if is_repainted(world):
        files |= _repainted_files(world)
    else:
        files |= {store.COLOR: pixels.file_bytes(color_image(world)), store.THUMBNAIL: _thumbnail_file(world)}
        files[store.EXR] = _file(world, "exr") if exr_image(world) else None
    with staged(folder) as partial:
        partial.mkdir()
        for name, data in files.items():
            if data:
                (partial / name).write_bytes(data)


def _repainted_files(world: Object) -> dict[str, bytes]:
    """There is no EXR among them, as it would show the old colour."""
    color = pixels.picture(color_image(world))
    return {
        store.COLOR: pixels.encode(color, "PNG", compress_level=1),
        store.THUMBNAIL: pixels.encode(_shrunk(color), "JPEG", quality=85),
        store.RECORD: record_file(replace(record(world), width=color.width, height=color.height)),
    }


def _depth_file(world: Object) -> bytes:
    if image := painted_depth(world):
        return pixels.encode(PIL.Image.fromarray(quantise(_grey(image), np.uint16)), "PNG", compress_level=1)
    return _file(world, "depth")


def _grey(image: Image) -> Floats:
    return np.asarray(pixels.raw(image)[..., :3].mean(axis=-1))


def _recovered_shape_file(world: Object) -> bytes | None:
    """The mesh is taken to show the depth's file, and not yet any unsaved paint over it."""
    data = _file(world, "depth")
    if _is_stored_depth(data):
        depth = np.asarray(pixels.open_picture(data)) / np.float32(store.WHITE)
    else:
        depth = _grey(state(world)["depth"])
    shape = migration.shape_from_mesh(world, depth)
    return shape.to_png() if shape else None


def _is_stored_depth(data: bytes) -> bool:
    return data.startswith(pixels.PNG_START) and pixels.open_picture(data).mode == "I;16"


def _thumbnail_file(world: Object) -> bytes:
    return base64.b64decode(state(world)["thumbnail"])


def _shrunk(color: PIL.Image.Image) -> PIL.Image.Image:
    return color.resize((store.THUMBNAIL_SIDE, store.THUMBNAIL_SIDE // 2), PIL.Image.Resampling.BOX)


def _file(world: Object, key: str) -> bytes:
    image: Any = state(world).get(key)
    if not (data := image and pixels.file_bytes(image)):
        raise _lost(world, _IMAGES[key])
    return bytes(data)


def _lost(world: Object, file: str) -> UserError:
    return UserError(
        f"{world.name} has lost its {file}: the image was deleted, or unpacked and moved.",
        "Use File > External Data > Find Missing Files, or build the world again.",
    )


def _crc(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"
