"""Finding the pinned three.js, which the repository does not hold."""

import base64
import hashlib
import json
import shutil
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from ..errors import UserError
from ..files import staged
from ..settings.machine import default_data_folder

HERE = Path(__file__).parent
VENDOR = HERE / "vendor"
NODE_MODULES = HERE.parents[1] / "node_modules"
PINS = json.loads((HERE / "three.json").read_bytes())
CDN = f"https://cdn.jsdelivr.net/npm/three@{PINS['version']}/"
TIMEOUT_SECONDS = 20
LARGEST = 2**24
REMEDY = (
    "Try again with an internet connection, run `npm install` in the clone, or install the extension's zip."
)


def vendor_three(node_modules: Path, destination: Path) -> None:
    """Copy the part of three.js that the page loads, with its licence, into the folder `destination`."""
    for name in PINS["integrity"]:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(node_modules / "three" / name, destination / name)


def three_files(vendor: Path) -> dict[str, bytes]:
    """By path in the npm package: from `vendor` if that exists, as in the extension, or else as pinned."""
    if vendor.is_dir():
        return {name: (vendor / name).read_bytes() for name in PINS["integrity"]}
    return {name: _pinned(name) for name in PINS["integrity"]}


def integrity(content: bytes, algorithm: str = "sha384") -> str:
    """A hash in the form of Subresource Integrity."""
    return f"{algorithm}-{base64.b64encode(hashlib.new(algorithm, content).digest()).decode()}"


def _pinned(name: str) -> bytes:
    """From a clone's node_modules, or downloaded once into the data folder."""
    wanted = PINS["integrity"][name]
    cached = default_data_folder() / f"three-{PINS['version']}" / name
    for path in (NODE_MODULES / "three" / name, cached):
        if path.is_file() and integrity(content := path.read_bytes()) == wanted:
            return content
    try:
        with urlopen(CDN + name, timeout=TIMEOUT_SECONDS) as response:
            content = bytes(response.read(LARGEST))
    except (OSError, HTTPException) as error:
        reason = getattr(error, "reason", error)
        raise UserError(f"The page needs three.js, and {CDN}{name} failed: {reason}.", REMEDY) from error
    if integrity(content) != wanted:
        raise UserError(f"The page needs three.js, and {CDN}{name} is not the pinned file.", REMEDY)
    with staged(cached) as partial:
        partial.write_bytes(content)
    return content
