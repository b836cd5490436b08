"""The panorama folder: the one thing stored, and passed between processes. See docs/formats.md."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import numpy as np
from PIL import Image

from ..errors import UserError
from ..files import staged
from ..imaging.arrays import Floats
from ..imaging.color import quantise
from .rgbd import DepthMeaning, Origin, Rgbd
from .shape.stored import StoredShape

FORMAT_VERSION = 2
COLOR, DEPTH, EXR, RECORD, THUMBNAIL = "color.png", "depth.png", "color.exr", "panorama.json", "thumbnail.jpg"
SHAPE, SECOND_DEPTH = "shape.png", "second_depth.png"
THUMBNAIL_SIDE = 256
WHITE = 65535


@dataclass(frozen=True)
class Record:
    """What panorama.json says."""

    projection: Literal["equirectangular", "flat"]
    width: int
    height: int
    meaning: DepthMeaning
    origin: Origin
    created: str


def save(rgbd: Rgbd, folder: Path, shape: StoredShape | None = None) -> None:
    """Write a new folder; one that holds anything is never replaced."""
    height, width = rgbd.color.shape[:2]
    created = datetime.now(UTC).isoformat(timespec="seconds")
    record = Record(rgbd.projection, width, height, rgbd.meaning, rgbd.origin, created)
    with staged(folder) as partial:
        partial.mkdir()
        color = Image.fromarray(rgbd.color)
        # Higher levels take three times as long on an 8K picture, for a tenth of its size.
        color.save(partial / COLOR, compress_level=1)
        for name, depth in ((DEPTH, rgbd.depth), (SECOND_DEPTH, rgbd.second_depth)):
            if depth is not None:
                Image.fromarray(quantise(depth, np.uint16)).save(partial / name, compress_level=1)
        if shape:
            (partial / SHAPE).write_bytes(shape.to_png())
        color.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        color.convert("RGB").save(partial / THUMBNAIL, quality=85)
        if rgbd.exr:
            shutil.copyfile(rgbd.exr, partial / EXR)
        (partial / RECORD).write_bytes(record_file(record))


def record_file(record: Record) -> bytes:
    """The bytes of panorama.json. It gets shared, so it has the model's name and never its path."""
    values: dict[str, Any] = {"format": FORMAT_VERSION} | asdict(record)
    settings = values["origin"]["settings"]
    if settings.get("model"):
        settings["model"] = record.origin.model
    return (json.dumps(values, indent=2, ensure_ascii=False) + "\n").encode(errors="replace")


def read_record(folder: Path) -> Record:
    try:
        return parse_record((folder / RECORD).read_bytes(), folder)
    except OSError as error:
        raise _damaged(folder, RECORD) from error


def read_panorama_record(folder: Path) -> Record:
    record = read_record(folder)
    if record.projection != "equirectangular":
        raise UserError(f"{folder} holds a flat picture.", "Choose a 360° panorama, twice as wide as tall.")
    for name in (COLOR, DEPTH):
        if not (folder / name).is_file():
            raise _damaged(folder, name)
    return record


def parse_record(data: bytes, folder: Path) -> Record:
    """`folder` is only for naming it in an error."""
    try:
        values = json.loads(data)
        if values["format"] > FORMAT_VERSION:
            raise UserError(f"{folder} was made by a newer LDM3D for Blender.", "Update the extension.")
        meaning, origin = DepthMeaning(**values["meaning"]), Origin(**values["origin"])
        record = Record(
            values["projection"], values["width"], values["height"], meaning, origin, values["created"]
        )
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(folder, RECORD) from error
    if not all(
        _fits(getattr(part, each.name), each.type)
        for part in (record, meaning, origin)
        for each in fields(part)
    ):
        raise _damaged(folder, RECORD)
    return record


def _fits(value: object, annotation: Any) -> bool:
    if get_origin(annotation) is Literal:
        return value in get_args(annotation)
    if annotation == float | None:
        return value is None or (isinstance(value, int | float) and value > 0)
    return isinstance(value, get_origin(annotation) or annotation)


def load(folder: Path) -> Rgbd:
    record = read_record(folder)
    with _opened(folder, COLOR) as picture:
        if picture.mode.startswith("I"):
            raise _damaged(folder, COLOR)
        # Image editors add alpha or a palette as they save.
        mode = "RGBA" if record.projection == "flat" and picture.has_transparency_data else "RGB"
        color = np.asarray(picture if picture.mode == mode else picture.convert(mode))
    exr = folder / EXR if (folder / EXR).is_file() else None
    second = _read_depth(folder, SECOND_DEPTH) if (folder / SECOND_DEPTH).is_file() else None
    depth = _read_depth(folder, DEPTH)
    return Rgbd(color, depth, record.meaning, record.origin, record.projection, exr, second)


def load_shape(folder: Path) -> StoredShape | None:
    """None if the folder has yet to be solved."""
    if not (folder / SHAPE).is_file():
        return None
    with _opened(folder, SHAPE) as picture:
        return StoredShape.from_png(picture)


def copy(source: Path, target: Path, shape: Path | None = None) -> None:
    """A new folder like a whole `source`, with the file `shape` in place of its own."""
    record = read_record(source)
    for name in (COLOR, DEPTH):
        with _opened(source, name) as picture:
            picture.verify()
    with staged(target) as partial:
        # Not copytree: the example's folder may be read-only, and its copy must not be.
        partial.mkdir()
        for file in filter(Path.is_file, source.iterdir()):
            shutil.copyfile(file, partial / file.name)
        (partial / RECORD).write_bytes(record_file(record))
        if shape:
            shutil.copyfile(shape, partial / SHAPE)


def _read_depth(folder: Path, name: str) -> Floats:
    with _opened(folder, name) as picture:
        levels = np.asarray(picture)
    if levels.ndim != 2 or levels.dtype != np.uint16:
        raise _damaged(folder, name)
    return np.asarray(levels / np.float32(WHITE))


@contextmanager
def _opened(folder: Path, name: str) -> Iterator[Image.Image]:
    try:
        with Image.open(folder / name) as picture:
            yield picture
    # Pillow reports a wrong checksum as a SyntaxError.
    except (OSError, SyntaxError, ValueError, KeyError, TypeError, Image.DecompressionBombError) as error:
        raise _damaged(folder, name) from error


def _damaged(folder: Path, name: str) -> UserError:
    return UserError(
        f"{folder} is not a whole panorama folder: {name} is missing or damaged.",
        "Choose another folder, or import the colour and depth pictures as files.",
    )
