"""Prompts as CLIP's hidden states. The encoder stays on the CPU, where it costs a GPU no memory."""

from pathlib import Path

import torch
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers
from torch import Tensor

from ...progress import Reporter
from ..network.clip import Clip

MAX_TOKENS = 77
_REMEMBERED_PROMPTS = 16
# Stable Diffusion 1.x also pads with the last of these.
_START, _END = "<|startoftext|>", "<|endoftext|>"
_WORD_END = "</w>"
_WORD = r"'(?:s|t|re|ve|m|ll|d)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"


def read_tokenizer(folder: Path) -> Tokenizer:
    """CLIP's byte-pair encoding, from either form of its files. transformers takes seconds to import."""
    if (whole := folder / "tokenizer.json").is_file():
        pairs = Tokenizer.from_file(str(whole)).model
    else:
        files = str(folder / "vocab.json"), str(folder / "merges.txt")
        pairs = models.BPE.from_file(*files, unk_token=_END, end_of_word_suffix=_WORD_END)
    tokenizer = Tokenizer(pairs)
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    words = pre_tokenizers.Split(Regex(_WORD), "removed", invert=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [words, pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([_START, _END])
    return tokenizer


class TextEncoder:
    def __init__(self, tokenizer: Tokenizer, network: Clip) -> None:
        self._tokenizer, self._network = tokenizer, network
        self._known: dict[str, Tensor] = {}

    def encode(self, prompt: str, reporter: Reporter) -> Tensor:
        """(1, 77, channels), with a notice if the prompt does not fit."""
        tokens = self._tokenizer.encode(_START + prompt).ids
        if len(tokens) >= MAX_TOKENS:
            lost = self._tokenizer.decode(tokens[MAX_TOKENS - 1 :]).replace(_WORD_END, " ").strip()
            shown = lost if len(lost) <= 80 else lost[:80] + "…"
            reporter.notice(f"The model reads only {MAX_TOKENS} tokens of a prompt, and left out: {shown}")
        if prompt not in self._known:
            if len(self._known) == _REMEMBERED_PROMPTS:
                self._known.clear()
            padded = tokens[: MAX_TOKENS - 1] + [self._tokenizer.token_to_id(_END)] * MAX_TOKENS
            self._known[prompt] = self._network(torch.tensor([padded[:MAX_TOKENS]]))
        return self._known[prompt]
