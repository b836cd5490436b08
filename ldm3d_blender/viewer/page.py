"""The files that make up the WebXR page, for the preview server and for a static host."""

import base64
import hashlib
import json
import shutil
from contextlib import ExitStack
from pathlib import Path
from string import Template

from ..errors import UserError, write_error
from ..files import staged
from .export import read_glb

HERE = Path(__file__).parent
VENDOR = HERE / "vendor"
INDEX, WORLD = "index.html", "world.glb"
# Lists what was written, with hashes, so that the next export can tell its own files from the artist's.
RECEIPT = ".ldm3d-web.json"

THREE = json.loads((HERE / "three.json").read_bytes())
THREE_FILES = (*THREE["integrity"], "LICENSE")
CDN = f"https://cdn.jsdelivr.net/npm/three@{THREE['version']}/"


def vendor_three(node_modules: Path, destination: Path) -> None:
    """Copy the part of three.js that the page loads, with its licence, into the folder `destination`."""
    for name in THREE_FILES:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(node_modules / "three" / name, destination / name)


def page_files(vendor: Path, live: bool) -> dict[str, bytes]:
    """Everything but the world, by relative address. A `live` page watches the world for changes."""
    static = HERE / "static"
    files = {path.name: path.read_bytes() for path in static.iterdir() if path.suffix in (".js", ".css")}
    vendored = vendor.is_dir()
    if vendored:
        files |= {f"three/{name}": (vendor / name).read_bytes() for name in THREE_FILES}
    import_map = _import_map(vendored)
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    index = Template((static / INDEX).read_text(encoding="utf-8")).substitute(
        import_map=import_map,
        script_sources=f"'sha256-{digest}'" if vendored else f"'sha256-{digest}' {CDN}",
        live=json.dumps(live),
    )
    return files | {INDEX: index.encode()}


def _import_map(vendored: bool) -> str:
    base = "./three/" if vendored else CDN
    imports = {"three": f"{base}build/three.module.js", "three/addons/": f"{base}examples/jsm/"}
    # Only for the CDN: a static host may minify the files that it serves.
    integrity = {} if vendored else {base + name: digest for name, digest in THREE["integrity"].items()}
    return json.dumps({"imports": imports, "integrity": integrity})


def write_web_folder(glb: Path, folder: Path, vendor: Path = VENDOR) -> None:
    """Write the page and the world for any static host, or update a folder that was written so before."""
    files = {WORLD: read_glb(glb)} | page_files(vendor, live=False)
    receipt = {name: _digest(content) for name, content in files.items()}
    files = {RECEIPT: json.dumps(receipt, indent=2).encode()} | files
    try:
        if folder.exists():
            _refuse_artists_files(folder, receipt)
            _update(folder, files)
        else:
            with staged(folder) as partial:
                _update(partial, files)
    except OSError as error:
        raise write_error(error, folder) from error


def _update(folder: Path, files: dict[str, bytes]) -> None:
    """Every file is written before the first is put in place, and the first listed is put in place last."""
    with ExitStack() as stack:
        for name, content in files.items():
            stack.enter_context(staged(folder / name)).write_bytes(content)


def _refuse_artists_files(folder: Path, wanted: dict[str, str]) -> None:
    written = _read_receipt(folder)
    # Hidden files, such as Git's and the Finder's, do not make a folder one that is in use.
    if not written and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise UserError(f"{folder} already holds other files.", "Choose a new or empty folder.")
    for name, digest in wanted.items():
        path = folder / name
        if path.exists() and _digest(path.read_bytes()) not in (digest, written.get(name)):
            raise UserError(
                f"{path} has been changed since it was exported.", "Move it away, or choose another folder."
            )


def _read_receipt(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / RECEIPT).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
