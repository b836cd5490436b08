"""The UNet's transformer blocks, where a picture attends to itself and to the prompt."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...progress import Reporter
from .attention import Attention
from .kernels import Linear
from .layers import GroupNorm
from .layout import plain
from .weights import Weights

# The feed-forward layer widens its tokens eightfold; this many at a time stay in a CPU's cache.
_CPU_FEED_VALUES = 2**20


class Prompts:
    """Encoded prompts, (prompts, 77, channels), and what each layer has already read from them."""

    def __init__(self, text: Tensor) -> None:
        self.text = text
        self._read: dict[Attention, tuple[Tensor, Tensor]] = {}

    @property
    def tensors(self) -> list[Tensor]:
        """The constructor's arguments, which a CUDA graph takes as its inputs."""
        return [self.text]

    def keys_values(self, layer: Attention, batch: int) -> tuple[Tensor, Tensor]:
        """For a batch that holds every picture with the first prompt, then every one with the next."""
        if layer not in self._read:
            self._read[layer] = layer.keys_values(self.text)
        keys, values = (each.repeat_interleave(batch // len(each), dim=0) for each in self._read[layer])
        return keys, values

    def read(self, layer: Attention, tokens: Tensor, size: tuple[int, int], reporter: Reporter) -> Tensor:
        """Cross-attention, for the tokens of pictures that are `size` high and wide."""
        return layer(tokens, self.keys_values(layer, len(tokens)), reporter)


def repeated(x: Tensor, batch: int) -> Tensor:
    """Prompts share one copy of the pictures until the first layer that reads them."""
    return x if len(x) == batch else torch.cat([x] * (batch // len(x)))


class LayerNorm:
    def __init__(self, source: Weights) -> None:
        self.weight, self.bias = source.small(source.read("weight")), source.small(source.read("bias"))

    def __call__(self, x: Tensor) -> Tensor:
        return F.layer_norm(plain(x), self.weight.shape, self.weight, self.bias)


class Transformer:
    def __init__(self, source: Weights, groups: int, heads: int) -> None:
        block = source / "transformer_blocks.0"
        self.norm = GroupNorm(source / "norm", groups, 1e-6)
        self.proj_in, self.proj_out = Linear.read(source / "proj_in"), Linear.read(source / "proj_out")
        self.norms = [LayerNorm(block / f"norm{index}") for index in (1, 2, 3)]
        self.attn1, self.attn2 = Attention(block / "attn1", heads), Attention(block / "attn2", heads)
        geglu = block / "ff.net.0.proj"
        halves = zip(geglu.read("weight").chunk(2), geglu.read("bias").chunk(2), strict=True)
        self.ff_value, self.ff_gate = (Linear(geglu, weight, bias) for weight, bias in halves)
        self.ff_out = Linear.read(block / "ff.net.2")

    def __call__(self, x: Tensor, prompts: Prompts, batch: int, reporter: Reporter) -> Tensor:
        """The result holds `batch` pictures: one for each prompt and each picture given to the UNet."""
        tokens = self.proj_in(self.norm(x).flatten(1, 2))
        normed = self.norms[0](tokens)
        tokens = repeated(tokens.add_(self.attn1(normed, self.attn1.keys_values(normed), reporter)), batch)
        tokens += prompts.read(self.attn2, self.norms[1](tokens), (x.shape[1], x.shape[2]), reporter)
        flat = tokens.view(-1, tokens.shape[2])
        for some in torch.split(flat, max(1, _CPU_FEED_VALUES // flat.shape[1])) if flat.is_cpu else [flat]:
            reporter.check_cancelled()
            normed = self.norms[2](some)
            some += self.ff_out(self.ff_value(normed).mul_(self.ff_gate(normed, gelu=True)))
        return self.proj_out(tokens).view(batch, *x.shape[1:]).add_(repeated(x, batch))
