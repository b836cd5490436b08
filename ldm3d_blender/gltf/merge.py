"""Joining GLBs that were written one at a time."""

from typing import Any

from .glb import Glb
from .subset import REFERENCES

_KINDS = (*REFERENCES, "cameras", "samplers", "bufferViews")


def empty() -> Glb:
    return Glb({"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"name": "Scene", "nodes": []}]}, [])


def append(whole: Glb, part: Glb) -> list[int]:
    """Copy all of `part` into `whole`, but into no scene. Returns the new indices of its root nodes."""
    offsets = {kind: len(whole.all(kind)) for kind in _KINDS}
    pictures = {whole.views[image["bufferView"]]: image["bufferView"] for image in whole.all("images")}
    for kind in filter(part.all, _KINDS):
        references = REFERENCES.get(kind, {}) | ({"children": "nodes"} if kind == "nodes" else {})
        shifts = {key: offsets[target] for key, target in references.items()}
        whole.document.setdefault(kind, []).extend(_shifted(part.all(kind), shifts))
    whole.views += part.views
    # A texture that several parts use is stored once.
    for image in whole.all("images")[offsets["images"] :]:
        image["bufferView"] = pictures.get(whole.views[image["bufferView"]], image["bufferView"])
    for key in ("extensionsUsed", "extensionsRequired"):
        if names := {*whole.document.get(key, []), *part.document.get(key, [])}:
            whole.document[key] = sorted(names)
    whole.document |= {key: part.document[key] for key in ("asset", "extensions") if key in part.document}
    return [index + offsets["nodes"] for index in part.roots()]


def _shifted(value: Any, shifts: dict[str, int], by: int = 0) -> Any:
    """A deep copy, with the indices under each key of `shifts` raised by its amount."""
    if isinstance(value, list):
        return [_shifted(each, shifts, by) for each in value]
    if not isinstance(value, dict):
        return value + by if by else value
    return {
        key: _shifted(member, _in_extras(shifts) if key == "extras" else shifts, by or shifts.get(key, 0))
        for key, member in value.items()
    }


def _in_extras(shifts: dict[str, int]) -> dict[str, int]:
    """Only a sound refers to anything."""
    return {"bufferView": shifts.get("bufferView", 0)}
