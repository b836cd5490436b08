"""Picture files as icons for the panel, of which only the most recently drawn stay loaded."""

import functools
from pathlib import Path
from typing import Any

import bpy.utils.previews

KEPT = 64


@functools.cache
def _collection() -> Any:
    return bpy.utils.previews.new()


def icon(path: Path) -> int:
    loaded, key = _collection(), str(path)
    if key not in loaded:
        if len(loaded) >= KEPT:
            del loaded[next(iter(loaded))]
        # Asking for the size reads the file now; later, a live preview may be gone.
        _ = loaded.load(key, key, "IMAGE").image_size[0]
    return int(loaded[key].icon_id)


def icon_of(image: Any) -> int:
    return int(image.preview_ensure().icon_id)


def close() -> None:
    bpy.utils.previews.remove(_collection())
    _collection.cache_clear()
