"""Reading files as colour and depth, and saying what was decided and what is in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ...errors import UserError
from ...imaging.resample import nearest
from ...settings import ImportSettings
from ..rgbd import Facts, Origin, Rgbd
from ..shape.dome import DOME_RADIUS, dome
from . import cube_maps, doubts, layout, partial
from .decoding import decode
from .depth.values import flat_depth, panorama_depth
from .depth.wording import described, doubted, near_end
from .headers import title
from .picture import Picture, as_opencv, srgb, to_bytes
from .pose import levelled

# Depth models round their output's sides, which changes its shape a little.
ASPECT_MISMATCH = 1.15
# Degrees. A camera that was tilted by less is not worth resampling its picture for.
LEAST_POSE = 0.3
_MIST_DOUBT = (
    "The depth is a Mist pass, which gives the right shape only with Start 0 and Linear Falloff. "
    "If it had others, as Blender's default has, render the Z pass instead."
)
_STACKINGS = {
    "color-top": "Colour over depth. ",
    "depth-top": "Depth over colour. ",
    "color-left": "Colour beside depth. ",
    "depth-left": "Depth beside colour. ",
}


@dataclass(frozen=True, eq=False)
class Reading:
    """`summary` and each of `doubts` are lines for the user. `light` is an HDR colour's full range."""

    rgbd: Rgbd
    summary: str
    doubts: tuple[str, ...] = ()
    light: np.ndarray | None = None


@dataclass(frozen=True)
class _Pair:
    color: Picture
    depth: Picture | None
    title: str
    note: str = ""
    doubts: tuple[str, ...] = ()

    def reading(self, rgbd: Rgbd, summary: str, *more_doubts: str) -> Reading:
        light = self.color.channels if self.color.is_linear else None
        return Reading(rgbd, self.note + summary, self.doubts + more_doubts, light)


def read_panorama(color: Path, depth: Path | None, settings: ImportSettings) -> Reading:
    """A 360° panorama from a colour and a depth file in either order, or from one file."""
    pair = _sorted_out(color, depth, settings)
    if not pair.color.covered and (sheet := cube_maps.find_sheet(pair.color)):
        depth_faces = sheet.faces(pair.depth) if pair.depth else None
        pair = _unfolded(pair, sheet.faces(pair.color), depth_faces)
    return _as_panorama(pair, settings)


def read_faces(paths: Sequence[Path], settings: ImportSettings) -> Reading:
    """A panorama from the six files of a cube map, in any order."""
    faces = cube_maps.front_first([decode(path) for path in paths])
    return _as_panorama(_unfolded(_Pair(faces[0], None, title(*paths)), faces, None), settings)


def read_pair(color: Path, depth: Path | None, settings: ImportSettings, as_flat: bool = False) -> Reading:
    """As `read_panorama`, but a picture of another shape, or with transparency, is flat and keeps its alpha.
    So is any picture, if `as_flat`."""
    pair = _sorted_out(color, depth, settings)
    alpha = pair.color.alpha
    is_opaque = alpha is None or (to_bytes(alpha[::4, ::4]) < 250).mean() < 0.001
    if layout.is_panorama(pair.color.aspect) and is_opaque and not as_flat:
        return _as_panorama(pair, settings)
    picture, origin = srgb(pair.color, keep_alpha=True), Origin(title=pair.title)
    if not pair.depth:
        level = np.full(picture.shape[:2], 0.5, np.float32)
        rgbd = Rgbd(picture, level, origin=origin, projection="flat")
        return pair.reading(rgbd, "A flat picture with no depth.")
    palette = _palette(pair.depth, settings)
    found = flat_depth(pair.depth, palette, settings)
    summary = f"A flat picture; in its depth, {near_end(found.meaning, palette)}."
    return pair.reading(Rgbd(picture, found.values, found.meaning, origin, "flat"), summary)


def _sorted_out(color: Path, depth: Path | None, settings: ImportSettings) -> _Pair:
    first = decode(color)
    if depth and depth != color:
        return _of_two(first, decode(depth), color, depth)
    if first.depth_pass and settings.stacking == "auto":
        return _Pair(first, first.depth_pass, title(color), "Colour and depth from the render's passes. ")
    stacking = settings.stacking
    if stacking == "auto":
        stacking = "none" if first.covered else layout.find_stacking(first)
    if stacking in _STACKINGS:
        halves = layout.halves(first, is_beside=stacking.endswith("left"))
        picture, values = halves if stacking.startswith("color") else halves[::-1]
        # Video frames squeeze both halves into 2:1.
        if layout.is_panorama(first.aspect):
            height = len(first.values)
            stretched = cv2.resize(
                as_opencv(picture.values), (2 * height, height), interpolation=cv2.INTER_CUBIC
            )
            picture = picture.with_values(np.atleast_3d(stretched))
            values = values.with_values(nearest(values.values, height))
        return _Pair(replace(picture, covered=None), values, title(color), _STACKINGS[stacking])
    if depth:
        raise UserError(
            f"{first.name} was given as both colour and depth.", "Choose its depth file, or give it alone."
        )
    return _Pair(first, None, title(color))


