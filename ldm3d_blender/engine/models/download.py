"""Downloading one file so that it resumes. The hub client's own download throws a partial file away."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx2
from huggingface_hub import get_session
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from ...errors import UserError

TIMEOUT_SECONDS = 15
_FRUITLESS_ATTEMPTS = 3
_CHUNK_BYTES = 2**18


@dataclass(frozen=True)
class RemoteFile:
    """`name` is a path within the model's folder. The hub gives `sha256` for large files only."""

    name: str
    url: str
    size: int
    sha256: str


def bytes_kept(file: RemoteFile, folder: Path) -> int:
    """How much of the file earlier attempts left in the folder."""
    return max(_size(folder / file.name), _size(_partial(file, folder)))


def download(file: RemoteFile, folder: Path) -> Iterator[int]:
    """Yields the bytes so far. The file takes its name only once it is whole and matches its checksum."""
    target, partial = folder / file.name, _partial(file, folder)
    if target.is_file() and _size(target) == file.size:
        yield file.size
        return
    target.parent.mkdir(exist_ok=True)
    partial.touch()
    fruitless = 0
    while (before := _size(partial)) < file.size:
        try:
            yield from _append(file, partial)
            break
        except httpx2.TransportError:
            fruitless = 0 if _size(partial) > before else fruitless + 1
            if fruitless == _FRUITLESS_ATTEMPTS:
                raise
    digest = hashlib.sha256()
    with partial.open("rb") as stream:
        while chunk := stream.read(64 * _CHUNK_BYTES):
            digest.update(chunk)
            yield file.size
    if _size(partial) != file.size or file.sha256 not in ("", digest.hexdigest()):
        partial.unlink()
        raise UserError(f"{file.name} was damaged on its way from the hub.", "Try again to fetch it afresh.")
    partial.replace(target)


def _partial(file: RemoteFile, folder: Path) -> Path:
    return folder / f"{file.name}.partial"


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _append(file: RemoteFile, partial: Path) -> Iterator[int]:
    # Uncompressed, so that a count of bytes on disk is a place in what the server sends.
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if start := _size(partial):
        headers["Range"] = f"bytes={start}-"
    with get_session().stream("GET", file.url, headers=headers, timeout=TIMEOUT_SECONDS) as response:
        hf_raise_for_status(response)
        # A server that ignores the range sends the whole file.
        with partial.open("ab" if response.status_code == httpx2.codes.PARTIAL_CONTENT else "wb") as stream:
            for chunk in response.iter_bytes():
                stream.write(chunk)
                yield stream.tell()
