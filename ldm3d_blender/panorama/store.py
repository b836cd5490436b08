"""The panorama folder: the one thing stored, and passed between processes. See docs/formats.md."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..errors import UserError
from ..files import staged
from ..imaging.arrays import Bytes, Floats, Labels, Mask
from ..imaging.color import quantise
from .coverage import filled_mask
from .hidden.layers import HiddenLayers
from .record import RECORD as RECORD
from .record import Record, damaged, parse_record, record_file
from .rgbd import Rgbd
from .shape.stored import StoredShape

COLOR, DEPTH, EXR, THUMBNAIL = "color.png", "depth.png", "color.exr", "thumbnail.jpg"
SHAPE, SECOND_DEPTH, OBJECTS, MASK = "shape.png", "second_depth.png", "objects.png", "mask.png"
HIDDEN, NAMED = "hidden.png", "named.npz"
# Optional pictures of data, which a world carries as they are.
EXTRAS = SECOND_DEPTH, OBJECTS, HIDDEN
THUMBNAIL_SIDE = 256
WHITE = 65535


def save(
    rgbd: Rgbd,
    folder: Path,
    shape: StoredShape | Future[StoredShape] | None = None,
    rescue: Callable[[Path], Path] | None = None,
) -> None:
    """Write a new folder; one that holds anything is never replaced. `rescue` is as for `staged`.

    The pictures are written side by side, and while a `shape` that is still being solved is awaited.
    """
    # Imported here: Blender reads folders too, and must not load OpenCV.
    from ..imaging.png import write_png

    def write_depth(depth: Floats, file: Path) -> None:
        write_png(quantise(depth, np.uint16), file)

    height, width = rgbd.color.shape[:2]
    created = datetime.now(UTC).isoformat(timespec="seconds")
    record = Record(rgbd.projection, width, height, rgbd.meaning, rgbd.origin, created, rgbd.facts)
    with staged(folder, rescue=rescue) as partial, ThreadPoolExecutor() as pool:
        partial.mkdir()
        writing = [pool.submit(write_png, rgbd.color, partial / COLOR)]
        for name, depth in ((DEPTH, rgbd.depth), (SECOND_DEPTH, rgbd.second_depth)):
            if depth is not None:
                writing.append(pool.submit(write_depth, depth, partial / name))
        if rgbd.objects is not None:
            Image.fromarray(rgbd.objects).save(partial / OBJECTS)
        if (filled := filled_mask(rgbd.facts)) is not None:
            Image.fromarray(filled > 0.5).save(partial / MASK)
        if rgbd.hidden:
            (partial / HIDDEN).write_bytes(rgbd.hidden.to_png())
        if rgbd.named:
            np.savez_compressed(partial / NAMED, names=list(rgbd.named), masks=list(rgbd.named.values()))
        # Four samples each way are enough for a thumbnail's pixel.
        step = max(min(width, height) // (2 * THUMBNAIL_SIDE), 1)
        thumbnail = Image.fromarray(rgbd.color[::step, ::step])
        thumbnail.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        thumbnail.convert("RGB").save(partial / THUMBNAIL, quality=85)
        if rgbd.exr:
            shutil.copyfile(rgbd.exr, partial / EXR)
        (partial / RECORD).write_bytes(record_file(record))
        if shape:
            (partial / SHAPE).write_bytes((shape.result() if isinstance(shape, Future) else shape).to_png())
        for each in writing:
            each.result()


def read_record(folder: Path) -> Record:
    try:
        return parse_record((folder / RECORD).read_bytes(), folder)
    except OSError as error:
        raise damaged(folder, RECORD) from error


def read_panorama_record(folder: Path) -> Record:
    record = read_record(folder)
    if record.projection != "equirectangular":
        raise UserError(f"{folder} holds a flat picture.", "Choose a 360° panorama, twice as wide as tall.")
    for name in (COLOR, DEPTH):
        if not (folder / name).is_file():
            raise damaged(folder, name)
    return record


def load(folder: Path) -> Rgbd:
    record = read_record(folder)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(_read_color, folder, keeps_alpha=record.projection == "flat")
        depth, color = _read_depth(folder, DEPTH), reading.result()
    exr = folder / EXR if (folder / EXR).is_file() else None
    second = _read_depth(folder, SECOND_DEPTH) if (folder / SECOND_DEPTH).is_file() else None
    return Rgbd(
        color,
        depth,
        record.meaning,
        record.origin,
        record.projection,
        exr,
        second,
        record.facts,
        load_objects(folder),
        _read_hidden(folder),
        _read_named(folder),
    )


def load_objects(folder: Path) -> Labels | None:
    """None if they have not been looked for."""
    return _read_levels(folder, OBJECTS) if (folder / OBJECTS).is_file() else None


def load_shape(folder: Path) -> StoredShape | None:
    """None if the folder has yet to be solved."""
    if not (folder / SHAPE).is_file():
        return None
    with _opened(folder, SHAPE) as picture:
        return StoredShape.from_png(picture)


def copy(source: Path, target: Path, shape: bytes | None = None) -> None:
    """A new folder like a whole `source`, with `shape` in place of its own shape's file."""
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
            (partial / SHAPE).write_bytes(shape)


def _read_hidden(folder: Path) -> HiddenLayers | None:
    if not (folder / HIDDEN).is_file():
        return None
    with _opened(folder, HIDDEN) as picture:
        return HiddenLayers.from_png(picture)


def _read_named(folder: Path) -> dict[str, Mask]:
    if not (folder / NAMED).is_file():
        return {}
    with np.load(folder / NAMED) as saved:
        return dict(zip(saved["names"].tolist(), saved["masks"], strict=True))


def _read_color(folder: Path, keeps_alpha: bool) -> Bytes:
    with _opened(folder, COLOR) as picture:
        if picture.mode.startswith("I"):
            raise damaged(folder, COLOR)
        # Image editors add alpha or a palette as they save.
        mode = "RGBA" if keeps_alpha and picture.has_transparency_data else "RGB"
        return np.asarray(picture if picture.mode == mode else picture.convert(mode))


def _read_depth(folder: Path, name: str) -> Floats:
    return np.asarray(_read_levels(folder, name) / np.float32(WHITE))


def _read_levels(folder: Path, name: str) -> NDArray[np.uint16]:
    with _opened(folder, name) as picture:
        levels = np.asarray(picture)
    if levels.ndim != 2 or levels.dtype != np.uint16:
        raise damaged(folder, name)
    return levels


@contextmanager
def _opened(folder: Path, name: str) -> Iterator[Image.Image]:
    try:
        with Image.open(folder / name) as picture:
            yield picture
    # Pillow reports a wrong checksum as a SyntaxError.
    except (OSError, SyntaxError, ValueError, KeyError, TypeError, Image.DecompressionBombError) as error:
        raise damaged(folder, name) from error