def _of_two(first: Picture, second: Picture, color: Path, depth: Path) -> _Pair:
    # A render that comes with another picture gives whichever of its passes that picture is not.
    if second.depth_pass and not (layout.depth_palette(first) and not first.depth_pass):
        second = second.depth_pass
    elif first.depth_pass and not layout.depth_palette(second):
        first = first.depth_pass
    if not 1 / ASPECT_MISMATCH < first.aspect / second.aspect < ASPECT_MISMATCH:
        raise UserError(
            f"{first.name} ({first.size}) and {second.name} ({second.size}) have different shapes.",
            "Choose the depth map that was made from this picture; its size may differ, but not its shape.",
        )
    if layout.is_swapped(first, second):
        return _Pair(second, first, title(depth), f"{second.name} is the colour, {first.name} the depth. ")
    return _Pair(first, second, title(color))


def _unfolded(pair: _Pair, faces: list[Picture], depth_faces: list[Picture] | None) -> _Pair:
    cube = cube_maps.fit_faces(faces)
    doubt = "The cube's faces do not join. Check that they are of one cube, with its four sides upright."
    return _Pair(
        cube_maps.unfolded(faces, cube),
        cube_maps.along_rays(cube_maps.unfolded(depth_faces, cube, is_depth=True)) if depth_faces else None,
        pair.title,
        f"{pair.note}A cube map. ",
        () if cube.is_joined else (doubt,),
    )


def _as_panorama(pair: _Pair, settings: ImportSettings) -> Reading:
    covered = pair.color.covered
    is_fisheye = settings.stacking == "auto" and layout.is_dual_fisheye(pair.color)
    if not covered and (is_fisheye or not layout.is_panorama(pair.color.aspect)):
        raise layout.not_a_panorama(pair.color)
    if not covered and max(map(abs, pose := pair.color.pose)) > LEAST_POSE:
        note = f"{pair.note}Levelled, as its GPano pose says. "
        turned = levelled(pair.depth, *pose, cv2.INTER_NEAREST) if pair.depth else None
        pair = replace(pair, color=levelled(pair.color, *pose, cv2.INTER_CUBIC), depth=turned, note=note)
    color, origin, depth = srgb(pair.color), Origin(title=pair.title), pair.depth
    palette = _palette(depth, settings) if depth else "grey"
    if covered:
        color = partial.completed(color, covered)
        note = (
            f"It covers {360 * covered[2]:.0f}°×{180 * covered[3]:.0f}°; the rest is filled in, for Repaint. "
        )
        pair = replace(pair, note=pair.note + note)
    elif doubts.is_unjoined(color):
        doubt = (
            f"{pair.color.name} may not be a 360° picture: its edges and poles do not join. "
            "If it holds both colour and depth, set Stacking (--stacking)."
        )
        pair = replace(pair, doubts=(*pair.doubts, doubt))
    if depth and (found := panorama_depth(depth, palette, color, settings, covered)):
        lines = [_MIST_DOUBT] if depth.is_mist else []
        lines += doubted(found, palette, settings)
        is_gap = (found.values == 0) & (found.meaning.zero != "value")
        if doubts.is_misaligned(color, np.where(is_gap, np.float32(np.nan), found.values)):
            lines.append(
                f"{depth.name} may belong to another picture: its outlines do not follow this one's. "
                "Choose its own depth, neither turned nor mirrored, or import the picture alone."
            )
        return pair.reading(
            Rgbd(color, found.values, found.meaning, origin, facts=Facts(covered=covered)),
            described(found, palette),
            *lines,
        )
    rgbd = replace(dome(color, pair.title), facts=Facts(has_depth=False, covered=covered))
    shape = f"this is a level floor blending into a dome {DOME_RADIUS:g} m away."
    if not depth:
        return pair.reading(rgbd, f"No depth was given, so {shape}")
    doubt = f"{depth.name} holds one value all over. Export the depth again, with its whole range."
    return pair.reading(rgbd, f"With no depth to go by, {shape}", doubt)


def _palette(depth: Picture, settings: ImportSettings) -> str:
    palette = layout.depth_palette(depth) if settings.color_map == "auto" else settings.color_map
    if not palette:
        raise UserError(
            f"{depth.name} is not a depth map: it is neither grey nor drawn with a known colour map.",
            "Choose the depth file, or set Colour Map if this is the one.",
        )
    return palette
