"""Write a checkpoint with LDM3D's layout and random weights, for tests and benchmarks. It draws only noise.

python scripts/random_checkpoint.py pano|sr FOLDER
"""

import argparse
import json
import string
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers

_SCHEDULE = {
    "_class_name": "PNDMScheduler",
    "num_train_timesteps": 1000,
    "beta_schedule": "scaled_linear",
    "beta_start": 0.00085,
    "beta_end": 0.012,
    "steps_offset": 1,
    "clip_sample": False,
    "set_alpha_to_one": False,
}
_START, _END = "<|startoftext|>", "<|endoftext|>"


@dataclass(frozen=True)
class Shape:
    """Overrides of each part's configuration; with none, the parts have the published sizes."""

    unet: dict[str, Any] = field(default_factory=dict)
    vae: dict[str, Any] = field(default_factory=dict)
    text: dict[str, Any] = field(default_factory=dict)


def write_checkpoint(folder: Path, kind: str, shape: Shape) -> Path:
    """As on the hub, pano's text encoder and SR's autoencoder are `.bin` files and the rest safetensors."""
    parts: Any = diffusers
    inputs = {"in_channels": 8, "num_class_embeds": 1000} if kind == "sr" else {}
    unet = {"cross_attention_dim": 768, "sample_size": 64} | inputs | shape.unet
    vae = {
        "in_channels": 4,
        "out_channels": 4,
        "block_out_channels": (128, 256, 512, 512),
        "layers_per_block": 2,
        "down_block_types": ("DownEncoderBlock2D",) * 4,
        "up_block_types": ("UpDecoderBlock2D",) * 4,
    } | shape.vae
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        _roughened(parts.UNet2DConditionModel(**unet)).save_pretrained(folder / "unet")
        _roughened(parts.AutoencoderKL(**vae)).save_pretrained(
            folder / "vae", safe_serialization=kind != "sr"
        )
        _write_text_encoder(folder / "text_encoder", shape, as_bin=kind == "pano")
    _write_tokenizer(folder / "tokenizer")
    _write_json(folder / "scheduler" / "scheduler_config.json", _SCHEDULE)
    pipeline = "StableDiffusionUpscaleLDM3DPipeline" if kind == "sr" else "StableDiffusionLDM3DPipeline"
    _write_json(folder / "model_index.json", {"_class_name": pipeline})
    return folder


def _roughened(model: Any) -> Any:
    """Norms start as 1 and 0, which would hide code that forgot their weights."""
    for module in model.modules():
        if isinstance(module, torch.nn.GroupNorm | torch.nn.LayerNorm):
            torch.nn.init.normal_(module.weight, 1, 0.1)
            torch.nn.init.normal_(module.bias, 0, 0.1)
    return model


def _write_text_encoder(folder: Path, shape: Shape, as_bin: bool) -> None:
    parts: Any = transformers
    sizes = {"hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12} | shape.text
    encoder = parts.CLIPTextModel(parts.CLIPTextConfig(bos_token_id=0, eos_token_id=1, **sizes))
    if not as_bin:
        encoder.save_pretrained(folder)
        return
    encoder.config.save_pretrained(folder)
    weights = encoder.state_dict().items()
    old_names = {"text_model." + name.removeprefix("text_model."): weight for name, weight in weights}
    torch.save(old_names, folder / "pytorch_model.bin")


def _write_tokenizer(folder: Path) -> None:
    """One token a letter."""
    letters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = [_START, _END, *letters, *(letter + "</w>" for letter in letters)]
    special = {"bos_token": _START, "eos_token": _END, "pad_token": _END, "unk_token": _END}
    _write_json(folder / "vocab.json", {token: index for index, token in enumerate(tokens)})
    _write_json(folder / "special_tokens_map.json", special)
    _write_json(folder / "tokenizer_config.json", special | {"model_max_length": 77})
    (folder / "merges.txt").write_text("#version: 0.2\n", encoding="utf-8")


def _write_json(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a full-size LDM3D checkpoint with random weights.")
    parser.add_argument("kind", choices=["pano", "sr"])
    parser.add_argument("folder", type=Path, help="a new folder; it will hold 4.3 GB")
    arguments = parser.parse_args()
    if arguments.folder.exists():
        parser.error(f"{arguments.folder} already exists")
    write_checkpoint(arguments.folder, arguments.kind, Shape())


if __name__ == "__main__":
    main()
