"""Finding a model in a folder, or on the Hugging Face hub, whose slow client is imported only if needed."""

import json
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ...catalog import COMPLETE_MARKER, HUB_MODELS, HubModel
from ...errors import UserError
from ...progress import Reporter
from ...settings import MachineSettings
from ...settings.machine import expanded

_WEIGHT_FILES = (
    "diffusion_pytorch_model.safetensors",
    "model.safetensors",
    "diffusion_pytorch_model.bin",
    "pytorch_model.bin",
)


@dataclass(frozen=True)
class Source:
    """A model's folder, and how a result should name it. A user's own folder has no revision."""

    folder: Path
    name: str
    revision: str = ""


def locate(published: HubModel, chosen: str, machine: MachineSettings, reporter: Reporter) -> Source:
    """`chosen`, a folder or hub name; or else the machine's own copy of `published`; or else its download."""
    own_copies = (machine.model_folder(name) for name, model in HUB_MODELS.items() if model == published)
    chosen = chosen.strip() or next(own_copies, "")
    folder = expanded(chosen)
    if chosen and os.path.isdir(folder):  # noqa: PTH112 (Path's own raises on a name that is too long)
        return Source(folder.resolve(), folder.resolve().name)
    if chosen and not _is_hub_name(chosen):
        raise UserError(
            f"There is no model folder at {chosen}.",
            "Choose the folder that holds the model, or give a hub name such as Intel/ldm3d-pano.",
        )
    pinned = {model.repo: model for model in HUB_MODELS.values()}
    model = pinned.get(chosen, HubModel(chosen, "main", chosen)) if chosen else published
    folder = fetch(model, machine, reporter)
    return Source(folder, model.repo, _fetched_revision(folder) or model.revision)


def fetch(model: HubModel, machine: MachineSettings, reporter: Reporter) -> Path:
    """The model's folder, filled first if need be."""
    folder = model.folder(machine.data_path)
    if not model.is_downloaded(machine.data_path):
        from .hub_download import fill

        fill(folder, model, machine, reporter)
    return folder


def weight_file(part: str, names: Collection[str]) -> str | None:
    """The one file to take for the weights in the folder `part`: safetensors where there is a choice."""
    paths = (f"{part}/{name}" if part else name for name in _WEIGHT_FILES)
    return next((path for path in paths if path in names), None)


def _is_hub_name(name: str) -> bool:
    from .hub_download import is_hub_name

    return is_hub_name(name)


def _fetched_revision(folder: Path) -> str:
    try:
        return str(json.loads((folder / COMPLETE_MARKER).read_bytes())["revision"])
    except (ValueError, KeyError):
        return ""
