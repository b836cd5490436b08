"""The solvers under the fit, against slow ones that are plainly right."""

import itertools

import numpy as np
import pytest

from ldm3d_blender.panorama.shape.structure.poisson import Term, solve
from ldm3d_blender.panorama.shape.structure.regions import cheapest_labels, components


@pytest.mark.parametrize("seed", range(3))
def test_matches_dense_least_squares(seed):
    rng = np.random.default_rng(seed)
    rows, columns = size = 16, 32
    pixels = Term(rng.choice([1e-3, 5], size, p=[0.95, 0.05]), rng.normal(size=size))
    links = Term(rng.choice([0.01, 1, 50], (2, *size)), rng.normal(size=(2, *size)))
    unit = np.eye(rows * columns).reshape(*size, -1)
    equations = [unit, unit[1:] - unit[:-1], np.roll(unit, -1, axis=1) - unit]
    weights, targets = (
        np.concatenate([own, linked[0, :-1], linked[1]]).ravel()
        for own, linked in [(pixels.weight, links.weight), (pixels.target, links.target)]
    )
    matrix = np.concatenate(equations).reshape(len(weights), -1)
    expected = np.linalg.solve(matrix.T * weights @ matrix, matrix.T * weights @ targets)
    np.testing.assert_allclose(
        solve(np.zeros(size, np.float32), pixels, links, 200).ravel(), expected, atol=0.01
    )


@pytest.mark.parametrize("seed", range(3))
def test_one_column_gets_its_cheapest_labels(seed):
    rng = np.random.default_rng(seed)
    costs, borders = rng.random((3, 6, 1)), rng.random((2, 6, 1))

    # The pass along a row of one pixel adds a quarter to its costs.
    def total(labels):
        return 1.25 * costs[labels, range(6), 0].sum() + borders[0, :-1, 0] @ (np.diff(labels) != 0)

    best = min(itertools.product(range(3), repeat=6), key=total)
    assert tuple(cheapest_labels(costs, borders)[:, 0]) == best


def test_a_part_continues_across_the_seam():
    parts = components(np.array([[1, 0, 1, 0, 1], [0, 0, 0, 0, 1], [1, 0, 0, 0, 1]], bool))
    assert parts[0, 0] == parts[0, 4] == parts[2, 0] != parts[0, 2] > 0
