"""Weighted least squares over a panorama's pixels and the links between them: the screened Poisson equation.

A map of links is (2, height, width): from each pixel to the one below it, and to the one on its right. The
right edge is linked to the left, and the bottom row's downward links count for nothing.
"""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from ....imaging.arrays import Floats
from ....imaging.filters import Map, shifted

# A grid with this few rows is solved directly.
COARSEST = 8
JACOBI_DAMPING = 0.8
# Blocks of pixels that move as one are stiffer than the smooth field that they stand for.
COARSE_STIFFNESS = 0.6


@dataclass(frozen=True, eq=False)
class Term:
    """The cost weight × (x − target)², summed over pixels or over links. Terms add up to a term."""

    weight: np.ndarray
    target: np.ndarray

    def __add__(self, other: "Term") -> "Term":
        weight = self.weight + other.weight
        return Term(weight, (self.weight * self.target + other.weight * other.target) / weight)


def far_ends(values: Map) -> Map:
    """The value at the far end of each link."""
    return cast(Map, np.stack([shifted(values, 1, 0), shifted(values, 0, 1)]))


def differences(values: np.ndarray) -> Floats:
    """The rise along each link."""
    return np.asarray(far_ends(values) - values, np.float32)


def solve(start: Floats, pixels: Term, links: Term, iterations: int) -> Floats:
    """The map whose values best suit `pixels`, and whose differences best suit `links`.

    Conjugate gradients from `start`, preconditioned by one V-cycle of aggregation multigrid. The height is
    a power of two, and some pixel has a positive weight.
    """
    grid = _Grid(
        np.broadcast_to(pixels.weight, start.shape).astype(np.float32), links.weight.astype(np.float32)
    )
    pulls = _inflow(*(grid.links * (links.target - differences(start))))
    residual = (grid.pixels * (pixels.target - start) + pulls).astype(np.float32)
    values, search, last = start.astype(np.float32), np.zeros_like(residual), np.float32(1)
    for _ in range(iterations):
        guess = grid.cycle(residual)
        if (progress := np.vdot(residual, guess)) < 1e-7:
            break
        search = guess + progress / last * search
        response = grid.apply(search)
        length = progress / np.vdot(search, response)
        values += length * search
        residual -= length * response
        last = progress
    return values


class _Grid:
    """The normal equations at one resolution."""

    def __init__(self, pixels: Floats, links: Floats) -> None:
        links[0, -1] = 0
        self.pixels, self.links = pixels, links
        down, right = links
        diagonal = pixels + down + np.roll(down, 1, axis=0) + right + np.roll(right, 1, axis=1)
        self.step = np.float32(JACOBI_DAMPING) / diagonal
        self.coarser: _Grid | None = None
        if len(pixels) > COARSEST:
            between = down[1::2, ::2] + down[1::2, 1::2], right[::2, 1::2] + right[1::2, 1::2]
            self.coarser = _Grid(_pooled(pixels), np.float32(COARSE_STIFFNESS) * np.stack(between))
        else:
            units = np.eye(pixels.size).reshape(-1, *pixels.shape)
            self.inverse = np.linalg.inv(self.apply(units).reshape(pixels.size, -1))

    def apply(self, values: np.ndarray) -> Floats:
        down = self.links[0] * (np.roll(values, -1, axis=-2) - values)
        right = self.links[1] * (np.roll(values, -1, axis=-1) - values)
        return np.asarray(self.pixels * values + _inflow(down, right))

    def cycle(self, residual: Floats) -> Floats:
        if not self.coarser:
            return np.asarray(self.inverse @ residual.ravel(), np.float32).reshape(residual.shape)
        values = self.step * residual
        coarse = self.coarser.cycle(_pooled(residual - self.apply(values)))
        values += cv2.resize(coarse, values.shape[::-1], interpolation=cv2.INTER_NEAREST)
        return np.asarray(values + self.step * (residual - self.apply(values)))


def _inflow(down: Floats, right: Floats) -> Floats:
    return np.asarray(np.roll(down, 1, axis=-2) - down + np.roll(right, 1, axis=-1) - right)


def _pooled(values: Floats) -> Floats:
    rows = values[::2] + values[1::2]
    return np.asarray(rows[:, ::2] + rows[:, 1::2])
