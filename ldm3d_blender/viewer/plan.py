"""Floor plans: the worlds seen from above, cut off below the eye, as an architect's section is."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from PIL import Image, ImageFilter

from ..imaging.arrays import Bytes, Doubles, Floats, Ints, Mask
from ..imaging.triangles import covered_pixels
from .survey import Survey, encoded

# In eye heights, which suits a world of any size: where the section is cut, how far a stop's plan reaches,
# and how close two eyes are when their worlds were merely left at one place.
_CUT, _MOST_REACH, _STACKED = 0.8, 7.0, 0.3
# In eye heights under the eye: what lies deeper is a view from a balcony.
_DEEPEST = 1.5
# The sine of the flattest angle at which a surface was really seen. Flatter ones are drawn beneath.
_GRAZING = 0.08
_SIDE, _MARGIN = 520, 0.09
# A view through a window or a crack is narrower than this many of the sectors around the eye.
_SECTORS, _SLIVER = 180, 7


@dataclass(frozen=True)
class Section:
    """A stop's ground, on a grid of its own, between `low` and `high` in X and Y. Row 0 is toward +Y."""

    eye: Doubles
    eye_height: float
    low: Doubles
    high: Doubles
    colors: Bytes
    covered: Mask


def section(survey: Survey) -> Section | None:
    height = float(np.linalg.norm(survey.eye - survey.floor))
    corners = np.concatenate([each.corners for each in survey.layers]) - survey.eye.astype(np.float32)
    tops = np.maximum(np.maximum(corners[:, 0, 2], corners[:, 1, 2]), corners[:, 2, 2])
    faces = np.flatnonzero((tops < (_CUT - 1) * height) & (tops > -_DEEPEST * height))
    is_real = _faces_the_eye(corners[faces])
    # What the eye saw gives the outline; the fill only closes the gaps behind furniture.
    seen = corners[faces[is_real & (faces < len(survey.layers[0].corners))], :, :2].reshape(-1, 2)
    if not len(seen):
        return None
    reach = _reach(seen, _MOST_REACH * height)
    inside = seen[np.hypot(*seen.T) <= reach[_sector(seen)]]
    low, high = inside.min(axis=0, initial=-height / 4), inside.max(axis=0, initial=height / 4)
    step = (high - low).max() / _SIDE
    width, rows = np.ceil((high - low) / step).astype(int).tolist()
    faces = faces[np.lexsort((tops[faces], is_real))]
    flat = (corners[faces, :, :2] - (low[0], high[1])) / (step, -step)
    pixels, drawn, weights = covered_pixels(flat.astype(np.float32), (width, rows))
    colors, covered = np.zeros((rows * width, 3), np.uint8), np.zeros(rows * width, bool)
    places = np.column_stack([low[0] + pixels % width * step, high[1] - pixels // width * step])
    covered[pixels] = np.hypot(*places.T) <= reach[_sector(places)]
    own = faces[drawn]
    for layer in survey.layers:
        here = (own >= 0) & (own < len(layer.uv))
        uv = np.einsum("nk,nkj->nj", weights[here], layer.uv[own[here]])
        x, y = (uv * layer.picture.size).astype(np.intp).clip(0, np.subtract(layer.picture.size, 1)).T
        colors[pixels[here]] = np.asarray(layer.picture)[y, x]
        own = own - len(layer.uv)
    eye = survey.eye
    return Section(
        eye,
        height,
        low + eye[:2],
        high + eye[:2],
        colors.reshape(rows, width, 3),
        covered.reshape(rows, width),
    )


def storeys(sections: dict[str, Section], glides: set[frozenset[str]]) -> list[list[str]]:
    """The ids of the stops that share each plan: those that a glide joins, and those that stand side by side.

    Worlds that were left at one place are not in their true positions, whatever lies beside them.
    """
    pairs = list(combinations(sections, 2))
    loose = [(a, b) for a, b in pairs if frozenset((a, b)) not in glides]
    stacked = {each for a, b in loose if _are_stacked(sections[a], sections[b]) for each in (a, b)}
    groups = {each: [each] for each in sections}
    for a, b in pairs:
        is_beside = stacked.isdisjoint((a, b)) and _are_adjacent(sections[a], sections[b])
        if is_beside or frozenset((a, b)) in glides:
            joined = [each for each in sections if each in groups[a] + groups[b]]
            groups |= dict.fromkeys(joined, joined)
    return [group for each, group in groups.items() if group[0] == each]


def draw(sections: list[Section]) -> tuple[bytes, list[float]]:
    """A WebP, and its left, top, width and height in glTF's X and Z. Each spot comes from the nearest eye."""
    low, high = np.min([each.low for each in sections], 0), np.max([each.high for each in sections], 0)
    # A corridor gets a wider picture, with room for names.
    margin = np.maximum(_MARGIN * (high - low).max(), (0.6 * (high - low).max() - (high - low)) / 2)
    low, high = low - margin, high + margin
    width, rows = np.rint((high - low) / (high - low).max() * _SIDE).astype(int).tolist()
    x, y = np.meshgrid(np.linspace(low[0], high[0], width), np.linspace(high[1], low[1], rows))
    colors, nearest = np.full((rows, width, 3), 255, np.uint8), np.full((rows, width), np.inf)
    for each in sections:
        across, down = (
            (x - each.low[0]) / (each.high - each.low)[0],
            (each.high[1] - y) / (each.high - each.low)[1],
        )
        inside = (across >= 0) & (across < 1) & (down >= 0) & (down < 1)
        at = tuple(
            (share * side).astype(int).clip(0, side - 1)
            for share, side in zip((down, across), each.covered.shape, strict=True)
        )
        distance = np.where(inside & each.covered[at], np.hypot(x - each.eye[0], y - each.eye[1]), np.inf)
        colors[distance < nearest] = each.colors[at][distance < nearest]
        nearest = np.minimum(nearest, distance)
    picture = Image.fromarray(colors)
    # The mask grows into the white around it, which draws the walls.
    walls = Image.fromarray(np.isfinite(nearest)).convert("L").filter(ImageFilter.GaussianBlur(3))
    picture.putalpha(walls.point(lambda level: min(max(level - 20, 0) * 8, 255)))
    return encoded(picture, "WEBP"), [low[0], -high[1], *(high - low)]


def _faces_the_eye(corners: Floats) -> Mask:
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(normals, axis=1) * np.linalg.norm(corners[:, 0], axis=1)
    return np.asarray(abs(np.einsum("ij,ij->i", normals, corners[:, 0])) > _GRAZING * lengths)


def _sector(points: Floats | Doubles) -> Ints:
    return np.asarray((np.arctan2(*points.T) / (2 * np.pi) + 0.5) * _SECTORS, np.intp) % _SECTORS


def _reach(points: Floats, most: float) -> Doubles:
    """How far the ground goes in each sector, after a morphological opening that takes slivers off."""
    reach = np.zeros(_SECTORS)
    np.maximum.at(reach, _sector(points), np.hypot(*points.T).astype(float))
    # A coarse mesh has no vertex in some sectors.
    reach[reach == 0] = most
    for extreme in (np.min, np.max):
        reach = extreme([np.roll(reach, shift - _SLIVER // 2) for shift in range(_SLIVER)], axis=0)
    # With room for a corner, which the opening has blunted.
    return np.asarray(np.minimum(1.15 * reach, most))


def _are_stacked(a: Section, b: Section) -> bool:
    return bool(np.linalg.norm(a.eye[:2] - b.eye[:2]) < _STACKED * a.eye_height) and _are_level(a, b)


def _are_adjacent(a: Section, b: Section) -> bool:
    return bool((np.maximum(a.low - b.high, b.low - a.high) < a.eye_height).all()) and _are_level(a, b)


def _are_level(a: Section, b: Section) -> bool:
    return bool(abs((a.eye[2] - a.eye_height) - (b.eye[2] - b.eye_height)) < a.eye_height)
