"""Cube maps: finding the six faces, how they fit together, and the panorama that they make."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...errors import UserError
from ...imaging.arrays import Floats
from ...imaging.resample import subsample
from ..shape.measured.scene_fit import Probes
from ..sphere import direction, latitudes, longitudes
from .depth.meaning import READINGS
from .picture import STRIP, Picture, as_opencv, srgb

# Larger faces would make a panorama past the size limit.
MAX_FACE = 4096
# For the front, right, back, left, top and bottom faces: where each looks, its right and its down.
FRAMES = np.array(
    [
        [[0, 1, 0], [1, 0, 0], [0, 0, -1]],
        [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
        [[0, -1, 0], [-1, 0, 0], [0, 0, -1]],
        [[-1, 0, 0], [0, 1, 0], [0, 0, -1]],
        [[0, 0, 1], [1, 0, 0], [0, 1, 0]],
        [[0, 0, -1], [1, 0, 0], [0, -1, 0]],
    ],
    np.float32,
)
# Levels out of 255 over which the empty cells of a cross may vary.
BLANK = 8
# Faces join if their edges differ by less than this share of what any two edges do, and by less than this
# many times what lines as far apart do within a face.
JOINED, SMOOTHLY = 0.5, 1.7
_FRONT = re.compile(r"(^|[\W_])(front|ft|f|pz|pos_?z|\+z)([\W_]|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Cube:
    """For each of FRAMES, which face it is and how many quarter turns anticlockwise set it upright."""

    order: tuple[int, ...]
    turns: tuple[int, ...]
    is_joined: bool


@dataclass(frozen=True)
class Sheet:
    """One picture's faces: cells (row, column) of a grid, in the usual order for FRAMES."""

    rows: int
    columns: int
    cells: tuple[tuple[int, int], ...]

    @property
    def is_cross(self) -> bool:
        return self.rows * self.columns > len(FRAMES)

    def cell(self, picture: Picture, row: int, column: int) -> Picture:
        height, width = picture.values.shape[:2]
        side = min(height // self.rows, width // self.columns)
        top, left = row * height // self.rows, column * width // self.columns
        values = picture.values[top : top + side, left : left + side]
        # An upright cross hangs the back face beneath the bottom one, upside down.
        return picture.with_values(values[::-1, ::-1] if self.is_cross and row == 3 else values)

    def faces(self, picture: Picture) -> list[Picture]:
        return [self.cell(picture, *each) for each in self.cells]


def find_sheet(picture: Picture) -> Sheet | None:
    """The layout of a cross, a strip or a 3×2 grid, if the picture is one."""
    grids = [(3, 4), (4, 3), (1, 6), (6, 1), (2, 3), (3, 2)]
    rows, columns = min(grids, key=lambda grid: abs(np.log(picture.aspect * grid[0] / grid[1])))
    if abs(picture.aspect * rows / columns - 1) > 0.01 or len(picture.values) < 8 * rows:
        return None
    if rows * columns == len(FRAMES):
        # Most run +X, -X, +Y, -Y, +Z, -Z; `fit_faces` finds any other order.
        sheet = Sheet(rows, columns, tuple(divmod(each, columns) for each in (4, 0, 5, 1, 2, 3)))
        return sheet if fit_faces(sheet.faces(picture)).is_joined else None
    grid = Sheet(rows, columns, ())
    insides = {each: _inside(grid.cell(picture, *each)) for each in np.ndindex(rows, columns)}
    if rows == 4:
        cells = [(1, 1), (1, 2), (3, 1), (1, 0), (0, 1), (2, 1)]
    else:
        blank = np.median([insides[row, column] for row in (0, 2) for column in range(4)])
        arms = [max((1, 0, 2, 3), key=lambda at: abs(insides[row, at] - blank).mean() // 2) for row in (0, 2)]
        cells = [*((1, (arms[0] + each) % 4) for each in range(4)), (0, arms[0]), (2, arms[1])]
    empty = np.stack([inside for each, inside in insides.items() if each not in cells])
    is_cross = np.ptp(empty) <= BLANK < max(abs(insides[each] - empty.mean()).max() for each in cells)
    return Sheet(rows, columns, tuple(cells)) if is_cross else None


def _inside(cell: Picture) -> np.ndarray:
    """Brightness at 12×12 places, clear of the edges where JPEG rings."""
    at = (np.linspace(0.15, 0.85, 12) * len(cell.values)).astype(int)
    return np.asarray(srgb(cell.with_values(cell.values[at[:, None], at])).mean(axis=-1))


def front_first(faces: Sequence[Picture]) -> list[Picture]:
    """Six files' faces. Content cannot tell which side is the front, so that alone goes by name."""
    for face in faces:
        if face.values.shape[:2] != (len(faces[0].values),) * 2:
            raise UserError(
                f"{face.name} ({face.size}) is not a face of the same cube as the other five files.",
                "Choose six square pictures of one size.",
            )
    if len({face.values.dtype for face in faces}) > 1:
        raise UserError("The six faces differ in bit depth.", "Save them all in one format.")
    return sorted(faces, key=lambda face: (not _FRONT.search(face.name), face.name))


def fit_faces(faces: Sequence[Picture]) -> Cube:
    """The arrangement whose twelve edges match best, by exhaustive search. The four sides are taken to be
    upright, and the earliest of them is the front."""
    # One line in, because JPEG bleeds the next cell of a sheet into the outermost.
    edges, inner = _lines(faces, 1), _lines(faces, 4)
    # Edges are numbered clockwise from the top, and run clockwise, so those that meet run against each other.
    misfits = abs(edges[:, :, None, None] - edges[:, :, ::-1]).mean(axis=(-1, -2))
    steps, turns = np.arange(4), np.arange(4)[:, None]
    found = []
    for order in itertools.permutations(range(6)):
        ring, (top, bottom) = np.array(order[:4]), order[4:]
        if ring[0] == ring.min():
            above = misfits[ring, 0, top, (2 - steps + turns) % 4].sum(axis=1)
            below = misfits[ring, 2, bottom, (steps + turns) % 4].sum(axis=1)
            total = misfits[ring, 1, np.roll(ring, -1), 3].sum() + above.min() + below.min()
            found.append((float(total) / 12, order, (0, 0, 0, 0, int(above.argmin()), int(below.argmin()))))
    misfit, order, upright = min(found)
    limit = min(JOINED * misfits.mean(), SMOOTHLY * abs(edges - inner).mean() + 1)
    return Cube(order, upright, bool(misfit < limit))


def _lines(faces: Sequence[Picture], inset: int) -> Floats:
    """(face, edge, 32, 3): the sRGB levels along each edge, `inset` pixels in from it."""
    lines = [np.rot90(face.channels, turn)[: inset + 1][-1] for face in faces for turn in range(4)]
    levels = srgb(faces[0].with_values(np.stack(np.broadcast_arrays(*lines)))).astype(np.float32)
    return np.asarray(cv2.resize(levels, (32, 24), interpolation=cv2.INTER_AREA), np.float32).reshape(
        6, 4, 32, 3
    )


def along_rays(depth: Picture) -> Picture:
    """Unfolded depth as distance along each ray, if it fits a place better as the faces' Z buffers."""
    values = depth.channels[..., 0].astype(np.float32)
    if depth.values.dtype.kind == "u":
        values[values == np.iinfo(depth.values.dtype).max] = 0
    small = subsample(values, 256)
    small = np.where((small > 0) & (small < 1e9), small, np.float32(np.nan))
    if np.isnan(small).all():
        return depth
    stored, turned = (each / np.nanmax(each) for each in (small, small * _obliquity(len(small))))
    as_stored = max(Probes(stored, 0).fit(*each).score for each in READINGS)
    if Probes(turned, 0).fit("linear", "dark").score <= as_stored:
        return depth
    return depth.with_values((values * _obliquity(len(values)))[..., None])


def _obliquity(height: int) -> Floats:
    """The length of each pixel's ray to a cube whose faces are 1 away."""
    latitude, longitude = latitudes(height)[:, None], longitudes(2 * height)
    level = np.cos(latitude) * np.maximum(abs(np.sin(longitude)), abs(np.cos(longitude)))
    return np.asarray(1 / np.maximum(level, abs(np.sin(latitude))))


def unfolded(faces: Sequence[Picture], cube: Cube, is_depth: bool = False) -> Picture:
    """The equirectangular picture, four faces wide. Depth is never blended."""
    side = min(len(faces[0].values), MAX_FACE)
    kind = as_opencv(faces[0].values[:1]).dtype
    count = max(face.channels.shape[2] for face in faces)
    atlas = np.empty((6 * side, side, count), kind)
    for place, (index, turn) in enumerate(zip(cube.order, cube.turns, strict=True)):
        upright = as_opencv(np.rot90(faces[index].channels, turn))
        shrunk = cv2.resize(
            upright, (side, side), interpolation=cv2.INTER_NEAREST if is_depth else cv2.INTER_AREA
        )
        atlas[place * side : (place + 1) * side] = np.atleast_3d(shrunk)
    values = np.empty((2 * side, 4 * side, count), kind)
    for top in range(0, 2 * side, STRIP):
        rays = direction(longitudes(4 * side), latitudes(2 * side)[top : top + STRIP, None])
        place = (rays @ FRAMES[:, 0].T).argmax(axis=-1)
        ahead, right, down = np.einsum("hwij,hwj->ihw", FRAMES[place], rays)
        x, y = (((each / ahead + 1) * (side / 2) - 0.5).clip(0, side - 1) for each in (right, down))
        y += place * side
        strip = cv2.remap(atlas, x, y, cv2.INTER_NEAREST if is_depth else cv2.INTER_LINEAR)
        values[top : top + STRIP] = np.atleast_3d(strip)
    return faces[0].with_values(values)
