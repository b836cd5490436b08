"""Reading one or two files as colour and depth, and saying in one line what was decided."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...settings import ImportSettings
from ..rgbd import Origin, Rgbd
from ..shape.dome import DOME_RADIUS, dome
from . import layout
from .decoding import Picture, Source, decode, srgb
from .values import StoredDepth, flat_depth, panorama_depth

# Depth models round their output's sides, which changes its shape a little.
ASPECT_MISMATCH = 1.15


@dataclass(frozen=True)
class Reading:
    """`has_depth` is false where the files held none, and `rgbd.depth` was made up.
    `color_file` is the file that turned out to be the colour; None if that was half of a stacked picture.
    """

    rgbd: Rgbd
    summary: str
    color_file: Path | None = None


@dataclass(frozen=True)
class _Pair:
    color: Picture
    depth: Picture | None
    path: Path
    note: str = ""
    is_stacked: bool = False

    def reading(self, rgbd: Rgbd, summary: str) -> Reading:
        return Reading(rgbd, self.note + summary, None if self.is_stacked else self.path)


def read_panorama(color: Source, depth: Source | None, settings: ImportSettings) -> Reading:
    """A 360° panorama from a colour and a depth file in either order, or from one file."""
    pair = _sorted_out(color, depth, settings)
    if not _is_panorama(pair):
        raise layout.not_a_panorama(pair.color)
    return _read_as_panorama(pair, settings)


def read_pair(color: Source, depth: Source | None, settings: ImportSettings) -> Reading:
    """As `read_panorama`, but any other picture is accepted as a flat one, and keeps its alpha."""
    pair = _sorted_out(color, depth, settings)
    if _is_panorama(pair):
        return _read_as_panorama(pair, settings)
    picture, origin = srgb(pair.color, keep_alpha=True), Origin(title=pair.path.stem)
    if not pair.depth:
        level = np.full(picture.shape[:2], 0.5, np.float32)
        rgbd = Rgbd(picture, level, origin=origin, projection="flat")
        return pair.reading(rgbd, "A flat picture with no depth.")
    palette = _palette(pair.color, pair.depth, settings)
    found = flat_depth(pair.depth, palette, settings)
    summary = f"A flat picture; in its depth, {_near_end(found, palette)}."
    return pair.reading(Rgbd(picture, found.values, found.meaning, origin, "flat"), summary)


def _sorted_out(color: Source, depth: Source | None, settings: ImportSettings) -> _Pair:
    first = decode(color)
    if depth and depth.path != color.path:
        second = decode(depth)
        if layout.is_swapped(first, second):
            return _Pair(second, first, depth.path, f"{second.name} is the colour, {first.name} the depth. ")
        return _Pair(first, second, color.path)
    stacking = layout.find_stacking(first) if settings.stacking == "auto" else settings.stacking
    top, bottom = layout.halves(first)
    if stacking == "color-top":
        return _Pair(top, bottom, color.path, "Colour over depth. ", is_stacked=True)
    if stacking == "depth-top":
        return _Pair(bottom, top, color.path, "Depth over colour. ", is_stacked=True)
    if depth:
        raise UserError(
            f"{first.name} was given as both colour and depth.", "Choose its depth file, or give it alone."
        )
    return _Pair(first, None, color.path)


def _is_panorama(pair: _Pair) -> bool:
    # Video frames squeeze both halves into 2:1, which only the Stacking setting can tell us.
    is_squeezed = pair.is_stacked and layout.is_panorama(pair.color.aspect / 2)
    return layout.is_panorama(pair.color.aspect) or is_squeezed


def _read_as_panorama(pair: _Pair, settings: ImportSettings) -> Reading:
    if not pair.depth:
        summary = f"No depth was given, so this is a level floor blending into a dome {DOME_RADIUS:g} m away."
        return pair.reading(dome(srgb(pair.color), pair.path.stem), summary)
    palette = _palette(pair.color, pair.depth, settings)
    found = panorama_depth(pair.depth, palette, settings)
    rgbd = Rgbd(srgb(pair.color), found.values, found.meaning, Origin(title=pair.path.stem))
    return pair.reading(rgbd, _described(found, palette))


def _palette(color: Picture, depth: Picture, settings: ImportSettings) -> str:
    """How to read `depth`; refuses one that cannot belong to `color`."""
    if not 1 / ASPECT_MISMATCH < color.aspect / depth.aspect < ASPECT_MISMATCH:
        raise UserError(
            f"{color.name} ({color.size}) and {depth.name} ({depth.size}) have different shapes.",
            "Choose the depth map that was made from this picture; its size may differ, but not its shape.",
        )
    palette = layout.depth_palette(depth) if settings.color_map == "auto" else settings.color_map
    if not palette:
        raise UserError(
            f"{depth.name} is not a depth map: it is neither grey nor drawn with a known colour map.",
            "Choose the depth file, or set Colour Map if this is the one.",
        )
    return palette


def _described(depth: StoredDepth, palette: str) -> str:
    meaning = depth.meaning
    if depth.unit == "relative":
        parts = [f"Depth is {meaning.kind}", _near_end(depth, palette), "scaled to a 1.6 m eye"]
    else:
        parts = [f"Depth is in {'metres' if depth.unit == 'm' else 'millimetres'}", "at true scale"]
    parts += {"value": [], "sky": ["blank areas are sky"], "missing": ["holes are filled in"]}[meaning.zero]
    return ", ".join(parts) + "."


def _near_end(depth: StoredDepth, palette: str) -> str:
    if palette == "grey":
        return f"near is {depth.meaning.near_is}"
    end = "high" if depth.meaning.near_is == "bright" else "low"
    return f"near is the {end} end of the {palette} colour map"
