"""Reading and adding to a GLB, and the few changes to one that Blender's exporter has no option for."""

import io
import json
import struct
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from .references import KINDS, references

Json = dict[str, Any]

# What a buffer view is for.
VERTICES, INDICES = 34962, 34963
COMPONENTS = {5121: "uint8", 5123: "uint16", 5125: "uint32", 5126: "float32"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_WEBP = "EXT_texture_webp"


@dataclass
class Glb:
    """`views` holds the bytes of each of the document's buffer views."""

    document: Json
    views: list[bytes]

    @classmethod
    def read(cls, path: Path) -> "Glb":
        return cls.parse(path.read_bytes())

    @classmethod
    def parse(cls, data: bytes) -> "Glb":
        (length,) = struct.unpack_from("<I", data, 12)
        document = json.loads(data[20 : 20 + length])
        spans = [
            (28 + length + v.get("byteOffset", 0), v["byteLength"]) for v in document.get("bufferViews", [])
        ]
        return cls(document, [data[start : start + size] for start, size in spans])

    def write(self, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(self._pieces())

    def to_bytes(self) -> bytes:
        return b"".join(self._pieces())

    def _pieces(self) -> list[bytes]:
        """The file, without the accessors and views that nothing refers to any more."""
        self._drop_unused()
        binary, length = [], 0
        for view, data in zip(self.all("bufferViews"), self.views, strict=True):
            view |= {"byteOffset": length, "byteLength": len(data)}
            binary += [data, bytes(-len(data) % 4)]
            length += len(data) + len(binary[-1])
        if length:
            self.document["buffers"] = [{"byteLength": length}]
            binary.insert(0, struct.pack("<I4s", length, b"BIN\0"))
        text = json.dumps(self.document, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        body = [struct.pack("<I4s", len(text), b"JSON"), text, *binary]
        return [struct.pack("<4sII", b"glTF", 2, 12 + sum(map(len, body))), *body]

    def all(self, kind: str) -> list[Json]:
        found: list[Json] = self.document.get(kind, [])
        return found

    def named(self, kind: str, start: str) -> list[int]:
        """Those whose names begin so."""
        return [index for index, each in enumerate(self.all(kind)) if each.get("name", "").startswith(start)]

    def roots(self) -> list[int]:
        return [index for scene in self.all("scenes")[:1] for index in scene.get("nodes", [])]

    def add(self, kind: str, member: Json) -> int:
        self.document.setdefault(kind, []).append(member)
        return len(self.all(kind)) - 1

    def add_view(self, data: bytes, target: int | None = None) -> int:
        self.views.append(data)
        return self.add("bufferViews", {"buffer": 0} | ({"target": target} if target else {}))

    def add_array(self, values: NDArray[Any], target: int | None = None) -> int:
        """An accessor of (count, width) values."""
        accessor: Json = {"bufferView": self.add_view(values.tobytes(), target), "count": len(values)}
        accessor["componentType"] = next(code for code, name in COMPONENTS.items() if name == values.dtype)
        accessor["type"] = next(name for name, width in WIDTHS.items() if width == values.shape[1])
        if values.dtype == np.float32 and values.shape[1] in (1, 3):
            # Positions and times must state their range.
            accessor |= {"min": [float(each.min()) for each in values.T]}
            accessor |= {"max": [float(each.max()) for each in values.T]}
        return self.add("accessors", accessor)

    def with_views(self, node: Json) -> Json:
        """A copy of a new node, in whose extras the bytes under each `bufferView` have become a view."""
        for holder, key, _ in references("nodes", copy := deepcopy(node)):
            holder[key] = self.add_view(holder[key])
        return copy

    def primitives(self, node: Json) -> list[Json]:
        found: list[Json] = self.all("meshes")[node["mesh"]]["primitives"] if "mesh" in node else []
        return found

    def images_of(self, material: Json) -> set[int]:
        return {self.all("textures")[use["index"]]["source"] for use in _texture_uses(material)}

    def drop_unused_tangents(self) -> None:
        """Blender writes them for every mesh or for none."""
        for primitive in self._all_primitives():
            if "normalTexture" not in self.all("materials")[primitive["material"]]:
                for attributes in (primitive["attributes"], *primitive.get("targets", [])):
                    attributes.pop("TANGENT", None)

    def add_missing_uvs(self) -> None:
        """Zeros, for a textured mesh with no UV map: it shows one texel, as it does in Blender."""
        for primitive in self._all_primitives():
            uses = _texture_uses(self.all("materials")[primitive["material"]])
            # Blender 5 writes -1.
            for use in (each for each in uses if each.get("texCoord", 0) < 0):
                del use["texCoord"]
            attributes = primitive["attributes"]
            count = self.all("accessors")[attributes["POSITION"]]["count"]
            for number in range(1 + max((use.get("texCoord", 0) for use in uses), default=-1)):
                if f"TEXCOORD_{number}" not in attributes:
                    attributes[f"TEXCOORD_{number}"] = self.add_array(np.zeros((count, 2), "f4"), VERTICES)

    def convert_webp(self) -> None:
        """To PNG, because Unity's importer has no WebP."""
        for image in self.all("images"):
            if image["mimeType"] == "image/webp":
                view, png = image["bufferView"], io.BytesIO()
                PIL.Image.open(io.BytesIO(self.views[view])).save(png, "PNG")
                self.views[view] = png.getvalue()
                image["mimeType"] = "image/png"
        for texture in self.all("textures"):
            if _WEBP in texture.get("extensions", {}):
                texture["source"] = texture.pop("extensions")[_WEBP]["source"]
        for key in ("extensionsUsed", "extensionsRequired"):
            if names := [name for name in self.document.pop(key, []) if name != _WEBP]:
                self.document[key] = names

    def _all_primitives(self) -> list[Json]:
        return [each for mesh in self.all("meshes") for each in mesh["primitives"]]

    def _drop_unused(self) -> None:
        self._keep_used("accessors")
        self._keep_used("samplers")
        self.views = [self.views[index] for index in self._keep_used("bufferViews")]

    def _keep_used(self, kind: str) -> list[int]:
        """Drop what nothing refers to, and renumber. Returns the old indices of the rest."""
        uses = [use for each in KINDS for use in references(each, self.all(each)) if use[2] == kind]
        kept = sorted({holder[key] for holder, key, _ in uses})
        renumbered = {old: new for new, old in enumerate(kept)}
        for holder, key, _ in uses:
            holder[key] = renumbered[holder[key]]
        if kept:
            self.document[kind] = [self.document[kind][index] for index in kept]
        return kept


def _texture_uses(material: Json) -> list[Json]:
    return [holder for holder, _, kind in references("materials", material) if kind == "textures"]
