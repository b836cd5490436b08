"""Finding and downloading the wheels of another platform or Python, for the scripts beside this file."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any, BinaryIO
from urllib.error import URLError
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from uv import find_uv_bin

from ldm3d_blender.errors import UserError
from ldm3d_blender.files import staged

PYTHONS = ("3.11", "3.13")
# Blender's name for each platform, and uv's.
PLATFORMS = {
    "windows-x64": "x86_64-pc-windows-msvc",
    "macos-arm64": "aarch64-apple-darwin",
    "linux-x64": "x86_64-manylinux_2_28",
}


@dataclass(frozen=True)
class Wheel:
    name: str
    sha256: str
    url: str


def this_platform() -> str:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    machine = platform.machine().lower()
    name = f"{system}-{'x64' if machine in ('x86_64', 'amd64') else machine}"
    if name not in PLATFORMS:
        raise UserError(f"LDM3D is not built for {name}.", f"Name one of: {', '.join(PLATFORMS)}.")
    return name


def resolve(
    requirements: Iterable[str], target: str, python: str, options: Sequence[str] = ()
) -> list[Wheel]:
    """One wheel for each of `requirements` and of their dependencies on the platform `target`."""
    command = [
        find_uv_bin(),
        "pip",
        "compile",
        "-",
        "--quiet",
        "--no-build",
        "--format=pylock.toml",
        *options,
    ]
    done = subprocess.run(
        [*command, f"--python-platform={PLATFORMS[target]}", f"--python-version={python}"],
        input="\n".join(requirements),
        capture_output=True,
        encoding="utf-8",
        # The oldest macOS that torch is built for.
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
    )
    if done.returncode:
        raise UserError(f"{done.stderr}No wheels were found for {target}.", "Check the network and the pins.")
    # Where several fit, the first by name is the one for the oldest system.
    fitting = (map(_wheel, package["wheels"]) for package in tomllib.loads(done.stdout)["packages"])
    return [min(wheels, key=lambda wheel: wheel.name) for wheels in fitting]


def is_intact(path: Path, sha256: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def download(wheel: Wheel, folder: Path) -> None:
    """Put `wheel` in `folder`, unless it is there already."""
    if is_intact(folder / wheel.name, wheel.sha256):
        return
    print(f"Downloading {wheel.name}", flush=True)
    request = Request(wheel.url, headers={"User-Agent": "ldm3d-blender"})
    with staged(folder / wheel.name) as partial:
        with partial.open("wb") as file, _opened(request) as response:
            shutil.copyfileobj(response, file)
        if not is_intact(partial, wheel.sha256):
            raise UserError(f"{wheel.name} does not match its hash.", "Run this again.")


@contextmanager
def errors_as_messages() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        sys.exit(str(error))


@contextmanager
def _opened(request: Request) -> Iterator[BinaryIO]:
    try:
        with urlopen(request, timeout=120) as response:
            yield response
    except (URLError, HTTPException, ConnectionError, TimeoutError) as error:
        raise UserError(
            f"The download failed: {error}.", "Run this again; finished files are kept."
        ) from error


def _wheel(entry: dict[str, Any]) -> Wheel:
    name = unquote(urlsplit(entry["url"]).path).rpartition("/")[2]
    return Wheel(name, entry["hashes"]["sha256"], entry["url"])
