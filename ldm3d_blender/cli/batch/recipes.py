"""Telling whether a batch's result is whole, and was made the way that is now asked for.

A recipe hash covers all that decides a result but is not in its name. The result carries it.
"""

import hashlib
import json
import re
from pathlib import Path
from typing import Literal

from PIL import Image

from ...errors import UserError
from ...gltf.glb import Glb
from ...panorama import store

RECIPE_FILE = ".ldm3d-recipe"
# Training changes every weight, so a few pieces of each file tell models apart without reading gigabytes.
PIECES, PIECE_BYTES = 16, 4096
_MODEL_SUFFIXES = (".safetensors", ".bin", ".pth", ".json", ".txt")
_STAMP = re.compile(rb'"ldm3d_batch":"([0-9a-f]{64})-([0-9a-f]{64})"')
_BLANK = "0" * 64

# An outdated world is as a batch wrote it. The last three are not: they may hold an artist's work.
WorldState = Literal["missing", "damaged", "done", "outdated", "edited", "unknown", "in the way"]


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def model_digest(folder: Path) -> str:
    """The same for every copy of the model, wherever a machine has it mounted."""
    pieces = hashlib.sha256()
    files = [*folder.glob("*"), *folder.glob("[!.]*/*")]
    try:
        for path in sorted((each for each in files if each.suffix in _MODEL_SUFFIXES), key=Path.as_posix):
            size = path.stat().st_size
            with path.open("rb") as file:
                for start in range(0, size, max(size // PIECES, PIECE_BYTES)):
                    file.seek(start)
                    pieces.update(file.read(PIECE_BYTES))
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.", "Check the model.") from error
    return pieces.hexdigest()


def panorama_digest(folder: Path) -> str:
    files = folder / store.RECORD, *_pictures(folder)
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def _pictures(folder: Path) -> list[Path]:
    optional = filter(Path.exists, (folder / name for name in (store.SHAPE, *store.EXTRAS)))
    return [folder / store.COLOR, folder / store.DEPTH, *optional]


def is_whole(folder: Path) -> bool:
    """A PNG's checksums show damage without decoding it."""
    try:
        store.read_record(folder)
        for path in _pictures(folder):
            with Image.open(path) as picture:
                picture.verify()
    except (UserError, OSError, SyntaxError):
        return False
    return True


def is_made_by(folder: Path, recipe: str, model: str) -> bool:
    """Of a whole panorama folder. One without a recipe hash is judged by the name of its `model`."""
    if (folder / RECIPE_FILE).is_file():
        return (folder / RECIPE_FILE).read_bytes() == recipe.encode()
    return store.read_record(folder).origin.model == model


def stamp_panorama(folder: Path, recipe: str) -> None:
    (folder / RECIPE_FILE).write_bytes(recipe.encode())


def stamp_world(path: Path, recipe: str) -> None:
    """Put in the recipe, and a hash of the whole file with that hash left blank."""
    glb = Glb.read(path)
    glb.document["asset"].setdefault("extras", {})["ldm3d_batch"] = f"{recipe}-{_BLANK}"
    data = glb.to_bytes()
    stamp = f"{recipe}-{hashlib.sha256(data).hexdigest()}"
    path.write_bytes(data.replace(f"{recipe}-{_BLANK}".encode(), stamp.encode(), 1))


def world_state(path: Path, recipe: str) -> WorldState:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return "missing"
    except OSError:
        return "in the way"
    if not b"glTF".startswith(data[:4]):
        return "in the way"
    if len(data) < max(int.from_bytes(data[8:12], "little"), 12):
        return "damaged"
    if not (stamp := _STAMP.search(data)):
        return "unknown"
    is_intact = hashlib.sha256(data.replace(stamp[2], _BLANK.encode(), 1)).hexdigest() == stamp[2].decode()
    if stamp[1].decode() == recipe:
        return "done" if is_intact else "edited"
    return "outdated" if is_intact else "in the way"
