"""Circular padding: the border that lets a convolution see across the edges that join.

Pictures here are (batch, height, width, channels).
"""

from torch import Tensor

from ...imaging.arrays import Wrap


def bordered(picture: Tensor, rows: range) -> Tensor:
    """A copy of some rows inside a one-pixel border of their neighbours, as if every edge joined."""
    batch, height, width, channels = picture.shape
    band = picture.new_empty(batch, len(rows) + 2, width + 2, channels)
    band[:, 1:-1, 1:-1] = picture[:, rows.start : rows.stop]
    band[:, 0, 1:-1] = picture[:, rows.start - 1]
    band[:, -1, 1:-1] = picture[:, rows.stop % height]
    band[:, :, 0] = band[:, :, -2]
    band[:, :, -1] = band[:, :, 1]
    return band


def cut_open_edges(band: Tensor, rows: range, height: int, wrap: Wrap) -> Tensor:
    """Zero the border of a `bordered` band, in place, where it lies past an edge that does not join."""
    if "x" not in wrap:
        band[:, :, 0] = band[:, :, -1] = 0
    if "y" not in wrap and rows.start == 0:
        band[:, 0] = 0
    if "y" not in wrap and rows.stop == height:
        band[:, -1] = 0
    return band
