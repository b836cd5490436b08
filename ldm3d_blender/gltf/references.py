"""Where one part of a glTF document refers to another, for all that copies, drops or renumbers them."""

from collections.abc import Iterator
from typing import Any

# For each kind of object: the keys, at any depth in it, that hold indices, and the kind that they index.
# In every kind, `bufferView` is such a key too.
_KEYS: dict[str, dict[str, str]] = {
    "scenes": {"nodes": "nodes"},
    "nodes": {
        "children": "nodes",
        "mesh": "meshes",
        "skin": "skins",
        "camera": "cameras",
        "attributes": "accessors",
    },
    "meshes": {
        "attributes": "accessors",
        "targets": "accessors",
        "indices": "accessors",
        "material": "materials",
    },
    "skins": {"inverseBindMatrices": "accessors", "joints": "nodes", "skeleton": "nodes"},
    "materials": {"index": "textures"},
    "textures": {"source": "images", "sampler": "samplers"},
    "images": {},
    "accessors": {},
    "animations": {"input": "accessors", "output": "accessors", "node": "nodes"},
    "cameras": {},
    "samplers": {},
    "bufferViews": {},
}
KINDS = tuple(_KEYS)

# `holder[key]` is an index into the document's list of `kind`.
Reference = tuple[Any, Any, str]


def references(kind: str, value: Any) -> Iterator[Reference]:
    """(holder, key, kind) of each index in `value`, which is an object of this `kind` or a list of them."""
    return _walk(value, _KEYS[kind])


def _walk(value: Any, keys: dict[str, str], target: str | None = None) -> Iterator[Reference]:
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        kind = target or ("bufferViews" if key == "bufferView" else keys.get(str(key)))
        if not isinstance(member, dict | list):
            if kind:
                yield value, key, kind
        elif key == "extras":
            # Ours may hold files. The rest are other people's, whatever their keys are called.
            ours = [member[name] for name in member if isinstance(member, dict) and name.startswith("ldm3d")]
            yield from _walk(ours, {})
        else:
            # Draco's attributes are its own numbers.
            yield from _walk(member, {} if key == "KHR_draco_mesh_compression" else keys, kind)
