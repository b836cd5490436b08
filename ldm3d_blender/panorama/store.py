"""The panorama folder: the one thing stored, and passed between processes. See docs/formats.md."""

import json
import shutil
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import numpy as np
from PIL import Image

from ..errors import UserError
from ..files import staged
from ..imaging.color import quantise
from .rgbd import DepthMeaning, Origin, Rgbd

FORMAT_VERSION = 1
COLOR, DEPTH, EXR, RECORD, THUMBNAIL = "color.png", "depth.png", "color.exr", "panorama.json", "thumbnail.jpg"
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


def save(rgbd: Rgbd, folder: Path) -> None:
    """Write a new folder; one that holds anything is never replaced."""
    height, width = rgbd.color.shape[:2]
    created = datetime.now(UTC).isoformat(timespec="seconds")
    record = Record(rgbd.projection, width, height, rgbd.meaning, rgbd.origin, created)
    with staged(folder) as partial:
        partial.mkdir()
        color = Image.fromarray(rgbd.color)
        # Higher levels take three times as long on an 8K picture, for a tenth of its size.
        color.save(partial / COLOR, compress_level=1)
        Image.fromarray(quantise(rgbd.depth, np.uint16)).save(partial / DEPTH, compress_level=1)
        color.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        color.convert("RGB").save(partial / THUMBNAIL, quality=85)
        if rgbd.exr:
            shutil.copyfile(rgbd.exr, partial / EXR)
        text = json.dumps({"format": FORMAT_VERSION} | asdict(record), indent=2, ensure_ascii=False)
        (partial / RECORD).write_text(text + "\n", encoding="utf-8", errors="replace")


def read_record(folder: Path) -> Record:
    try:
        return parse_record((folder / RECORD).read_bytes(), folder)
    except OSError as error:
        raise _damaged(folder, RECORD) from error


def read_panorama_record(folder: Path) -> Record:
    record = read_record(folder)
    if record.projection != "equirectangular":
        raise UserError(f"{folder} holds a flat picture.", "Choose a 360° panorama, twice as wide as tall.")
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
    color, levels = (_read_picture(folder, name) for name in (COLOR, DEPTH))
    if color.ndim != 3 or color.dtype != np.uint8:
        raise _damaged(folder, COLOR)
    if levels.ndim != 2 or levels.dtype != np.uint16:
        raise _damaged(folder, DEPTH)
    exr = folder / EXR if (folder / EXR).is_file() else None
    return Rgbd(color, levels / np.float32(WHITE), record.meaning, record.origin, record.projection, exr)


def _read_picture(folder: Path, name: str) -> np.ndarray:
    try:
        with Image.open(folder / name) as picture:
            return np.asarray(picture)
    except (OSError, Image.DecompressionBombError) as error:
        raise _damaged(folder, name) from error


def _damaged(folder: Path, name: str) -> UserError:
    return UserError(
        f"{folder} is not a whole panorama folder: {name} is missing or damaged.",
        "Choose another folder, or import the colour and depth pictures as files.",
    )
