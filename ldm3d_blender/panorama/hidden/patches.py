"""The hidden layers as triangles: one flat polygon for each surface in each tile.

A polygon joins the outermost samples of its surface, so it follows an outline with a straight edge and never
stretches from one surface to another. A surface that is bent, or not convex, is cut in quarters.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...imaging.arrays import Floats, Ints, Mask
from ..mesh.layered.surface import SAME_SURFACE
from ..mesh.world_mesh import WorldMesh
from .layers import HiddenLayers
from .tiles import CELLS, TEXELS, ZOOM, to_atlas

# Shares of the distance: how far a polygon may stray from its surface, and how far behind that it is put,
# so that where the panorama shows the same surface, the panorama wins.
_FLAT, _SET_BACK = 0.015, 0.015
# Anticlockwise as the head sees them, down and right. None lies along a row, a column or a diagonal.
_TURNS = np.radians(22.5 + 45 * np.arange(8))
_OUTWARD = np.stack([-np.sin(_TURNS), np.cos(_TURNS)])


@dataclass(frozen=True, eq=False)
class Patches:
    """`triangles`, (count, 3), are flat indices of the samples of `hidden`."""

    hidden: HiddenLayers
    triangles: Ints

    @classmethod
    def of(cls, hidden: HiddenLayers, far: float, most: int) -> "Patches":
        """At most `most` triangles: the polygons that show the most that is new for each of theirs."""
        is_solid = np.linalg.norm(hidden.points(), axis=-1) * (1 + 4 * _SET_BACK) < far
        samples: Ints = np.arange(hidden.distance.size).reshape(hidden.distance.shape)
        open_, found = is_solid, []
        while samples.shape[1] > 2:
            corners, gains, open_ = _polygons(samples, open_, hidden)
            found.append((corners, gains))
            samples, open_ = _quartered(samples), _quartered(open_)
            kept = (open_ & hidden.is_new.take(samples)).any(axis=(1, 2))
            samples, open_ = samples[kept], open_[kept]
        corners, gains = map(np.concatenate, zip(*found, strict=True))
        fans = np.stack(np.broadcast_arrays(corners[:, :1], corners[:, 1:-1], corners[:, 2:]), axis=-1)
        has_area = _doubled_area(*np.divmod(fans % (CELLS + 1) ** 2, CELLS + 1)) > 0
        counts = has_area.sum(axis=1)
        order = np.argsort(-gains / counts.clip(1), kind="stable")
        order = order[np.cumsum(counts[order]) <= most]
        return cls(hidden, fans[order][has_area[order]])

    def added_to(self, mesh: WorldMesh) -> WorldMesh:
        """Their pictures go below the part of the mesh's fill that it uses."""
        if not len(self.triangles):
            return mesh
        assert mesh.fill is not None
        used, corners = np.unique(self.triangles.ravel(), return_inverse=True)
        points = self.hidden.points().reshape(-1, 3)[used]
        distances = np.linalg.norm(points, axis=1)
        tile, row, column = np.unravel_index(self.triangles.ravel(), self.hidden.distance.shape)
        shown, place = np.unique(tile, return_inverse=True)

        old_height, width = mesh.fill.shape[:2]
        is_fill = np.repeat(mesh.is_fill, mesh.face_sizes)
        down = (1 - mesh.uv[:, 1]) * old_height
        top = min(int(down[is_fill].max(initial=0)) + 2, old_height)
        atlas = to_atlas(self.hidden.color[shown], across := width // TEXELS)
        # Compressed textures are made of blocks of four.
        margins = (0, -(top + len(atlas)) % 4), (0, width - atlas.shape[1]), (0, 0)
        fill = np.concatenate([mesh.fill[:top], np.pad(atlas, margins, "edge")])
        old_uv = np.column_stack([mesh.uv[:, 0], np.where(is_fill, 1 - down / len(fill), mesh.uv[:, 1])])
        x, y = place % across * TEXELS + 1 + ZOOM * column, top + place // across * TEXELS + 1 + ZOOM * row
        count = len(self.triangles)
        return replace(
            mesh,
            directions=np.concatenate([mesh.directions, points / distances[:, None]]),
            distances=np.concatenate([mesh.distances, distances * np.float32(1 + _SET_BACK)]),
            face_sizes=np.concatenate([mesh.face_sizes, np.full(count, 3, np.int32)]),
            corners=np.concatenate([mesh.corners, corners + len(mesh.distances)]).astype(np.int32),
            uv=np.concatenate([old_uv, np.column_stack([x / width, 1 - y / len(fill)])]).astype(np.float32),
            is_fill=np.concatenate([mesh.is_fill, np.ones(count, bool)]),
            fill=fill,
            true_fill=count,
        )


def _polygons(samples: Ints, is_open: Mask, hidden: HiddenLayers) -> tuple[Ints, Floats, Mask]:
    """For squares of samples: eight corners and the gain of each polygon, and the samples still to cover."""
    side, disparity = samples.shape[1], np.reciprocal(hidden.distance.take(samples))
    labels = _surfaces(disparity, is_open).reshape(len(samples), side * side)
    samples, disparity = samples.reshape(labels.shape), disparity.reshape(labels.shape)
    is_new = hidden.is_new.take(samples) & is_open.reshape(labels.shape)
    square, label = np.divmod(
        np.unique((np.arange(len(labels))[:, None] * side**2 + labels)[is_new]), side**2
    )
    is_in, disparity = labels[square] == label[:, None], disparity[square]
    rows, columns = np.divmod(np.arange(side * side), side)
    outermost = np.column_stack(
        [np.where(is_in, down * rows + right * columns, -np.inf).argmax(axis=1) for down, right in _OUTWARD.T]
    )

    # Disparity is linear over a plane. The ridge keeps the fit defined for samples in a line.
    basis = np.column_stack([np.ones(side * side), rows, columns])
    moments = (is_in @ (basis[:, :, None] * basis[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    planes = np.linalg.solve(moments + 1e-6 * np.eye(3), ((is_in * disparity) @ basis)[..., None])[..., 0]
    is_flat = (abs(planes @ basis.T / disparity - 1) * is_in).max(axis=1, initial=0) < _FLAT
    # Pick's theorem gives the samples that a polygon covers.
    y, x = rows[outermost], columns[outermost]
    on_border = np.gcd(y - np.roll(y, 1, axis=1), x - np.roll(x, 1, axis=1)).sum(axis=1)
    surplus = (_doubled_area(y, x) + on_border) / 2 + 1 - is_in.sum(axis=1)
    is_done = (is_flat & (abs(surplus) <= side // 4)) | (side == 3)

    left = np.zeros(labels.shape, bool)
    np.logical_or.at(left, square[~is_done], is_in[~is_done])
    corners, gains = samples[square[:, None], outermost], (is_in & is_new[square]).sum(axis=1)
    return corners[is_done], gains[is_done], left.reshape(is_open.shape)


def _surfaces(disparity: Floats, is_open: Mask) -> np.ndarray:
    """Connected components in each square: every sample gets the least index on its surface."""
    side = disparity.shape[1]
    labels = np.tile(np.arange(side * side, dtype=np.uint8).reshape(side, side), (len(disparity), 1, 1))
    pairs = [(np.s_[:, 1:], np.s_[:, :-1]), (np.s_[:, :, 1:], np.s_[:, :, :-1])]
    is_joined = [
        is_open[a] & is_open[b] & _is_continuous(disparity, axis) for axis, (a, b) in enumerate(pairs, 1)
    ]
    while True:
        before = labels.copy()
        for (a, b), joined in zip(pairs, is_joined, strict=True):
            np.minimum(labels[a], labels[b], out=labels[a], where=joined)
            np.minimum(labels[b], labels[a], out=labels[b], where=joined)
        if np.array_equal(labels, before):
            return labels


def _is_continuous(disparity: Floats, axis: int) -> Mask:
    """For each pair of neighbours along an axis: the step is small, or as steep as the next on a slope."""
    values = np.moveaxis(disparity, axis, -1)
    steps, near = np.diff(values), np.maximum(values[..., 1:], values[..., :-1])
    is_even = np.pad(abs(np.diff(steps)) < abs(steps[..., 1:]) / 8, ((0, 0), (0, 0), (1, 1)))
    # Leaves are evenly spaced by chance, but not in the next line too.
    is_even &= np.roll(is_even, 1, axis=1) & np.roll(is_even, -1, axis=1)
    is_joined = (abs(steps) < SAME_SURFACE / 2 * near) | is_even[..., 1:] | is_even[..., :-1]
    return np.moveaxis(is_joined, -1, axis)


def _quartered(squares: np.ndarray) -> np.ndarray:
    half = squares.shape[1] // 2
    halves = slice(half + 1), slice(half, None)
    return np.concatenate([squares[:, rows, columns] for rows in halves for columns in halves])


def _doubled_area(rows: Ints, columns: Ints) -> Ints:
    """Of polygons whose corners run along the last axis: positive if anticlockwise, with rows going down."""
    return np.asarray(
        (rows * np.roll(columns, -1, axis=-1) - columns * np.roll(rows, -1, axis=-1)).sum(axis=-1)
    )
