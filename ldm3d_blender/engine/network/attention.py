"""Attention over (batch, tokens, channels), with a quick route for CPUs."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...progress import Reporter
from .kernels import Linear, pack, product, uses_onednn
from .weights import Weights

# Some GPUs hold every score of a call at once.
_SCORES_PER_CALL = 2**28
_SCORE_BYTES_PER_THREAD = 2**21
_FEWEST_QUERIES_FOR_SIGMOID = 256
_SAMPLED_KEYS = 64
_MARGIN = 45.0
# Below these totals a row's weights have underflowed; above, they have left the sigmoid's exponential tail.
_SAFE_TOTALS = 1e-30, 1e-4


class Attention:
    def __init__(self, source: Weights, heads: int) -> None:
        weight, bias = (source / "to_q").read("weight"), (source / "to_q").bias()
        scale = (len(weight) / heads) ** -0.5
        self.to_q = Linear(source, weight * scale, None if bias is None else bias * scale)
        self.to_k, self.to_v = Linear.read(source / "to_k"), Linear.read(source / "to_v")
        self.to_out = Linear.read(source / "to_out.0")
        self.heads = heads

    def keys_values(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The keys and values of the tokens attended to."""
        return self._split(self.to_k(x)), self._split(self.to_v(x))

    def __call__(self, x: Tensor, keys_values: tuple[Tensor, Tensor], reporter: Reporter) -> Tensor:
        mixed = attend(self._split(self.to_q(x)), *keys_values, reporter)
        return self.to_out(mixed.transpose(1, 2).flatten(2))

    def _split(self, x: Tensor) -> Tensor:
        return x.view(*x.shape[:2], self.heads, -1).transpose(1, 2)


def attend(queries: Tensor, keys: Tensor, values: Tensor, reporter: Reporter) -> Tensor:
    """softmax(queries · keys) · values, each (batch, heads, tokens, channels). Queries are already scaled."""
    batch, heads, count, _ = keys.shape
    # torch's own attention is as quick in float32, but on a CPU it gains nothing from bfloat16.
    by_sigmoid = keys.dtype == torch.bfloat16 and uses_onednn(keys.device, keys.dtype)
    if not by_sigmoid or queries.shape[2] < _FEWEST_QUERIES_FOR_SIGMOID:
        parts = []
        for some in torch.split(queries, max(1, _SCORES_PER_CALL // (batch * heads * count)), dim=2):
            reporter.check_cancelled()
            parts.append(F.scaled_dot_product_attention(some, keys, values, scale=1))
        return parts[0] if len(parts) == 1 else torch.cat(parts, dim=2)
    result = torch.empty_like(queries)
    for picture in range(batch):
        for head in range(heads):
            at = picture, head
            reporter.check_cancelled()
            result[at] = _attend_by_sigmoid(queries[at], keys[at], values[at])
    return result


def _attend_by_sigmoid(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """One head of attention as two matrix products, with no pass over the scores between them.

    Far below zero, a sigmoid is the exponential that softmax needs, and oneDNN applies one inside a product,
    while the scores are still float32. An extra channel shifts each row of scores down there, which softmax
    ignores. An extra value of 1 brings out each row's total, to divide by.
    """
    # An odd stride, so that the sample is not one column of the picture.
    sample = keys[:: len(keys) // _SAMPLED_KEYS | 1]
    likely_top = (sample @ queries.T).amax(0)
    if len(keys) == len(queries):
        # Among a picture's tokens, the best match is often the token itself.
        likely_top = torch.maximum(likely_top, (queries * keys).sum(1))
    # Twice half, because bfloat16 instructions take channels in pairs.
    shift = ((likely_top + _MARGIN) / -2)[:, None]
    shifted = torch.cat([queries, shift, shift], dim=1)
    packed_keys = pack(F.pad(keys, (0, 2), value=1))
    packed_values = pack(F.pad(values, (0, 1), value=1).T)
    rows = _SCORE_BYTES_PER_THREAD * max(2, torch.get_num_threads()) // (len(keys) * keys.element_size())
    blocks = torch.split(shifted, max(64, rows))
    sums = torch.cat(
        [product(product(block, packed_keys, then="sigmoid"), packed_values) for block in blocks]
    )
    totals = sums[:, -1]
    result = sums[:, :-1] / totals[:, None]
    missed = (totals < _SAFE_TOTALS[0]) | (totals > _SAFE_TOTALS[1])
    if missed.any():
        again = queries[missed][None, None], keys[None, None], values[None, None]
        result[missed] = F.scaled_dot_product_attention(*again, scale=1)[0, 0]
    return result
