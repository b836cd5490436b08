"""Downloading a model's files so that they resume. The hub client throws a partial file away."""

import hashlib
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import httpx2
from huggingface_hub import get_session
from huggingface_hub.utils import hf_raise_for_status  # type: ignore[attr-defined]

from ...catalog import Published
from ...errors import UserError
from ...files import locked
from ...progress import Reporter, size_text
from .connection import TIMEOUT_SECONDS, USE_A_COPY, with_backoff

_HASHED_BYTES = 2**24


@dataclass(frozen=True)
class RemoteFile:
    """`name` is a path within the model's folder. The hub gives `sha256` for large files only.

    `copies` are places on this computer where the same file may already be.
    """

    name: str
    url: str
    size: int
    sha256: str
    headers: Mapping[str, str] = field(default_factory=dict)
    copies: Sequence[Path] = ()


def offline_error(model: Published) -> UserError:
    return UserError(
        f"{model.title} is not downloaded, and working offline.", f"Allow online access, {USE_A_COPY}."
    )


def announce(model: Published, reporter: Reporter) -> None:
    if model.licence:
        reporter.notice(f"{model.title} is under the {model.licence} licence: {model.licence_url}")
    reporter.progress(f"Downloading {model.title}", unit="bytes")


def download(model: Published, files: Sequence[RemoteFile], folder: Path, reporter: Reporter) -> None:
    """Bring `files` into `folder`. Each takes its name only once it is whole and matches its checksum."""
    done, total = 0, sum(file.size for file in files)

    def report(received: int) -> None:
        reporter.progress(f"Downloading {model.title}", done + received, total, "bytes")

    # Two Blenders appending to one partial file would ruin it.
    with locked(folder / ".lock", lambda: reporter.progress("Waiting for another download of this model")):
        for file in files:
            _reuse_copy(file, folder, lambda: reporter.progress(f"Reusing your copy of {model.title}"))
        kept = sum(max(_size(folder / file.name), _size(_partial(file, folder))) for file in files)
        _require_disk(folder, total - kept)
        for file in files:
            if not _is_there(file, folder):
                _transfer(file, folder, report, reporter)
            report(file.size)
            done += file.size


def _partial(file: RemoteFile, folder: Path) -> Path:
    return folder / f"{file.name}.partial"


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _is_there(file: RemoteFile, folder: Path) -> bool:
    return (folder / file.name).is_file() and _size(folder / file.name) == file.size


def _matches(file: RemoteFile, path: Path, while_reading: Callable[[], None]) -> bool:
    if _size(path) != file.size:
        return False
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while file.sha256 and (chunk := stream.read(_HASHED_BYTES)):
            digest.update(chunk)
            while_reading()
    return file.sha256 in ("", digest.hexdigest())


def _reuse_copy(file: RemoteFile, folder: Path, while_reading: Callable[[], None]) -> None:
    """As a hard link where the drive allows, which takes no space and outlives the original."""
    copies = (each for each in file.copies if os.access(each, os.R_OK))
    matching = (each for each in copies if _matches(file, each, while_reading))
    if _is_there(file, folder) or not (copy := next(matching, None)):
        return
    target, partial = folder / file.name, _partial(file, folder)
    target.parent.mkdir(exist_ok=True)
    partial.unlink(missing_ok=True)
    try:
        target.hardlink_to(copy.resolve())
    except OSError:
        shutil.copyfile(copy, partial)
        partial.replace(target)


def _require_disk(folder: Path, needed: int) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise UserError(
            f"The download needs {size_text(needed)}, and only {size_text(free)} is free at {folder}.",
            "Free some space, or choose a data folder on another drive.",
        )


def _transfer(file: RemoteFile, folder: Path, report: Callable[[int], None], reporter: Reporter) -> None:
    partial = _partial(file, folder)
    partial.parent.mkdir(exist_ok=True)
    partial.touch()
    with_backoff(lambda: _append(file, partial, report), reporter, lambda: _size(partial))
    if not _matches(file, partial, lambda: report(file.size)):
        partial.unlink()
        raise UserError(f"{file.name} was damaged on its way here.", "Try again to fetch it afresh.")
    partial.replace(folder / file.name)


def _append(file: RemoteFile, partial: Path, report: Callable[[int], None]) -> None:
    if (start := _size(partial)) >= file.size:
        return
    # Uncompressed, so that a count of bytes on disk is a place in what the server sends.
    headers = {**file.headers, "Accept-Encoding": "identity"} | (
        {"Range": f"bytes={start}-"} if start else {}
    )
    with get_session().stream("GET", file.url, headers=headers, timeout=TIMEOUT_SECONDS) as response:
        hf_raise_for_status(response)
        # A server that ignores the range sends the whole file.
        with partial.open("ab" if response.status_code == httpx2.codes.PARTIAL_CONTENT else "wb") as stream:
            for chunk in response.iter_bytes():
                stream.write(chunk)
                report(stream.tell())
