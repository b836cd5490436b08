"""Prompts as CLIP's hidden states. The encoder stays on the CPU, where it costs a GPU no memory."""

from typing import Any

import torch
from torch import Tensor

from ...progress import Reporter

MAX_TOKENS = 77
_REMEMBERED_PROMPTS = 16


class TextEncoder:
    def __init__(self, tokenizer: Any, network: Any) -> None:
        self._tokenizer, self._network = tokenizer, network
        self._known: dict[str, Tensor] = {}

    def encode(self, prompt: str, reporter: Reporter) -> Tensor:
        """(1, 77, channels), with a notice if the prompt does not fit."""
        tokens = self._tokenizer(prompt, verbose=False).input_ids
        if len(tokens) > MAX_TOKENS:
            lost = self._tokenizer.decode(tokens[MAX_TOKENS - 1 : -1]).strip()
            shown = lost if len(lost) <= 80 else lost[:80] + "…"
            reporter.notice(f"The model reads only {MAX_TOKENS} tokens of a prompt, and left out: {shown}")
        if prompt not in self._known:
            if len(self._known) == _REMEMBERED_PROMPTS:
                self._known.clear()
            padded = self._tokenizer(prompt, padding="max_length", max_length=MAX_TOKENS, truncation=True)
            with torch.no_grad():
                self._known[prompt] = self._network(torch.tensor([padded.input_ids]))[0]
        return self._known[prompt]
