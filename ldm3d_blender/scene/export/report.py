"""What an exported file costs a headset, read back from the file and set against the target's budget."""

import io
from collections.abc import Callable, Iterator, Mapping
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
class Part:
    """One drawn object. `textures` has the width, height and bytes of each, by its buffer view."""

    name: str
    triangles: int
    draw_calls: int
    textures: Mapping[int, tuple[int, int, int]]
    is_world: bool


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

    `heaviest` has that amount and stop by figure, and `culprits` the object that breaks each one that is over
    budget. `downloads` has the bytes of each stop with what all share. `left_out` has names by reason.
    """

    budget: Budget
    file_bytes: int
    heaviest: Mapping[str, tuple[int, str]]
    culprits: Mapping[str, str]
    downloads: Mapping[str, int]
    left_out: Mapping[str, list[str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    check: Check | None = None

    @property
    def triangles(self) -> int:
        return self.heaviest["triangles"][0]

    @property
    def draw_calls(self) -> int:
        return self.heaviest["draw_calls"][0]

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
        lines = [summary]
        for figure, (label, shown) in _FIGURES.items():
            (amount, stop), culprit = self.heaviest[figure], self.culprits.get(figure)
            line = f"{label}: {shown(amount)} of {shown(getattr(self.budget, figure))}"
            lines.append(line + f" at {stop}" * bool(stop) + f", over because of {culprit}" * bool(culprit))
        if self.downloads:
            lines.append(f"Whole tour: {_mebibytes(self.file_bytes)}")
        return [*lines, *self.remarks(), *(self.check.lines() if self.check else ())]

    def remarks(self) -> list[str]:
        """What was left out, or differs from the scene."""
        left = {why: ", ".join(sorted(names)) for why, names in self.left_out.items() if names}
        return [*(f"Left out {why}: {names}" for why, names in left.items()), *self.notes]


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
    stops = {root: glb.all("nodes")[root].get("extras", {}).get("ldm3d_stop") for root in glb.roots()}
    shared = [root for root, stop in stops.items() if not stop]
    roots = {stop["name"]: [root, *shared] for root, stop in stops.items() if stop}
    downloads = {name: sum(map(len, subset(glb, own).views)) for name, own in roots.items()}
    parts = {name: list(_parts(glb, own)) for name, own in (roots or {"": shared}).items()}
    costs = {name: _cost(parts[name]) | {"file_bytes": downloads.get(name, file_bytes)} for name in parts}
    heaviest, culprits = {}, {}
    for figure in _FIGURES:
        amounts, limit = {name: cost[figure] for name, cost in costs.items()}, getattr(budget, figure)
        stop = max(amounts, key=amounts.__getitem__)
        heaviest[figure] = amounts[stop], stop
        if amounts[stop] > limit:
            culprits[figure] = _culprit(parts[stop], figure, limit).name
    return Report(budget, file_bytes, heaviest, culprits, downloads)


def _parts(glb: Glb, roots: list[int]) -> Iterator[Part]:
    for node in (glb.all("nodes")[index] for index in sorted(descendants(glb, roots))):
        primitives, extras = glb.primitives(node), node.get("extras", {})
        if primitives and "ldm3d_collider" not in extras:
            materials = [glb.all("materials")[each["material"]] for each in primitives]
            images = [glb.all("images")[index] for each in materials for index in glb.images_of(each)]
            textures = {each["bufferView"]: _texture(glb, each) for each in images}
            yield Part(node["name"], triangle_count(glb, node), len(primitives), textures, "ldm3d" in extras)


def _texture(glb: Glb, image: Json) -> tuple[int, int, int]:
    # Not by `Image.open`, which refuses a picture of 16K by 16K.
    reader = PngImageFile if image["mimeType"] == "image/png" else JpegImageFile
    return *reader(io.BytesIO(data := glb.views[image["bufferView"]])).size, len(data)


def _cost(parts: list[Part]) -> dict[str, int]:
    """By figure. The file's bytes are rough, and only tell which object weighs most."""
    textures = {view: each for part in parts for view, each in part.textures.items()}.values()
    return {
        "triangles": (triangles := sum(part.triangles for part in parts)),
        "draw_calls": sum(part.draw_calls for part in parts),
        "texture_side": max((max(width, height) for width, height, _ in textures), default=0),
        "texture_bytes": sum(texture_memory(width * height) for width, height, _ in textures),
        "file_bytes": 24 * triangles + sum(length for *_, length in textures),
    }


def _culprit(parts: list[Part], figure: str, limit: int) -> Part:
    """The heaviest object; but worlds were fitted to the budget, so not one of them if they fit."""
    fits = _cost([part for part in parts if part.is_world])[figure] <= limit
    others = [part for part in parts if not part.is_world and _cost([part])[figure]]
    return max(others if others and fits else parts, key=lambda part: _cost([part])[figure])
