"""Running a network over a large picture as overlapping tiles that fade into one another."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import torch
from torch import Tensor

from ...imaging.arrays import Size, Wrap
from .loop import Denoiser
from .schedule import Step

# In latents, which are 8 pixels each. LDM3D-SR was trained on a side of 64.
TILE_SIDES = (72, 64, 56, 48)
OVERLAP = 8
LATENT = 8


@dataclass(frozen=True)
class Span:
    """Tiles of one `side` along an axis of `length` latents. Past the end they continue from its start."""

    length: int
    side: int
    starts: tuple[int, ...]

    @classmethod
    def covering(cls, length: int, wraps: bool) -> "Span":
        """The span that does the least work with at least OVERLAP between neighbours."""
        needed = length + OVERLAP if wraps else length
        if needed <= TILE_SIDES[0]:
            return cls(length, needed, (0,))
        counts = {side: math.ceil((needed - OVERLAP) / (side - OVERLAP)) for side in TILE_SIDES}
        side = min(counts, key=lambda side: side * counts[side])
        stride = length / counts[side] if wraps else (length - side) / (counts[side] - 1)
        return cls(length, side, tuple(round(index * stride) for index in range(counts[side])))

    def places(self, cell: int) -> Tensor:
        """(tiles, side * cell): where each tile's elements lie on an axis with `cell` of them to a latent."""
        return (torch.tensor(self.starts)[:, None] * cell + torch.arange(self.side * cell)) % (
            self.length * cell
        )

    def weights(self, cell: int) -> Tensor:
        """Shaped like `places`; they add up to 1 at each place, and fade out toward a tile's ends."""
        inward = (torch.arange(self.side * cell) + 0.5) / (OVERLAP * cell)
        fade = torch.sin(torch.minimum(inward, inward.flip(0)).clamp(max=1) * math.pi / 2) ** 2
        places = self.places(cell)
        fades = fade.expand(places.shape)
        return fades / torch.zeros(self.length * cell).index_add(0, places.flatten(), fades.flatten())[places]


@dataclass
class Batcher:
    """Runs up to `size` tiles at once, and fewer from then on if memory runs out."""

    size: int = 1
    on_tiles: Callable[[int], None] = lambda count: None

    def run(self, network: Callable[[Tensor], Tensor], tiles: Tensor) -> Tensor:
        results: list[Tensor] = []
        while len(results) < len(tiles):
            batch = tiles[len(results) : len(results) + self.size]
            try:
                results.extend(network(batch))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self.size = len(batch) // 2
            else:
                self.on_tiles(len(batch))
        return torch.stack(results)


@dataclass(frozen=True)
class Grid:
    """`skipped` tiles, named by row and column, are never run."""

    rows: Span
    columns: Span
    skipped: frozenset[tuple[int, int]] = frozenset()

    @classmethod
    def covering(cls, latents: Size, wrap: Wrap) -> "Grid":
        """For latents of this height and width, both multiples of 8."""
        return cls(Span.covering(latents[0], "y" in wrap), Span.covering(latents[1], "x" in wrap))

    def __len__(self) -> int:
        return len(self.tiles)

    @property
    def tiles(self) -> list[tuple[int, int]]:
        every = product(range(len(self.rows.starts)), range(len(self.columns.starts)))
        return [tile for tile in every if tile not in self.skipped]

    def only_over(self, wanted: Tensor) -> "Grid":
        """Skipping the tiles that hold no latent of the (height, width) mask `wanted`."""
        down, across = self.rows.places(1), self.columns.places(1)
        empty = ((y, x) for y, x in self.tiles if not wanted[down[y, :, None], across[x]].any())
        return replace(self, skipped=self.skipped.union(empty))

    def coverage(self, cell: int, device: torch.device) -> Tensor:
        """(height, width): the weight of the tiles that are run. It fades to 0 over those skipped."""
        layout = _layout(self, cell, device)
        down, across = (
            weights.new_zeros(len(places), span.length * cell).scatter_add(1, places, weights)
            for span, places, weights in (
                (self.rows, layout.rows, layout.row_weights),
                (self.columns, layout.columns, layout.column_weights),
            )
        )
        return down.T @ layout.is_run @ across

    def blend(
        self, network: Callable[[Tensor], Tensor], source: Tensor, batcher: Batcher, cell: int = 1
    ) -> Tensor:
        """`network` over each tile of `source`, blended into (1, 4, height, width); 0 where none is run.

        The source is latents or pixels. `cell` is 1 if the network returns latents, LATENT if pixels, which
        are blended on the CPU. Latents are blended on the device of the source.
        """
        device = source.device if cell == 1 else torch.device("cpu")
        taken = _layout(self, source.shape[2] // self.rows.length, source.device)
        placed = _layout(self, cell, device)
        result = torch.zeros(4, self.rows.length * cell, self.columns.length * cell, device=device)
        waiting = self.tiles
        while waiting:
            batch, waiting = waiting[: batcher.size], waiting[batcher.size :]
            tiles = torch.stack([source[0][:, taken.rows[y, :, None], taken.columns[x]] for y, x in batch])
            for (y, x), tile in zip(batch, batcher.run(network, tiles).to(device), strict=True):
                # Not +=, which would count once where a lone tile wraps round onto itself.
                places = placed.rows[y, :, None] * result.shape[2] + placed.columns[x]
                weighted = tile * (placed.row_weights[y, :, None] * placed.column_weights[x])
                result.view(4, -1).index_add_(1, places.flatten(), weighted.flatten(1))
        return (result / self.coverage(cell, device).clamp(min=1e-12) if self.skipped else result)[None]


@dataclass(frozen=True, eq=False)
class _Layout:
    """A grid's `Span.places` and `Span.weights`, and 1 for each (row, column) whose tile is run."""

    rows: Tensor
    columns: Tensor
    row_weights: Tensor
    column_weights: Tensor
    is_run: Tensor


@functools.lru_cache(8)
def _layout(grid: Grid, cell: int, device: torch.device) -> _Layout:
    """Cached, so that no step copies anything to the device."""
    spans = grid.rows, grid.columns
    is_run = torch.zeros([len(span.starts) for span in spans])
    for tile in grid.tiles:
        is_run[tile] = 1
    parts = *(span.places(cell) for span in spans), *(span.weights(cell) for span in spans), is_run
    return _Layout(*(each.to(device) for each in parts))


def tiled(denoiser: Denoiser, grid: Grid, batcher: Batcher) -> Denoiser:
    """Blends the tiles' predictions at every step, so that neighbours agree on what they draw."""

    def denoise(latents: Tensor, step: Step) -> Tensor:
        return grid.blend(lambda tiles: denoiser(tiles, step), latents, batcher)

    return denoise
