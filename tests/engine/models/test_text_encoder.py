"""Our tokenizer and CLIP against transformers' own."""

import json
import random
import shutil

import pytest
import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import CLIPTextModel, CLIPTokenizer

from ldm3d_blender.progress import SILENT
from tests.engine.checkpoints import tiny_pano
from tests.engine.rig import load, relative_error

MERGES = ["h a", "l l</w>", "ha ll</w>", "' s</w>", "Ã ©"]


@pytest.fixture(scope="module", params=["vocab.json", "tokenizer.json"])
def encoders(request, tmp_path_factory):
    """Ours and theirs. As in CLIP, every byte is a token, and some pairs are merged."""
    folder = tiny_pano(tmp_path_factory.mktemp("pano"), text={"vocab_size": 600})
    letters = sorted(ByteLevel.alphabet())
    tokens = ["<|startoftext|>", "<|endoftext|>", *letters, *(letter + "</w>" for letter in letters)]
    tokens += [merge.replace(" ", "") for merge in MERGES]
    (folder / "tokenizer/vocab.json").write_text(json.dumps({token: n for n, token in enumerate(tokens)}))
    (folder / "tokenizer/merges.txt").write_text("\n".join(["#version: 0.2", *MERGES]), "utf-8")
    tokenizer = CLIPTokenizer.from_pretrained(folder / "tokenizer")
    if request.param == "tokenizer.json":
        shutil.rmtree(folder / "tokenizer")
        tokenizer.save_pretrained(folder / "tokenizer")
    assert (folder / "tokenizer" / request.param).exists()
    network = CLIPTextModel.from_pretrained(folder / "text_encoder")

    @torch.no_grad()
    def theirs(prompt):
        return network(
            tokenizer(prompt, padding="max_length", truncation=True, return_tensors="pt").input_ids
        )[0]

    return load(folder).text, theirs


def any_text(chance):
    """Of ASCII with its control codes, accents, other scripts, and every plane but the surrogates."""
    blocks = [(0, 0x80), (0x20, 0x80), (0x80, 0x370), (0x370, 0xD800), (0xE000, 0x20000), (0x20000, 0x110000)]
    used = blocks[: chance.randint(1, len(blocks))]
    return "".join(chr(chance.randrange(*block)) for block in chance.choices(used, k=chance.randint(1, 40)))


def test_any_prompt_is_encoded_as_transformers_encodes_it(encoders):
    (ours, theirs), chance = encoders, random.Random(0)
    chosen = "", "The KING'S  hall,\n360° café 図書館 <|endoftext|> 🌲", "x" * 75, "x" * 76
    for prompt in (*chosen, *(any_text(chance) for _ in range(40))):
        assert relative_error(ours.encode(prompt, SILENT), theirs(prompt)) < 1e-5, ascii(prompt)
