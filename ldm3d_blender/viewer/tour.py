"""An export as the page fetches it: an index, and a GLB for each stop."""

import hashlib
import json
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..gltf.glb import Glb, Json
from ..gltf.subset import descendants, subset

TOUR_INDEX, WORLD = "tour.json", "world.glb"
LARGEST = 2**30
HEADER = struct.Struct("<4sII")
REMEDY = "Export the world as a .glb file, and choose that."


@dataclass(frozen=True)
class Tour:
    """`glbs` are by file name. `index` is for static/tour/source.js, and its version changes with them."""

    index: Json
    glbs: dict[str, bytes]

    def index_bytes(self, problem: str | None = None) -> bytes:
        return json.dumps(self.index | {"problem": problem}).encode()


def read_tour(path: Path) -> Tour:
    """A file that is not marked as a tour is one stop, and stays whole."""
    content = _read_glb(path)
    try:
        return _split(content)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error) as error:
        raise UserError(f"{path} is damaged.", "Export it again.") from error


def _read_glb(path: Path) -> bytes:
    """The bytes of a whole binary glTF 2 file of at most 1 GiB."""
    try:
        with path.open("rb") as file:
            header = file.read(HEADER.size)
            magic, version, length = HEADER.unpack(header.ljust(HEADER.size, b"\0"))
            if (magic, version) != (b"glTF", 2) or length <= HEADER.size:
                raise UserError(f"{path} is not a GLB file.", REMEDY)
            if length > LARGEST:
                raise UserError(f"{path} is over 1 GiB, too large for a browser.", "Export a lighter scene.")
            content = header + file.read(length - HEADER.size)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.", REMEDY) from error
    if len(content) < length:
        raise UserError(f"{path} is cut short.", "Export it again.")
    return content


def _split(content: bytes) -> Tour:
    glb = Glb.parse(content)
    scene = next(iter(glb.all("scenes")), {})
    nodes, roots = glb.all("nodes"), scene.get("nodes", [])
    stops = {root: stop for root in roots if (stop := _extra(nodes[root], "ldm3d_stop"))}
    glbs: dict[str, bytes] = {}

    def cut(label: str, part: list[int]) -> str:
        """Named by content, so that no cache serves an old stop, and an unchanged one stays on show."""
        data = subset(glb, part).to_bytes()
        name = f"{label}-{_digest(data)}.glb"
        glbs[name] = data
        return name

    shared = None
    if stops:
        entries = [
            {"id": str(stop["id"]), "name": str(stop.get("name") or stop["id"]), "file": cut("stop", [root])}
            for root, stop in stops.items()
        ]
        if others := [root for root in roots if root not in stops]:
            shared = cut("shared", others)
    else:
        glbs[WORLD] = content
        entries = [{"id": "", "name": "", "file": f"{WORLD}?{_digest(content)}"}]
    ids, start = [entry["id"] for entry in entries], _extra(scene, "ldm3d_tour").get("start")
    index = {
        "start": start if start in ids else ids[0],
        "stops": entries,
        "shared": shared,
        "sound": any(_extra(nodes[each], "ldm3d_sound") for each in descendants(glb, roots)),
    }
    return Tour(index | {"version": _digest(json.dumps(index).encode())}, glbs)


def _extra(holder: Json, key: str) -> Any:
    """Other tools may put any JSON in `extras`."""
    extras = holder.get("extras")
    return extras.get(key, {}) if isinstance(extras, dict) else {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
