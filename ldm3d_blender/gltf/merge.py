"""Joining GLBs that were written one at a time."""

from copy import deepcopy

from .glb import Glb
from .references import KINDS, references


def empty() -> Glb:
    asset = {"version": "2.0", "generator": "LDM3D for Blender"}
    return Glb({"asset": asset, "scene": 0, "scenes": [{"name": "Scene", "nodes": []}]}, [])


def append(whole: Glb, part: Glb) -> list[int]:
    """Copy all of `part` into `whole`, but into no scene. Returns the new indices of its root nodes."""
    offsets = {kind: len(whole.all(kind)) for kind in KINDS}
    pictures = {whole.views[image["bufferView"]]: image["bufferView"] for image in whole.all("images")}
    for kind in (kind for kind in KINDS if kind != "scenes" and part.all(kind)):
        copies = [deepcopy(each) for each in part.all(kind)]
        for holder, key, target in references(kind, copies):
            holder[key] += offsets[target]
        whole.document.setdefault(kind, []).extend(copies)
    whole.views += part.views
    # A texture that several parts use is stored once.
    for image in whole.all("images")[offsets["images"] :]:
        image["bufferView"] = pictures.get(whole.views[image["bufferView"]], image["bufferView"])
    for key in ("extensionsUsed", "extensionsRequired"):
        if names := {*whole.document.get(key, []), *part.document.get(key, [])}:
            whole.document[key] = sorted(names)
    return [index + offsets["nodes"] for index in part.roots()]
