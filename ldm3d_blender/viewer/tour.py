"""An export as the page fetches it: an index, a GLB and a poster for each stop, and floor plans."""

import base64
import hashlib
import json
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from ..gltf.glb import Glb, Json
from ..gltf.subset import descendants, subset
from . import plan
from .packing import packed
from .sharing import SHARE_FILE
from .survey import FROM_GLTF, POSTER, SHARE_PICTURE, extra, survey

TOUR_INDEX, WORLD = "tour.json", "world.glb"
LARGEST = 2**30
HEADER = struct.Struct("<4sII")
_LOGO = re.compile(r"data:image/(png|jpeg|webp);base64,(.*)")
REMEDY = "Export the world as a .glb file, and choose that."


@dataclass(frozen=True)
class Tour:
    """Files are by name. `index` is for static/tour/source.js, and its version changes with them."""

    index: Json
    glbs: dict[str, bytes]
    pictures: dict[str, bytes]

    def index_bytes(self, problem: str | None = None) -> bytes:
        return json.dumps(self.index | {"problem": problem}).encode()


def read_tour(path: Path, for_web: bool = False, surveyed: bool = True) -> Tour:
    """A file that is not marked as a tour is one stop, and stays whole.

    `for_web` packs the meshes, and adds the picture for a shared link. Unless `surveyed`, the stops get no
    first view, poster or plan, which take half a second each.
    """
    content = _read_glb(path)
    try:
        return _split(content, for_web, surveyed)
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        struct.error,
    ) as error:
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


def _split(content: bytes, for_web: bool, surveyed: bool) -> Tour:
    glb = Glb.parse(content)
    scene = next(iter(glb.all("scenes")), {})
    nodes, roots, about = glb.all("nodes"), scene.get("nodes", []), extra(scene, "ldm3d_tour")
    stops = {root: stop for root in roots if (stop := extra(nodes[root], "ldm3d_stop"))}
    order = sorted(stops, key=lambda root: stops[root].get("order", 0))
    parts = {str(stops[root]["id"]): (stops[root], subset(glb, [root])) for root in order} or {"": ({}, glb)}
    start = about.get("start") if about.get("start") in parts else next(iter(parts))
    tour = Tour({"start": start, "stops": [], "shared": None}, {} if stops else {WORLD: content}, {})
    prepared = packed if for_web else bytes
    sections, glides = {}, set()
    for id, (stop, part) in parts.items():
        data = prepared(part.to_bytes() if stops else content)
        file = f"{WORLD}?{_digest(content)}" if data == content else _store(tour.glbs, "stop.glb", data)
        entry: Json = {"id": id, "name": str(stop.get("name") or id), "file": file}
        tour.index["stops"].append(entry)
        if not surveyed or not (found := survey(part)):
            continue
        entry["view"] = (FROM_GLTF.T @ found.view).tolist()
        if not found.layers:
            continue
        entry["poster"] = _store(tour.pictures, "poster.jpg", found.photograph(*POSTER))
        if for_web and id == start:
            tour.pictures[SHARE_FILE] = found.photograph(*SHARE_PICTURE)
        if about.get("floor_plan", True) and (section := plan.section(found)):
            sections[id] = section
        links = (extra(node, "ldm3d_link") for node in part.all("nodes"))
        glides |= {frozenset((id, link["to"])) for link in links if link.get("glide")}
    if stops and (others := [root for root in roots if root not in stops]):
        tour.index["shared"] = _store(tour.glbs, "shared.glb", prepared(subset(glb, others).to_bytes()))
    tour.index["sound"] = any(extra(nodes[each], "ldm3d_sound") for each in descendants(glb, roots))
    tour.index["about"] = _about(about, tour.pictures)
    tour.index["plans"] = [
        _plan(tour, {id: sections[id] for id in ids}) for ids in plan.storeys(sections, glides)
    ]
    tour.index["version"] = _digest(json.dumps(tour.index, allow_nan=False).encode())
    return tour


def _about(given: Json, pictures: dict[str, bytes]) -> Json:
    about: Json = {
        key: str(given[key]) for key in ("title", "description", "contact", "address") if key in given
    }
    if re.fullmatch("#[0-9a-fA-F]{6}", str(given.get("accent"))):
        about["accent"] = given["accent"]
    if logo := _LOGO.fullmatch(str(given.get("logo"))):
        about["logo"] = _store(pictures, f"logo.{logo[1]}", base64.b64decode(logo[2]))
    return about | {"measuring": given.get("measuring") is True}


def _plan(tour: Tour, sections: dict[str, plan.Section]) -> Json:
    picture, box = plan.draw(list(sections.values()))
    names = {entry["id"]: entry["name"] for entry in tour.index["stops"]}
    stops = [
        {"id": id, "name": names[id], "at": [each.eye[0], -each.eye[1]]} for id, each in sections.items()
    ]
    return {"file": _store(tour.pictures, "plan.webp", picture), "box": box, "stops": stops}


def _store(files: dict[str, bytes], kind: str, content: bytes) -> str:
    """Named by content, so that no cache serves an old file, and an unchanged stop stays on show."""
    name = kind.replace(".", f"-{_digest(content)}.")
    files[name] = content
    return name


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
