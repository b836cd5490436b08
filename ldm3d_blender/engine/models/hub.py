"""Finding a model in a folder, or fetching just the files that it needs from the Hugging Face hub."""

import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, constants, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, OfflineModeIsEnabled
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from ...catalog import COMPLETE_MARKER, MODELS, HubModel
from ...errors import UserError, write_error
from ...files import locked, staged
from ...progress import Reporter, size_text
from ...settings import MachineSettings
from ...settings.machine import expanded
from .download import TIMEOUT_SECONDS, RemoteFile, bytes_kept, download

_PIPELINE_PARTS = "unet", "vae", "text_encoder"
_PIPELINE_FILES = (
    "model_index.json",
    "scheduler/scheduler_config.json",
    *(f"{part}/config.json" for part in _PIPELINE_PARTS),
    "tokenizer/merges.txt",
    "tokenizer/special_tokens_map.json",
    "tokenizer/tokenizer.json",
    "tokenizer/tokenizer_config.json",
    "tokenizer/vocab.json",
)
_FLAT_FILES = "config.json", "preprocessor_config.json"
_WEIGHT_FILES = (
    "diffusion_pytorch_model.safetensors",
    "model.safetensors",
    "diffusion_pytorch_model.bin",
    "pytorch_model.bin",
)
_USE_A_FOLDER = "or choose a folder that holds the model"


@dataclass(frozen=True)
class Source:
    """A model's folder, and how a result should name it. A user's own folder has no revision."""

    folder: Path
    name: str
    revision: str = ""


def locate(published: HubModel, chosen: str, machine: MachineSettings, reporter: Reporter) -> Source:
    """`chosen`, a folder or hub name; or else the machine's own copy of `published`; or else its download."""
    own_copies = (machine.model_folder(name) for name, model in MODELS.items() if model == published)
    chosen = chosen.strip() or next(own_copies, "")
    folder = expanded(chosen)
    if chosen and os.path.isdir(folder):  # noqa: PTH112 (Path's own raises on a name that is too long)
        return Source(folder.resolve(), folder.resolve().name)
    if chosen and not _is_hub_name(chosen):
        raise UserError(
            f"There is no model folder at {chosen}.",
            "Choose the folder that holds the model, or give a hub name such as Intel/ldm3d-pano.",
        )
    pinned = {model.repo: model for model in MODELS.values()}
    model = pinned.get(chosen, HubModel(chosen, "main", chosen)) if chosen else published
    folder = fetch(model, machine, reporter)
    return Source(folder, model.repo, _fetched_revision(folder) or model.revision)


def fetch(model: HubModel, machine: MachineSettings, reporter: Reporter) -> Path:
    """The model's folder, downloaded first if need be. An interrupted download resumes."""
    folder = model.folder(machine.data_path)
    if model.is_downloaded(machine.data_path):
        return folder
    if machine.offline:
        raise UserError(
            f"{model.title} is not downloaded, and working offline.",
            f"Allow online access, {_USE_A_FOLDER}.",
        )
    if model.licence:
        reporter.notice(f"{model.title} is under the {model.licence} licence: {model.licence_url}")
    stage = f"Downloading {model.title}"
    reporter.progress(stage, unit="bytes")
    with _advice(model, folder):
        revision, files = _listing(model, reporter)
        # Two Blenders appending to one partial file would ruin it.
        with locked(
            folder / ".lock", lambda: reporter.progress("Waiting for another download of this model")
        ):
            _require_disk(folder, sum(file.size - bytes_kept(file, folder) for file in files))
            done, total = 0, sum(file.size for file in files)
            for file in files:
                for received in download(file, folder):
                    reporter.progress(stage, done + received, total, "bytes")
                done += file.size
            with staged(folder / COMPLETE_MARKER) as marker:
                marker.write_text(json.dumps({"repo": model.repo, "revision": revision}), encoding="utf-8")
    return folder


def weight_file(part: str, names: Collection[str]) -> str | None:
    """The one file to take for the weights in the folder `part`: safetensors where there is a choice."""
    paths = (f"{part}/{name}" if part else name for name in _WEIGHT_FILES)
    return next((path for path in paths if path in names), None)


def _is_hub_name(name: str) -> bool:
    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return "/" in name


def _fetched_revision(folder: Path) -> str:
    try:
        return str(json.loads((folder / COMPLETE_MARKER).read_bytes())["revision"])
    except (ValueError, KeyError):
        return ""


def _needed(model: HubModel, names: Collection[str]) -> list[str]:
    parts, small = (_PIPELINE_PARTS, _PIPELINE_FILES) if "model_index.json" in names else (("",), _FLAT_FILES)
    weights = [name for part in parts if (name := weight_file(part, names))]
    if len(weights) < len(parts):
        raise UserError(
            f"{model.repo} on the hub has no weights that can be used here.", "Check the model's name."
        )
    return [name for name in small if name in names] + weights


def _listing(model: HubModel, reporter: Reporter) -> tuple[str, list[RemoteFile]]:
    """The commit that the model's revision stands for, and the files to take from it."""
    constants.HF_HUB_DISABLE_TELEMETRY = True
    api = HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)
    info = api.model_info(model.repo, revision=model.revision, files_metadata=True, timeout=TIMEOUT_SECONDS)
    revision = info.sha or model.revision
    listed = {each.rfilename: each for each in info.siblings or ()}
    files = []
    for name in _needed(model, listed):
        reporter.check_cancelled()
        url, entry = hf_hub_url(model.repo, name, revision=revision, endpoint=api.endpoint), listed[name]
        # Mirrors may list names only.
        size = entry.size or get_hf_file_metadata(url, endpoint=api.endpoint).size or 0
        files.append(RemoteFile(name, url, size, entry.lfs.sha256 if entry.lfs else ""))
    return revision, files


def _require_disk(folder: Path, needed: int) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise UserError(
            f"The download needs {size_text(needed)}, and only {size_text(free)} is free at {folder}.",
            "Free some space, or choose a data folder on another drive.",
        )


@contextmanager
def _advice(model: HubModel, folder: Path) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403, 404):
            raise UserError(
                f"The hub refused {model.repo}, or has no such model (HTTP {status}).",
                f"Check the name and any proxy, set HF_TOKEN if the model is private, {_USE_A_FOLDER}.",
            ) from error
        raise UserError(
            f"The hub could not send {model.repo} (HTTP {status}).",
            "Try again later; what has arrived is kept.",
        ) from error
    except OfflineModeIsEnabled as error:
        raise UserError(
            f"{model.title} is not downloaded, and HF_HUB_OFFLINE is set.", f"Unset it, {_USE_A_FOLDER}."
        ) from error
    # A Wi-Fi sign-in page answers in place of the hub, and is not JSON.
    except (httpx2.HTTPError, json.JSONDecodeError) as error:
        raise UserError(
            f"Cannot reach the hub to download {model.title}.",
            f"Check the connection and try again (what has arrived is kept), {_USE_A_FOLDER}.",
        ) from error
    except OSError as error:
        raise write_error(error, folder) from error
