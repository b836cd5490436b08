"""What an exported file costs a headset, read back from the file and set against the target's budget."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from ...gltf.geometry import triangle_count
from ...gltf.glb import Glb, Json
from ...gltf.subset import descendants, subset
from ...settings.targets import MIB, Budget, texture_memory
from .contents import NEVER_EXPORTED


@dataclass(frozen=True)
class Texture:
    name: str
    width: int
    height: int
    file_bytes: int

    @property
    def memory(self) -> int:
        return texture_memory(self.width * self.height)


@dataclass(frozen=True)
class Part:
    """One object. A collider is never drawn, so it has no part. With no `stop`, it is always shown."""

    name: str
    triangles: int
    draw_calls: int
    textures: frozenset[Texture]
    is_world: bool = False
    stop: str = ""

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
class Difference:
    """`way` is shape, colour or motion. `picture` has Blender's render on the left, and the file's."""

    name: str
    way: str
    cause: str
    picture: Path


@dataclass(frozen=True)
class Check:
    """What came of rendering `checked` of the `props` from both Blender's scene and the file."""

    props: int
    checked: int
    differences: tuple[Difference, ...] = ()
    failure: str = ""

    def lines(self) -> list[str]:
        outcome = f"{len(self.differences)} differing from Blender" if self.differences else "as in Blender"
        share = f"{self.checked} of {self.props}" if self.checked < self.props else self.props
        lines = [self.failure or f"Checked {share} object{'s' * (self.props != 1)}: {outcome}"]
        lines += [f"{each.name} differs in {each.way}{each.cause}" for each in self.differences]
        return lines + [f"Pictures of both: {each.picture.parent}" for each in self.differences[:1]]


@dataclass(frozen=True)
class Report:
    """A budget is for what is shown at once, so in a tour each figure is that of its heaviest stop.

    `downloads` has the bytes of each stop of a tour, with what all stops share. `left_out` has the names of
    objects by reason.
    """

    budget: Budget
    parts: tuple[Part, ...]
    file_bytes: int
    downloads: Mapping[str, int] = field(default_factory=dict)
    left_out: Mapping[str, list[str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    check: Check | None = None

    @property
    def triangles(self) -> int:
        return self._heaviest("triangles")[0]

    @property
    def draw_calls(self) -> int:
        return self._heaviest("draw_calls")[0]

    @property
    def texture_bytes(self) -> int:
        return self._heaviest("texture_bytes")[0]

    @property
    def texture_side(self) -> int:
        return self._heaviest("texture_side")[0]

    @property
    def culprits(self) -> dict[str, str]:
        """For each figure that is over budget, the name of the object that breaks it."""
        over = [figure for figure in _FIGURES if self._heaviest(figure)[0] > getattr(self.budget, figure)]
        return {figure: self._culprit(figure).name for figure in over}

    @property
    def within_budget(self) -> bool:
        return not self.culprits

    def lines(self) -> list[str]:
        """The first is a summary that stands alone."""
        summary = f"{'Within' if self.within_budget else 'Over'} the {self.budget.label} budget"
        if self.downloads:
            summary += f", {len(self.downloads)} stops"
        if missed := sum(len(names) for reason, names in self.left_out.items() if reason != NEVER_EXPORTED):
            summary += f", {missed} left out"
        lines, culprits = [summary], self.culprits
        for figure, (label, shown) in _FIGURES.items():
            amount, stop = self._heaviest(figure)
            line = f"{label}: {shown(amount)} of {shown(getattr(self.budget, figure))}"
            line += f" at {stop}" if stop else ""
            lines.append(f"{line}, over because of {culprits[figure]}" if figure in culprits else line)
        if self.downloads:
            lines.append(f"Whole tour: {_mebibytes(self.file_bytes)}")
        return [*lines, *self.remarks(), *(self.check.lines() if self.check else ())]

    def remarks(self) -> list[str]:
        """What was left out, or differs from the scene."""
        left = {why: ", ".join(sorted(names)) for why, names in self.left_out.items() if names}
        return [*(f"Left out {why}: {names}" for why, names in left.items()), *self.notes]

    def _shown_at(self, stop: str) -> list[Part]:
        return [part for part in self.parts if part.stop in ("", stop)]

    def _heaviest(self, figure: str) -> tuple[int, str]:
        """The largest amount at any stop, and that stop."""
        amounts = [(self._amount(figure, stop), stop) for stop in self.downloads or [""]]
        return max(amounts, key=lambda each: each[0])

    def _amount(self, figure: str, stop: str) -> int:
        parts = self._shown_at(stop)
        if figure == "file_bytes":
            return self.downloads.get(stop, self.file_bytes)
        if figure == "texture_bytes":
            return sum(each.memory for each in {each for part in parts for each in part.textures})
        return _total(figure, parts)

    def _culprit(self, figure: str) -> Part:
        """The heaviest object; but worlds were fitted to the budget, so not one of them if they fit."""
        parts = self._shown_at(self._heaviest(figure)[1])
        fits = _total(figure, [part for part in parts if part.is_world]) <= getattr(self.budget, figure)
        others = [part for part in parts if not part.is_world and getattr(part, figure)]
        return max(others if others and fits else parts, key=lambda part: getattr(part, figure))


def _total(figure: str, parts: list[Part]) -> int:
    amounts: list[int] = [getattr(part, figure) for part in parts]
    return max(amounts, default=0) if figure == "texture_side" else sum(amounts)


def _mebibytes(count: int) -> str:
    return f"{count / MIB:.1f} MiB"


_FIGURES: dict[str, tuple[str, Callable[[int], str]]] = {
    "triangles": ("Triangles", "{:,}".format),
    "draw_calls": ("Draw calls", "{:,}".format),
    "texture_side": ("Largest texture", "{} px".format),
    "texture_bytes": ("Texture memory", _mebibytes),
    "file_bytes": ("File size", _mebibytes),
}


def read_glb(glb: Glb, file_bytes: int, budget: Budget) -> Report:
    """`glb` has just been written, as a file of `file_bytes`."""
    textures, nodes = [_texture(glb, image) for image in glb.all("images")], glb.all("nodes")
    names = {
        root: nodes[root].get("extras", {}).get("ldm3d_stop", {}).get("name", "") for root in glb.roots()
    }
    shared = [root for root, name in names.items() if not name]
    downloads = {
        name: sum(map(len, subset(glb, [root, *shared]).views)) for root, name in names.items() if name
    }
    parts = [
        _glb_part(glb, nodes[index], textures, name)
        for root, name in names.items()
        for index in sorted(descendants(glb, [root]))
        if "mesh" in nodes[index] and "ldm3d_collider" not in nodes[index].get("extras", {})
    ]
    return Report(budget, tuple(parts), file_bytes, downloads)


def _glb_part(glb: Glb, node: Json, textures: list[Texture], stop: str) -> Part:
    primitives, is_world = glb.primitives(node), "ldm3d" in node.get("extras", {})
    materials = [glb.all("materials")[each["material"]] for each in primitives if "material" in each]
    used = frozenset(textures[index] for each in materials for index in glb.images_of(each))
    return Part(node.get("name", ""), triangle_count(glb, node), len(primitives), used, is_world, stop)


def _texture(glb: Glb, image: Json) -> Texture:
    data = glb.views[image["bufferView"]]
    # Not by `Image.open`, which refuses a picture of 16K by 16K.
    width, height = (PngImageFile if image["mimeType"] == "image/png" else JpegImageFile)(
        io.BytesIO(data)
    ).size
    return Texture(str(image["bufferView"]), width, height, len(data))
