"""3×3 convolution by Winograd's minimal filtering F(4×4, 3×3), which takes a quarter of the multiplications.

Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016). It magnifies rounding, so it is
for float32 only.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

_TILE = 4
_PATCH = _TILE + 2
# With infinity, the interpolation points. They round less than the paper's 0, ±1, ±2.
_POINTS = 0, 2 / 3, -2 / 3, 3 / 2, -3 / 2
# Tiles are summed in blocks of at most this many values, which the allocator keeps in its heap.
_BLOCK_VALUES = 8_000_000
# Input channels are taken in chunks. A small one keeps its transformed filters in cache, and a large one
# makes fewer passes over the sums, so the best grows with the number of tiles.
_CHUNK_CHANNELS = 32, 160


def _vandermonde(terms: int) -> Tensor:
    """Evaluates a polynomial of so many terms at each point, and then at infinity."""
    rows = [[point**power for power in range(terms)] for point in _POINTS] + [[0] * (terms - 1) + [1]]
    return torch.tensor(rows, dtype=torch.float64)


# The paper's Bᵀ, G and Aᵀ, by Toom-Cook's construction.
_INPUT = _vandermonde(_PATCH).inverse().T.float().contiguous()
_FILTER = _vandermonde(3).float()
_OUTPUT = _vandermonde(_TILE).T.float().contiguous()


def _transform(matrix: Tensor, x: Tensor) -> Tensor:
    """`matrix` along each of a tile's two axes, which come first in the contiguous `x`."""
    size, count = matrix.shape
    return (matrix @ (matrix @ x.view(count, -1)).view(size, count, -1)).flatten(0, 1)


def arrange(weight: Tensor) -> Tensor:
    """(outputs, inputs, 3, 3) filters as `convolve` takes them: (3, 3, inputs, outputs)."""
    return weight.permute(2, 3, 1, 0).contiguous()


def convolve(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """An unpadded convolution of float32 (batch, height, width, inputs) on the CPU.

    `weight` is from `arrange`, in any precision. Its transform is four times its size, so that is
    made afresh at each call.
    """
    batch, height, width, outputs = len(x), x.shape[1] - 2, x.shape[2] - 2, len(bias)
    if height % _TILE or width % _TILE:
        x = F.pad(x, (0, 0, 0, -width % _TILE, 0, -height % _TILE))
    # Both are (row in a tile, column in a tile, picture, tile's row, tile's column, channel).
    patches = x.unfold(1, _PATCH, _TILE).unfold(2, _PATCH, _TILE).permute(4, 5, 0, 1, 2, 3)
    down, across = patches.shape[3:5]
    result = x.new_empty(batch, down * _TILE, across * _TILE, outputs)
    tiles = result.view(batch, down, _TILE, across, _TILE, -1).permute(2, 4, 0, 1, 3, 5)
    blocks = math.ceil(_PATCH**2 * batch * down * across * outputs / _BLOCK_VALUES)
    for block, target in zip(patches.chunk(blocks, dim=3), tiles.chunk(blocks, dim=3), strict=True):
        torch.add(_transform(_OUTPUT, _products(block, weight)).view(target.shape), bias, out=target)
    return result[:, :height, :width].contiguous()


def _products(patches: Tensor, weight: Tensor) -> Tensor:
    """Transformed patches times transformed filters, summed over input channels: (36, tiles, outputs)."""
    count, outputs = math.prod(patches.shape[2:5]), weight.shape[3]
    chunk = min(max(2 * count, _CHUNK_CHANNELS[0]), _CHUNK_CHANNELS[1])
    sums = patches.new_empty(_PATCH**2, count, outputs)
    for first in range(0, weight.shape[2], chunk):
        inputs = _transform(_INPUT, patches[..., first : first + chunk].contiguous())
        filters = _transform(_FILTER, weight[:, :, first : first + chunk].float().contiguous())
        # With beta 0, whatever the new memory held is ignored.
        sums.baddbmm_(
            inputs.view(_PATCH**2, count, -1), filters.view(_PATCH**2, -1, outputs), beta=min(first, 1)
        )
    return sums
