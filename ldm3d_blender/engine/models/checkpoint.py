"""A checkpoint folder in diffusers' layout: whether it is whole, and whether it is the right model."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import UserError
from ..sampling.schedule import BETA_POWERS
from .hub import weight_file

# Configuration files leave out what was a default when they were written.
_UNET_DEFAULTS = {"in_channels": 4, "norm_num_groups": 32, "norm_eps": 1e-5, "attention_head_dim": 8}
_VAE_DEFAULTS = {"in_channels": 3, "norm_num_groups": 32, "scaling_factor": 0.18215}
_TEXT_DEFAULTS = {"num_attention_heads": 8}
# Choices that no weight's name gives away, and that our networks take as Stable Diffusion 1.x made them.
_ASSUMED = {
    "act_fn": "silu",
    "center_input_sample": False,
    "downsample_padding": 1,
    "flip_sin_to_cos": True,
    "freq_shift": 0,
    "hidden_act": "quick_gelu",
    "layer_norm_eps": 1e-5,
    "mid_block_scale_factor": 1,
    "num_attention_heads": None,
    "only_cross_attention": False,
    "prediction_type": "epsilon",
    "rescale_betas_zero_snr": False,
    "resnet_time_scale_shift": "default",
    "trained_betas": None,
}


def damaged(folder: Path, fault: str) -> UserError:
    return UserError(
        f"The model in {folder} is incomplete or damaged: {fault}.",
        "Delete that folder and download or copy the model again. A git clone needs Git LFS.",
    )


@dataclass(frozen=True)
class Checkpoint:
    """The parts' configurations, and the file that holds each one's weights."""

    folder: Path
    unet: dict[str, Any]
    vae: dict[str, Any]
    text: dict[str, Any]
    scheduler_config: dict[str, Any]
    files: dict[str, Path]

    @classmethod
    def open(cls, folder: Path, upscales: bool) -> "Checkpoint":
        """Refuses anything but a whole LDM3D model of the kind wanted, without reading any weights."""
        if not (folder / "unet").is_dir():
            raise UserError(
                f"{folder} holds no LDM3D model.",
                "Choose the folder that has unet, vae and text_encoder in it.",
            )
        unet = _UNET_DEFAULTS | _read_json(folder, "unet/config.json")
        vae = _VAE_DEFAULTS | _read_json(folder, "vae/config.json")
        scheduler_config = _read_json(folder, "scheduler/scheduler_config.json")
        text = _TEXT_DEFAULTS | _read_json(folder, "text_encoder/config.json")
        if fault := _wrong_kind(unet, vae, upscales) or _unsupported(unet, scheduler_config, text):
            wanted = "Intel/ldm3d-sr" if upscales else "Intel/ldm3d-pano"
            raise UserError(f"The model in {folder} {fault}.", f"Use {wanted}, or a model trained from it.")
        if not (folder / "tokenizer/tokenizer.json").is_file():
            for name in ("tokenizer/vocab.json", "tokenizer/merges.txt"):
                if not (folder / name).is_file():
                    raise damaged(folder, f"{name} is missing")
        files = {part: _weights(folder, part) for part in ("unet", "vae", "text_encoder")}
        return cls(folder, unet, vae, text, scheduler_config, files)


def _wrong_kind(unet: dict[str, Any], vae: dict[str, Any], upscales: bool) -> str:
    if vae["in_channels"] == 6:
        return "is the older Intel/ldm3d, whose autoencoder has 6 channels"
    if vae["in_channels"] != 4:
        return "makes colour only, with no depth, like plain Stable Diffusion"
    if upscales and unet["in_channels"] != 8:
        return "generates pictures and cannot upscale them"
    if not upscales and unet["in_channels"] != 4:
        return "is an upscaler and cannot generate pictures"
    return ""


def _unsupported(unet: dict[str, Any], scheduler_config: dict[str, Any], text: dict[str, Any]) -> str:
    # The text encoder has attention heads of its own.
    chosen = text | {"num_attention_heads": None} | unet | scheduler_config
    odd = [name for name, assumed in _ASSUMED.items() if chosen.get(name, assumed) != assumed]
    if not isinstance(unet["attention_head_dim"], int):
        odd.append("attention_head_dim")
    if scheduler_config.get("beta_schedule", "linear") not in BETA_POWERS:
        odd.append("beta_schedule")
    if unet.get("cross_attention_dim") != text.get("hidden_size"):
        odd.append("cross_attention_dim")
    return f"is not built as LDM3D is: its {odd[0]} differs" if odd else ""


def _read_json(folder: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / name).read_bytes()))
    except FileNotFoundError as error:
        raise damaged(folder, f"{name} is missing") from error
    except (OSError, ValueError, TypeError) as error:
        raise damaged(folder, f"{name} cannot be read") from error


def _weights(folder: Path, part: str) -> Path:
    name = weight_file(part, {f"{part}/{each.name}" for each in (folder / part).iterdir()})
    if name is None:
        raise damaged(folder, f"{part} has no weights")
    return folder / name
