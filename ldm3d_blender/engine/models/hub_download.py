"""Fetching just the files that a model needs from the Hugging Face hub."""

import json
import os
from collections.abc import Collection
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, constants, get_hf_file_metadata, get_token, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, OfflineModeIsEnabled
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import build_hf_headers, validate_repo_id  # type: ignore[attr-defined]

from ...catalog import COMPLETE_MARKER, HubModel
from ...errors import UserError
from ...files import staged
from ...progress import Reporter
from ...settings import MachineSettings
from .connection import TIMEOUT_SECONDS, network_advice, with_backoff
from .download import RemoteFile, announce, download, offline_error
from .hub import weight_file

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


def fill(folder: Path, model: HubModel, machine: MachineSettings, reporter: Reporter) -> None:
    """From the Hugging Face cache, then from the hub."""
    revision, files = model.revision, _whole_snapshot(model)
    if machine.offline and not files:
        raise offline_error(model)
    announce(model, reporter)
    with network_advice(model.title, "the hub", folder):
        if not machine.offline:
            try:
                # Even for a cached model, as the listing has the checksums.
                revision, files = _public_or_private_listing(model, reporter)
            except (httpx2.HTTPError, json.JSONDecodeError, OfflineModeIsEnabled):
                if not files:
                    raise
        download(model, files, folder, reporter)
        with staged(folder / COMPLETE_MARKER) as marker:
            marker.write_text(json.dumps({"repo": model.repo, "revision": revision}), encoding="utf-8")


def is_hub_name(name: str) -> bool:
    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return "/" in name


def _layout(names: Collection[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The folders that hold weights, and the small files."""
    return (_PIPELINE_PARTS, _PIPELINE_FILES) if "model_index.json" in names else (("",), _FLAT_FILES)


def _needed(names: Collection[str]) -> list[str]:
    """Which of a repository's files to take; none if a part has no weights."""
    parts, small = _layout(names)
    weights = [name for part in parts if (name := weight_file(part, names))]
    return [name for name in small if name in names] + weights if len(weights) == len(parts) else []


def _cache_folder(model: HubModel) -> Path:
    return Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=model.repo, repo_type="model"))


def _whole_snapshot(model: HubModel) -> list[RemoteFile]:
    """The files of the pinned revision, if the Hugging Face cache has all that are needed."""
    snapshot = _cache_folder(model) / "snapshots" / model.revision
    if not os.access(snapshot, os.R_OK):
        return []
    found = {each.relative_to(snapshot).as_posix(): each for each in snapshot.rglob("*") if each.is_file()}
    # Older repositories have no tokenizer.json.
    if set(_layout(found)[1]) - {"tokenizer/tokenizer.json", *found}:
        return []
    return [
        RemoteFile(name, "", found[name].stat().st_size, "", copies=[found[name]]) for name in _needed(found)
    ]


def _public_or_private_listing(model: HubModel, reporter: Reporter) -> tuple[str, list[RemoteFile]]:
    """With the user's token, or else without: the hub refuses a stale one even for a public model."""
    try:
        return with_backoff(lambda: _listing(model, None, reporter), reporter)
    except HfHubHTTPError as error:
        if error.response.status_code != httpx2.codes.UNAUTHORIZED or not get_token():
            raise
    return with_backoff(lambda: _listing(model, False, reporter), reporter)


def _listing(model: HubModel, token: bool | None, reporter: Reporter) -> tuple[str, list[RemoteFile]]:
    """The commit that the model's revision stands for, and the files to take from it.

    `token` is the hub client's: None sends the user's, if any, and False none.
    """
    constants.HF_HUB_DISABLE_TELEMETRY = True
    api = HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None, token=token)
    info = api.model_info(model.repo, revision=model.revision, files_metadata=True, timeout=TIMEOUT_SECONDS)
    revision = info.sha or model.revision
    listed = {each.rfilename: each for each in info.siblings or ()}
    if not (needed := _needed(listed)):
        raise UserError(
            f"{model.repo} on the hub has no weights that can be used here.", "Check the model's name."
        )
    files, cache = [], _cache_folder(model)
    for name in needed:
        reporter.check_cancelled()
        url, entry = hf_hub_url(model.repo, name, revision=revision, endpoint=api.endpoint), listed[name]
        # Mirrors may list names only.
        size = entry.size or get_hf_file_metadata(url, token=token, endpoint=api.endpoint).size or 0
        sha256 = entry.lfs.sha256 if entry.lfs else ""
        # The cache names a large file by its checksum, whichever revision brought it.
        copies = [cache / "snapshots" / revision / name, *([cache / "blobs" / sha256] if sha256 else [])]
        files.append(RemoteFile(name, url, size, sha256, build_hf_headers(token=token), copies))
    return revision, files
