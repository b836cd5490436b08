"""Dividing a panorama's pixels into regions."""

import cv2
import numpy as np

from ....imaging.arrays import Bytes, Floats, Ints, Mask

# How much of its row's opinion a pixel takes into the pass down its column.
ROW_SAY = 0.25


def cielab(color: Bytes, rows: int) -> Floats:
    """An sRGB panorama in CIELAB, at `rows` by twice that."""
    picture = cv2.resize(np.ascontiguousarray(color[..., :3]), (2 * rows, rows), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.cvtColor(picture / np.float32(255), cv2.COLOR_RGB2Lab))


def cheapest_labels(costs: np.ndarray, borders: np.ndarray) -> Ints:
    """A label for each pixel, by semi-global optimisation of a Potts model: along rows, then down columns.

    `costs` is (labels, height, width). `borders` is what a change of label costs on each link; see `poisson`.
    """
    along_rows = _min_marginals(costs.transpose(2, 0, 1), borders[1].T).transpose(1, 2, 0)
    return np.asarray(
        _min_marginals((costs + ROW_SAY * along_rows).swapaxes(0, 1), borders[0]).argmin(axis=1)
    )


def _min_marginals(costs: np.ndarray, borders: np.ndarray) -> Floats:
    """The extra cost of each label at each place on a chain. `costs` is (length, labels, chains)."""
    costs, borders = np.ascontiguousarray(costs, np.float32), np.ascontiguousarray(borders[:-1], np.float32)
    total = costs.copy()
    for way in (1, -1):
        message = np.zeros_like(costs[0])
        for cost, border, following in zip(costs[::way], borders[::way], total[::way][1:], strict=False):
            message += cost
            message = np.minimum(message - message.min(axis=0), border)
            following += message
    return np.asarray(total - total.min(axis=1, keepdims=True))


def mean_of_each(regions: np.ndarray, values: np.ndarray, weights: np.ndarray | float = 1) -> Floats:
    """For each pixel, the weighted mean of `values` over its region. `regions` holds a number for each."""
    total, weight = (
        np.bincount(regions.ravel(), np.broadcast_to(each, regions.shape).ravel())
        for each in (weights * values, weights)
    )
    return np.asarray((total / weight.clip(1e-12)).astype(np.float32)[regions])


def heightened(mask: Mask) -> Mask:
    """With 3° more above and below."""
    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((len(mask) // 56 * 2 + 1, 1))), bool)


def components(mask: Mask) -> Ints:
    """A number for each connected part of the mask, which may cross the seam, and 0 elsewhere."""
    count, parts = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    names = np.arange(count)
    for left, right in set(zip(parts[:, 0], parts[:, -1], strict=True)):
        if left and right:
            names[names == names[left]] = names[right]
    return np.asarray(names[np.asarray(parts, np.intp)])
