"""Solving for the scale and shift of each of several views' relative disparity.

The unknowns are each view's scale and shift in turn, and last the floor's disparity straight down.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ...imaging.arrays import Doubles, Floats

ROUNDS = 12
# Sines of the dips below which the ground is mostly floor, and below which it may be.
FLOOR_SINE, FAR_FLOOR_SINE = 0.5, 0.05
# As shares of the floor's disparity: disagreement that never marks a view as wrong, and the disparity below
# which a model's errors stop shrinking with it.
NEGLIGIBLE, FAINT = 0.003, 0.1
# A model may leave a gap in disparity before the sky, so the sky settles only what nothing else does.
SKY_TRUST = 0.01
# How many times harder the view with the most evidence holds on to its contrast than one with none.
MOST_HOLD = 50


@dataclass(frozen=True, eq=False)
class _Claims:
    """Each row says that `first @ unknowns` and `second @ unknowns` are the same disparity.

    A guess may well be false, so it has a say only once the other claims have had theirs.
    """

    first: Doubles
    second: Doubles
    trust: Doubles
    is_guess: NDArray[np.bool_]


def align(terms: Doubles, surface: Doubles, sky: Doubles, dips: Floats) -> Doubles:
    """(views, 2): the scale and shift at which the views best agree, with a level floor and a sky at 0.

    terms         (views, directions, 2), whose product with a view's scale and shift is its disparity
    surface, sky  (views, directions): how far to trust that a view sees a surface there, or the sky
    dips          (directions,) sines of the angles below level
    """
    claims = _claims(terms, surface, sky, dips)
    misses, means = claims.first - claims.second, (claims.first + claims.second) / 2
    is_sure, involves = ~claims.is_guess, misses != 0
    unknowns = np.ones(misses.shape[1])
    if not is_sure.any():
        return unknowns[:-1].reshape(-1, 2)
    weights, sizes = claims.trust * np.where(is_sure, 1, 1e-6), np.ones(len(misses))
    for _ in range(ROUNDS):
        squares = (misses.T * (weights / sizes**2)) @ misses / weights.sum()
        unknowns = _least_squares(squares + 1e-8 * np.eye(len(unknowns)), unknowns, weights @ involves)
        # A model errs by a share of the disparity, so far things say most about the shift.
        sizes = (means @ unknowns / unknowns[-1]).clip(0) + FAINT
        sizes /= np.median(sizes[is_sure])
        # Furniture on the floor, and whatever a view got wrong, count for less in the next round.
        errors = np.abs(misses @ unknowns) / sizes
        tolerance = 3 * np.median((errors * np.sqrt(claims.trust))[is_sure]) + NEGLIGIBLE * unknowns[-1]
        belief = 1 / (1 + np.where(is_sure, claims.trust, 1) * (errors / tolerance) ** 2)
        weights = claims.trust * np.where(is_sure, belief, belief**2)
    return unknowns[:-1].reshape(-1, 2)


def _claims(terms: Doubles, surface: Doubles, sky: Doubles, dips: Floats) -> _Claims:
    rows = np.zeros((*surface.shape, 2 * len(terms) + 1))
    for index, each in enumerate(terms):
        rows[index, :, 2 * index : 2 * index + 2] = each
    nothing, floor = np.zeros((2, *rows.shape[1:]))
    floor[:, -1] = dips
    parts = []

    def claim(first: Doubles, second: Doubles, trust: Doubles, is_guess: bool) -> None:
        used = trust > 0
        parts.append((first[used], second[used], trust[used], np.full(used.sum(), is_guess)))

    for a, b in combinations(range(len(rows)), 2):
        claim(rows[a], rows[b], np.minimum(surface[a], surface[b]), is_guess=False)
    for view, on_surface, in_sky in zip(rows, surface, sky, strict=True):
        claim(view, floor, on_surface * (dips > FLOOR_SINE), is_guess=False)
        claim(view, floor, on_surface * (dips > FAR_FLOOR_SINE) * (dips <= FLOOR_SINE), is_guess=True)
        claim(view, nothing, in_sky * SKY_TRUST, is_guess=True)
    return _Claims(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _least_squares(squares: Doubles, start: Doubles, evidence: Doubles) -> Doubles:
    """The x with the least x·squares·x / 2 − Σ hold · log(scale), by Newton's method.

    Errors alone would be least with every view flattened to nothing, which the logarithms prevent. Each holds
    as hard as the `evidence` for its scale flattens, or a view of one treetop would distort all the rest.
    """
    is_scale = np.arange(len(start)) % 2 == 0
    holds = (MOST_HOLD * evidence / evidence[is_scale].max()).clip(1) * is_scale
    x = start * np.sqrt(holds.sum() / (start @ squares @ start))
    for _ in range(500):
        inverse = np.divide(1, x, out=np.zeros_like(x), where=is_scale)
        gradient = squares @ x - holds * inverse
        step = np.linalg.solve(squares + np.diag(holds * inverse**2), gradient)
        remaining = np.sqrt(abs(gradient @ step))
        # So shortened, a step never takes a scale below zero.
        x -= step / (1 + remaining)
        if remaining < 1e-6:
            break
    return np.asarray(x)
