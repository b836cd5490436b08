"""Attention over (batch, tokens, channels), with a quick route for CPUs that have bfloat16."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...progress import Reporter
from .kernels import Linear, pack, product, uses_onednn
from .layout import plain
from .weights import Weights

# Some GPUs hold every score of a call at once.
_SCORES_PER_CALL = 2**28
# The self-test times kernels on long calls with narrow heads. On others, torch's own choice can be quicker.
_FEWEST_TIMED_KEYS, _MOST_TIMED_CHANNELS = 1024, 80
_SCORE_BYTES_PER_THREAD = 2**21
_FEWEST_TOKENS_FOR_PRODUCTS = 256
_SAMPLED_KEYS = 64
# Where a row's likely top score is put, and the row totals between which its weights are sound.
# A sigmoid is exponential only far below zero. Past the lower total, weights have underflowed.
_TOP, _LEAST_TOTAL, _MOST_TOTAL = -45.0, 1e-30, 1e-4


class Attention:
    def __init__(self, source: Weights, heads: int) -> None:
        weight, bias = (source / "to_q").read("weight"), (source / "to_q").bias()
        scale = (len(weight) / heads) ** -0.5
        self.to_q = Linear(source, weight * scale, None if bias is None else bias * scale)
        self.to_k, self.to_v = Linear.read(source / "to_k"), Linear.read(source / "to_v")
        self.to_out = Linear.read(source / "to_out.0")
        self.heads, self.kernel = heads, source.placement.attention

    def keys_values(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The keys and values of the tokens attended to."""
        return self._split(self.to_k(x)), self._split(self.to_v(x))

    def __call__(self, x: Tensor, keys_values: tuple[Tensor, Tensor], reporter: Reporter) -> Tensor:
        mixed = attend(self._split(self.to_q(x)), *keys_values, reporter, self.kernel)
        return self.to_out(mixed.transpose(1, 2).flatten(2))

    def _split(self, x: Tensor) -> Tensor:
        return x.view(*x.shape[:2], self.heads, -1).transpose(1, 2)


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, reporter: Reporter, kernel: SDPBackend | None = None
) -> Tensor:
    """softmax(queries · keys) · values, each (batch, heads, tokens, channels). Queries are already scaled."""
    batch, heads, count, channels = keys.shape
    if kernel is not None and count >= _FEWEST_TIMED_KEYS and channels <= _MOST_TIMED_CHANNELS:
        # The others are for a shape that it refuses.
        with sdpa_kernel([kernel, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH], set_priority=True):
            return F.scaled_dot_product_attention(queries, keys, values, scale=1)
    if not uses_onednn(keys.device, keys.dtype) or queries.shape[2] < _FEWEST_TOKENS_FOR_PRODUCTS:
        keys, values = plain(keys), plain(values)
        parts = []
        for some in torch.split(queries, max(1, _SCORES_PER_CALL // (batch * heads * count)), dim=2):
            reporter.check_cancelled()
            parts.append(F.scaled_dot_product_attention(plain(some), keys, values, scale=1))
        return parts[0] if len(parts) == 1 else torch.cat(parts, dim=2)
    result = torch.empty_like(queries)
    for picture in range(batch):
        for head in range(heads):
            at = picture, head
            result[at] = _attend_by_products(queries[at], keys[at], values[at], reporter)
    return result


def _attend_by_products(queries: Tensor, keys: Tensor, values: Tensor, reporter: Reporter) -> Tensor:
    """One head of attention, each (tokens, channels), without softmax's passes for a row's maximum and sum.

    Extra channels shift each row of scores by a guess at its maximum, which softmax ignores. An extra value
    of 1 brings out each row's total, to divide by. A total also shows if the guess was too far out, and torch
    then does that row again.
    """
    # bfloat16 instructions take channels in pairs.
    shift = ((_TOP - _likely_top(queries, keys)) / 2)[:, None].expand(-1, 2)
    rows = _SCORE_BYTES_PER_THREAD * max(2, torch.get_num_threads()) // (len(keys) * keys.element_size())
    blocks = torch.split(torch.cat([queries, shift], dim=1), max(64, rows))
    sums = queries.new_empty(len(queries), values.shape[1] + 1)
    parts = _weigh(blocks, F.pad(keys, (0, 2), value=1), F.pad(values, (0, 1), value=1).T.contiguous())
    # Small results left alive between the large blocks of scores would fragment the heap.
    for target in torch.split(sums, len(blocks[0])):
        reporter.check_cancelled()
        target.copy_(next(parts))
    totals = sums[:, -1]
    result = sums[:, :-1] / totals[:, None]
    missed = (totals < _LEAST_TOTAL) | (totals > _MOST_TOTAL)
    if missed.any():
        again = queries[missed][None, None], keys[None, None], values[None, None]
        result[missed] = F.scaled_dot_product_attention(*again, scale=1)[0, 0]
    return result


def _likely_top(queries: Tensor, keys: Tensor) -> Tensor:
    """Each query's best score against a sample of the keys."""
    # An odd stride, so that the sample is not one column of the picture.
    best = (keys[:: len(keys) // _SAMPLED_KEYS | 1] @ queries.T).amax(0)
    # Among a picture's tokens, the best match is often the token itself.
    return torch.maximum(best, (queries * keys).sum(1)) if len(keys) == len(queries) else best


def _weigh(blocks: tuple[Tensor, ...], keys: Tensor, values: Tensor) -> Iterator[Tensor]:
    """exp(block · keys) · values for each block of queries, given values as (channels, tokens).

    oneDNN applies a sigmoid inside a product, while the scores are still float32.
    """
    keys, values = pack(keys), pack(values)
    return (product(product(block, keys, then="sigmoid"), values) for block in blocks)
