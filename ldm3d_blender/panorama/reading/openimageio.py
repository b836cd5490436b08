"""The formats that Pillow cannot handle: OpenEXR with its passes, Radiance HDR, and deep TIFF and PNG."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio

from ...errors import UserError
from .headers import check_limit
from .picture import STRIP, Picture

HALF_MAX = 65504
# Passes by name, in order of preference. Blender calls them Composite.Combined, ViewLayer.Depth and so on.
_COLOR_PASSES = ("", r"composite\.combined", r"(.*\.)?(combined|image|beauty|rgba?|colou?r)", ".*")
_MIST_PASS = r"(.*\.)?mist"
_DEPTH_PASSES = (r"(.*\.)?(z|z?_?depth|distance)", _MIST_PASS)
# By EXIF orientation: whether to transpose, and then the axes to flip.
_UPRIGHT: dict[int, tuple[int, tuple[int, ...]]] = {
    2: (0, (1,)),
    3: (0, (0, 1)),
    4: (0, (0,)),
    5: (1, ()),
    6: (1, (1,)),
    7: (1, (0, 1)),
    8: (1, (0,)),
}


@dataclass(frozen=True)
class _Pass:
    """Channels that make one picture, by their places in a part of the file."""

    part: int
    channels: range


def read(path: Path) -> Picture:
    """Float values are taken for linear light. Raises OSError for a damaged file."""
    as_stored = oiio.ImageSpec()
    as_stored.attribute("oiio:UnassociatedAlpha", 1)
    if not (file := oiio.ImageInput.open(_name(path), as_stored)):
        raise OSError(oiio.geterror())
    try:
        if file.format_name() != "openexr":
            return _picture(path, file, _Pass(0, range(min(file.spec().nchannels, 4))))
        passes = _passes(file)
        depth = _first(_DEPTH_PASSES, passes)
        color = _first(_COLOR_PASSES, {name: each for name, each in passes.items() if each != depth})
        if not depth:
            return _picture(path, file, color or _Pass(0, range(1)))
        depth_pass = replace(_picture(path, file, depth), is_mist=depth == _first((_MIST_PASS,), passes))
        if not color or len(color.channels) < 3:
            return depth_pass
        return replace(_picture(path, file, color), depth_pass=depth_pass)
    finally:
        file.close()


def _passes(file: Any) -> dict[str, _Pass]:
    """An EXR's passes by lower-case name. OpenImageIO sorts each one's channels as R, G, B, A."""
    places: dict[tuple[str, int], list[int]] = defaultdict(list)
    part = 0
    while file.seek_subimage(part, 0):
        spec = file.spec()
        for index, channel in enumerate(spec.channelnames):
            name, _, letter = channel.lower().rpartition(".")
            if letter not in tuple("rgbaxyzwuv") or (
                not name and letter == "z" and "X" not in spec.channelnames
            ):
                name = channel.lower()
            places[name or (spec.get_string_attribute("name").lower() if part else ""), part].append(index)
        part += 1
    file.geterror()
    return {name: _Pass(part, range(at[0], at[0] + min(len(at), 4))) for (name, part), at in places.items()}


def _first(patterns: tuple[str, ...], passes: dict[str, _Pass]) -> _Pass | None:
    return next((passes[name] for each in patterns for name in passes if re.fullmatch(each, name)), None)


def _picture(path: Path, file: Any, chosen: _Pass) -> Picture:
    spec = file.spec(chosen.part, 0)
    check_limit(path, spec.width, spec.height)
    if spec.deep or spec.depth > 1:
        raise UserError(f"{path.name} is a deep or volume picture.", "Flatten it, and save it again.")
    stored = spec.channelformat(chosen.channels[0]).basetype
    is_light = stored in (oiio.HALF, oiio.FLOAT, oiio.DOUBLE)
    kind = oiio.FLOAT if stored == oiio.DOUBLE else stored
    values = file.read_image(chosen.part, 0, chosen.channels.start, chosen.channels.stop, kind)
    if values is None:
        raise OSError(file.geterror())
    values = values.reshape(spec.height, spec.width, -1)
    if file.format_name() == "openexr" and spec.roi != spec.roi_full:
        check_limit(path, spec.full_width, spec.full_height)
        values = _displayed(values, spec)
    is_transposed, flips = _UPRIGHT.get(spec.get_int_attribute("Orientation"), (0, ()))
    return Picture(path.name, np.flip(values.swapaxes(0, is_transposed), flips), is_linear=is_light)


def _displayed(values: np.ndarray, spec: Any) -> np.ndarray:
    """An EXR's display window. Compositors store only the pixels that are not empty, or some beyond it."""
    shown = np.zeros((spec.full_height, spec.full_width, values.shape[2]), values.dtype)
    top, left = spec.y - spec.full_y, spec.x - spec.full_x
    target, source = shown[max(top, 0) :, max(left, 0) :], values[max(-top, 0) :, max(-left, 0) :]
    height, width = map(min, target.shape[:2], source.shape[:2])
    target[:height, :width] = source[:height, :width]
    return shown


def write_exr(light: np.ndarray, path: Path) -> Path:
    """Linear light, (height, width, 1 or 3), as an RGB file whose header holds nothing of its source.

    Half floats are finer than any camera or Radiance file, so they are used wherever the range fits them.
    """
    height, width, _ = light.shape
    kind = oiio.HALF if np.fmax.reduce(light, axis=None) <= HALF_MAX else oiio.FLOAT
    spec = oiio.ImageSpec(width, height, 3, kind)
    spec.attribute("compression", "zip:1")
    file = oiio.ImageOutput.create("openexr")
    is_written = file.open(_name(path), spec)
    for top in range(0, height, STRIP):
        strip = np.nan_to_num(light[top : top + STRIP].astype(np.float32), posinf=HALF_MAX, neginf=0)
        rgb = np.ascontiguousarray(np.broadcast_to(strip, (len(strip), width, 3)))
        is_written = is_written and file.write_scanlines(top, top + len(strip), 0, rgb)
    if not (file.close() and is_written):
        file.geterror()
        raise UserError(f"Cannot write {path}.", "Check that the disk has room.")
    return path


def _name(path: Path) -> Any:
    """As bytes, because OpenImageIO takes only text that is valid UTF-8."""
    return os.fsencode(path)
