"""CLIP's text transformer, which turns a prompt's tokens into what the UNet attends to."""

from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .kernels import Linear
from .transformer import LayerNorm
from .weights import Weights


class Block:
    def __init__(self, source: Weights, heads: int) -> None:
        self.norms = [LayerNorm(source / f"layer_norm{index}") for index in (1, 2)]
        *self.qkv, self.out = (Linear.read(source / f"self_attn.{x}_proj") for x in ("q", "k", "v", "out"))
        self.widen, self.narrow = Linear.read(source / "mlp.fc1"), Linear.read(source / "mlp.fc2")
        self.heads = heads

    def __call__(self, x: Tensor) -> Tensor:
        normed = self.norms[0](x)
        q, k, v = (each(normed).view(*x.shape[:2], self.heads, -1).transpose(1, 2) for each in self.qkv)
        x = x + self.out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        wide = self.widen(self.norms[1](x))
        # QuickGELU.
        return x + self.narrow(wide * torch.sigmoid(1.702 * wide))


class Clip:
    def __init__(self, source: Weights, config: Mapping[str, Any]) -> None:
        self.words = source.read("embeddings.token_embedding.weight").to(source.storage)
        self.positions = source.small(source.read("embeddings.position_embedding.weight"))
        self.blocks = [Block(each, config["num_attention_heads"]) for each in source.each("encoder.layers")]
        self.norm = LayerNorm(source / "final_layer_norm")

    def __call__(self, tokens: Tensor) -> Tensor:
        """The last hidden states, (batch, 77, channels), of (batch, 77) token ids."""
        x = self.words[tokens] + self.positions
        for block in self.blocks:
            x = block(x)
        return self.norm(x)
