"""What the eye sees of a set of triangles, on the equirectangular grid. Axes are in `sphere`."""

from collections.abc import Iterator

import numpy as np

from ...imaging.arrays import Doubles, Floats, Ints

# Pixels. Closes the cracks that rounding would open along shared edges.
_OVERLAP = 1e-3
_BATCH = 1 << 20


def rasterise(triangles: Doubles, height: int) -> tuple[Floats, Ints]:
    """The disparity and index of the nearest triangle in each pixel, (height, 2 * height); 0 and -1 if none.

    `triangles` is (count, corner, xyz), measured from the eye; either side is seen. This is a scanline
    z-buffer along meridians, on which each edge's plane through the eye bounds the latitude exactly.
    """
    width = 2 * height
    edges = np.cross(np.roll(triangles, -1, axis=1), np.roll(triangles, -2, axis=1))
    volumes = np.einsum("ij,ij->i", edges[:, 0], triangles[:, 0])
    seen = np.flatnonzero(abs(volumes) > 1e-12 * np.linalg.norm(triangles, axis=2).prod(axis=1))
    # A ray's products with these are its barycentric coordinates over its distance.
    edges = edges[seen] / volumes[seen, None, None]
    planes = edges.sum(axis=1)
    longitude = ((np.arange(width) + 0.5) / width - 0.5) * 2 * np.pi
    latitude = (0.5 - (np.arange(height) + 0.5) / height) * np.pi
    east, north, level, rise = np.sin(longitude), np.cos(longitude), np.cos(latitude), np.sin(latitude)
    nearest = np.zeros(height * width, np.int64)
    for face, column in _counting(*_columns(triangles[seen], width)):
        column %= width
        along = edges[face, :, 0] * east[column, None] + edges[face, :, 1] * north[column, None]
        ahead = planes[face, 0] * east[column] + planes[face, 1] * north[column]
        for span, row in _counting(*_rows(along, edges[face, :, 2], height)):
            disparity = (ahead[span] * level[row] + planes[face[span], 2] * rise[row]).astype(np.float32)
            # Positive floats sort as their bits do, so one maximum carries the triangle along.
            keys = disparity.view(np.int32).astype(np.int64) << 32 | seen[face[span]] + 1
            np.maximum.at(nearest, row * width + column[span], keys)
    grid = nearest.reshape(height, width)
    return (grid >> 32).astype(np.int32).view(np.float32), (grid & 0xFFFFFFFF).astype(np.intp) - 1


def _columns(triangles: Doubles, width: int) -> tuple[Ints, Ints]:
    """The first and last column of each triangle: all of them if it surrounds a pole."""
    places = np.sort((np.arctan2(triangles[..., 0], triangles[..., 1]) / (2 * np.pi) + 0.5) * width - 0.5)
    gaps = (np.roll(places, -1, axis=1) - places) + (0, 0, width)
    widest = gaps.max(axis=1)
    left = places[np.arange(len(places)), (gaps.argmax(axis=1) + 1) % 3]
    first = np.ceil(left - _OVERLAP)
    last = np.where(widest > width / 2 + 1, np.floor(left + width - widest + _OVERLAP), first + width - 1)
    return first.astype(np.intp), last.astype(np.intp)


def _rows(along: Doubles, up: Doubles, height: int) -> tuple[Ints, Ints]:
    """The first and last row in which `along + up * tan(latitude)` is positive for all three edges."""
    crossing = (0.5 - np.arctan2(np.where(up < 0, along, -along), abs(up)) / np.pi) * height - 0.5
    first = np.ceil(np.where(up < 0, crossing, 0).max(axis=1) - _OVERLAP)
    last = np.floor(np.where(up < 0, height - 1, crossing).min(axis=1) + _OVERLAP)
    return first.clip(0).astype(np.intp), last.clip(max=height - 1).astype(np.intp)


def _counting(first: Ints, last: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Every whole number from each `first` to its `last`, with the index of its range, in batches."""
    counts = (last - first + 1).clip(0)
    ends = np.cumsum(counts)
    for batch in np.split(np.arange(len(counts)), np.flatnonzero(np.diff(ends // _BATCH)) + 1):
        if len(owner := np.repeat(batch, counts[batch])):
            yield (
                owner,
                last[owner] + 1 - (ends[owner] - ends[batch[-1]] + len(owner)) + np.arange(len(owner)),
            )
