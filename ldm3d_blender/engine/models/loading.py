"""Reading a checkpoint's weights one at a time, straight into the working precision."""

import pickle
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import safetensors
import torch
from tokenizers import Tokenizer
from torch import Tensor

from ...progress import Reporter
from ..network.clip import Clip
from ..network.unet import UNet
from ..network.vae import Autoencoder
from ..network.weights import Placement, Weights
from .checkpoint import Checkpoint, damaged
from .devices import Device
from .graphs import GraphedUNet
from .memory import free_on_gpu, out_of_memory_advice, require_ram
from .model import Model
from .text_encoder import TextEncoder, read_tokenizer

T = TypeVar("T")

STAGE = "Loading the model"
GRAPH_DEVICES = ("cuda",)
# Beyond its weights, a job's memory for each byte of its precision; the decoder's last level takes most.
_WORKING_BYTES = 500_000_000
# A CPU works in smaller bands, so float32 does not double it.
_CPU_WORKING_BYTES = 1_200_000_000
# A graph keeps the UNet's working memory to itself, so the card needs this share more than a job does.
_GRAPH_SHARE = 0.5
# The autoencoder's attention, as diffusers named it when LDM3D was published.
_OLD_NAMES = {"query": "to_q", "key": "to_k", "value": "to_v", "proj_attn": "to_out.0"}
_OLD_NAME = re.compile(rf"(?<=\.attentions\.0\.)({'|'.join(_OLD_NAMES)})(?=\.)")
UNREADABLE = OSError, ValueError, EOFError, RuntimeError, pickle.UnpicklingError, safetensors.SafetensorError


def load_model(
    checkpoint: Checkpoint,
    name: str,
    revision: str,
    device: Device,
    reporter: Reporter,
    data_folder: Path | None = None,
) -> Model:
    """Given the `data_folder`, where their failures are remembered, it uses CUDA graphs if they fit."""
    placement = _placement(checkpoint, device)
    reporter.progress(STAGE)
    on_cpu = device.placement() if device.kind == "cpu" else Placement(torch.device("cpu"), torch.float32)
    text = TextEncoder(
        _tokenizer(checkpoint), _network(Clip, checkpoint, "text_encoder", checkpoint.text, on_cpu, reporter)
    )
    # The UNet first: it runs at every step, so it has first claim on a small GPU.
    unet = _network(UNet, checkpoint, "unet", checkpoint.unet, placement, reporter)
    vae = _network(Autoencoder, checkpoint, "vae", checkpoint.vae, placement, reporter)
    model = Model(name, revision, device, checkpoint.scheduler_config, text, unet, vae)
    if (
        data_folder
        and device.kind in GRAPH_DEVICES
        and placement.room >= _GRAPH_SHARE * _WORKING_BYTES * device.dtype.itemsize
    ):
        model.graphed = GraphedUNet(unet, data_folder, f"{device.kind} {device.precision} graph")
    return model


def _placement(checkpoint: Checkpoint, device: Device) -> Placement:
    """Checks that RAM can hold whatever a GPU does not. Published weights are float32."""
    values = {part: file.stat().st_size / 4 for part, file in checkpoint.files.items()}
    stored = 2 if device.half_weights else device.dtype.itemsize
    weights = (values["unet"] + values["vae"]) * stored
    working = min(weights, _WORKING_BYTES * device.dtype.itemsize)
    in_ram = values["text_encoder"] * (stored if device.kind == "cpu" else 4)
    placement = device.placement()
    if not device.has_own_memory:
        in_ram += weights + (min(working, _CPU_WORKING_BYTES) if device.kind == "cpu" else working)
    else:
        placement.room = max(0, free_on_gpu(device.kind) - 1.5 * working)
        in_ram += max(0, weights - placement.room)
    require_ram(in_ram)
    return placement


@contextmanager
def _reading(checkpoint: Checkpoint, part: str) -> Iterator[None]:
    try:
        with out_of_memory_advice("cpu"):
            yield
    except UNREADABLE as error:
        raise damaged(checkpoint.folder, f"its {part} cannot be read") from error


def _tokenizer(checkpoint: Checkpoint) -> Tokenizer:
    try:
        return read_tokenizer(checkpoint.folder / "tokenizer")
    # The tokenizers library raises plain Exception.
    except Exception as error:
        raise damaged(checkpoint.folder, "its tokenizer cannot be read") from error


def _open(file: Path) -> tuple[list[str], Callable[[str], Tensor]]:
    """The names of a file's tensors, and a reader for them."""
    if file.suffix == ".bin":
        tensors = torch.load(file, map_location="cpu", weights_only=True, mmap=True)
        return list(tensors), lambda name: tensors[name].clone()
    # Not mapped: the whole float32 file would then count as our memory until the last weight was read.
    opener: Any = safetensors.safe_open
    opened = opener(file, framework="pt", backend="pread")
    return opened.keys(), opened.get_tensor


def _network(
    build: Callable[[Weights, Mapping[str, Any]], T],
    checkpoint: Checkpoint,
    part: str,
    config: Mapping[str, Any],
    placement: Placement,
    reporter: Reporter,
) -> T:
    with _reading(checkpoint, part):
        names, read = _open(checkpoint.files[part])
    stored = {
        _OLD_NAME.sub(lambda old: _OLD_NAMES[old[0]], name).removeprefix("text_model."): name
        for name in names
    }
    # Older text encoders store the numbers 0 to 76.
    unused = set(stored) - {"embeddings.position_ids"}

    def take(name: str) -> Tensor:
        reporter.check_cancelled()
        if name not in stored:
            raise damaged(checkpoint.folder, f"its {part} lacks {name}")
        unused.discard(name)
        with _reading(checkpoint, part):
            return read(stored[name]).float()

    network = build(Weights(frozenset(stored), take, placement, placement.dtype), config)
    if unused:
        raise damaged(checkpoint.folder, f"its {part} has layers that LDM3D's has not, such as {min(unused)}")
    return network
