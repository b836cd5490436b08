"""What an exported file costs a headset, read back from the file and set against the target's budget."""

import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import bpy
import PIL.Image

from ...gltf.glb import Glb, Json
from ...settings.targets import MIB, Budget
from ..blender import pixels
from ..blender.context import scratch_scene

_TRIANGLES = 4


@dataclass(frozen=True)
class Texture:
    name: str
    width: int
    height: int
    file_bytes: int

    @property
    def memory(self) -> int:
        """Bytes on the GPU: four a pixel, and a third more for mipmaps."""
        return self.width * self.height * 16 // 3


@dataclass(frozen=True)
class Part:
    """One object. A collider is never drawn, so it has no part."""

    name: str
    triangles: int
    draw_calls: int
    textures: frozenset[Texture]
    is_world: bool = False

    @property
    def texture_bytes(self) -> int:
        return sum(each.memory for each in self.textures)

    @property
    def file_bytes(self) -> int:
        """Roughly, to tell which object weighs most."""
        return 24 * self.triangles + sum(each.file_bytes for each in self.textures)

    @property
    def texture_side(self) -> int:
        return max((max(each.width, each.height) for each in self.textures), default=0)


@dataclass(frozen=True)
class Report:
    budget: Budget
    parts: tuple[Part, ...]
    file_bytes: int
    notes: tuple[str, ...] = ()

    @property
    def triangles(self) -> int:
        return sum(part.triangles for part in self.parts)

    @property
    def draw_calls(self) -> int:
        return sum(part.draw_calls for part in self.parts)

    @property
    def texture_bytes(self) -> int:
        return sum(each.memory for each in {each for part in self.parts for each in part.textures})

    @property
    def texture_side(self) -> int:
        return max((part.texture_side for part in self.parts), default=0)

    @property
    def culprits(self) -> dict[str, str]:
        """For each figure that is over budget, the name of the object that breaks it."""
        over = [figure for figure in _FIGURES if getattr(self, figure) > getattr(self.budget, figure)]
        return {figure: self._culprit(figure).name for figure in over}

    @property
    def within_budget(self) -> bool:
        return not self.culprits

    def lines(self) -> list[str]:
        lines = [f"{'Within' if self.within_budget else 'Over'} the {self.budget.label} budget"]
        for figure, (label, shown) in _FIGURES.items():
            line = f"{label}: {shown(getattr(self, figure))} of {shown(getattr(self.budget, figure))}"
            lines.append(
                f"{line}, over because of {self.culprits[figure]}" if figure in self.culprits else line
            )
        return [*lines, *self.notes]

    def _culprit(self, figure: str) -> Part:
        """The heaviest object; but worlds were fitted to the budget, so not one of them if they fit."""
        combine: Any = max if figure == "texture_side" else sum
        worlds = combine([0, *(getattr(part, figure) for part in self.parts if part.is_world)])
        others = [part for part in self.parts if not part.is_world and getattr(part, figure)]
        suspects = others if others and worlds <= getattr(self.budget, figure) else self.parts
        return max(suspects, key=lambda part: getattr(part, figure))


def _mebibytes(count: int) -> str:
    return f"{count / MIB:.1f} MiB"


_FIGURES: dict[str, tuple[str, Callable[[int], str]]] = {
    "triangles": ("Triangles", "{:,}".format),
    "draw_calls": ("Draw calls", "{:,}".format),
    "texture_side": ("Largest texture", "{} px".format),
    "texture_bytes": ("Texture memory", _mebibytes),
    "file_bytes": ("File size", _mebibytes),
}


def read_glb(path: Path, budget: Budget) -> Report:
    glb = Glb.read(path)
    textures = [
        _texture(f"{index} {image.get('name')}", glb.views[image["bufferView"]])
        for index, image in enumerate(glb.all("images"))
    ]
    drawn = [
        node for node in glb.all("nodes") if "mesh" in node and "ldm3d_collider" not in node.get("extras", {})
    ]
    return Report(budget, tuple(_glb_part(glb, node, textures) for node in drawn), path.stat().st_size)


def _glb_part(glb: Glb, node: Json, textures: list[Texture]) -> Part:
    primitives = glb.primitives(node)
    surfaces = [each for each in primitives if each.get("mode", _TRIANGLES) == _TRIANGLES]
    corners = [glb.all("accessors")[each.get("indices", each["attributes"]["POSITION"])] for each in surfaces]
    materials = [glb.all("materials")[each["material"]] for each in primitives if "material" in each]
    used = frozenset(textures[index] for each in materials for index in glb.images_of(each))
    triangles = sum(each["count"] for each in corners) // 3
    return Part(node.get("name", ""), triangles, len(primitives), used, "ldm3d" in node.get("extras", {}))


def read_usdz(path: Path, budget: Budget, world_pictures: set[str]) -> Report:
    """Through Blender's importer, as not every build has USD's Python module.

    A world is told by its picture, whose file name is among `world_pictures`.
    """
    with zipfile.ZipFile(path) as package:
        files = [name for name in package.namelist() if not name.endswith((".usdc", ".usda", ".usd"))]
        textures = {PurePosixPath(name).name: _texture(name, package.read(name)) for name in files}
    with tempfile.TemporaryDirectory(prefix="ldm3d-") as folder, scratch_scene() as scene:
        options: Any = {"import_textures_mode": "IMPORT_COPY", "import_textures_dir": folder}
        bpy.ops.wm.usd_import(filepath=str(path), import_lights=False, import_cameras=False, **options)
        parts = [_usd_part(obj, textures, world_pictures) for obj in scene.objects if obj.type == "MESH"]
    return Report(budget, tuple(parts), path.stat().st_size)


def _usd_part(obj: Any, textures: dict[str, Texture], world_pictures: set[str]) -> Part:
    trees = [each.node_tree for each in obj.data.materials if each and each.node_tree]
    paths = [node.image.filepath for tree in trees for node in tree.nodes if getattr(node, "image", None)]
    names = {bpy.path.basename(path) for path in paths}
    used = frozenset(textures[name] for name in names if name in textures)
    triangles = len(obj.data.loops) - 2 * len(obj.data.polygons)
    return Part(obj.name, triangles, max(len(obj.data.materials), 1), used, bool(names & world_pictures))


def _texture(name: str, data: bytes) -> Texture:
    try:
        width, height = pixels.open_picture(data).size
    except (PIL.UnidentifiedImageError, PIL.Image.DecompressionBombError):
        image = pixels.pack(name, data, PurePosixPath(name).suffix)
        width, height = pixels.size(image)
        bpy.data.images.remove(image)
    return Texture(name, width, height, len(data))
