"""Modelling from code: simple solids, gathered into one object for each material."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import bpy
from mathutils import Matrix, Vector

Point = tuple[float, float, float]
Outline = Sequence[tuple[float, float]]


@dataclass
class _Part:
    vertices: list[Vector] = field(default_factory=list)
    faces: list[list[int]] = field(default_factory=list)


class Shapes:
    """Positions are in metres, in the frame that `at` has set. Things face -Y unless they are turned."""

    def __init__(self) -> None:
        self.random = random.Random(7)
        self._frame = Matrix.Identity(4)
        self._parts: dict[tuple[str, bool], _Part] = defaultdict(_Part)

    @contextmanager
    def at(
        self, x: float = 0, y: float = 0, z: float = 0, turn: float = 0, tilt: float = 0, size: float = 1
    ) -> Iterator[None]:
        """Move the frame, `turn` it about Z and `tilt` it about its own X, both in degrees."""
        outer = self._frame
        rotation = Matrix.Rotation(math.radians(turn), 4, "Z") @ Matrix.Rotation(math.radians(tilt), 4, "X")
        self._frame = outer @ Matrix.Translation((x, y, z)) @ rotation @ Matrix.Scale(size, 4)
        yield
        self._frame = outer

    def add(
        self,
        material: str,
        vertices: Iterable[Point | Vector],
        faces: Iterable[Iterable[int]],
        bevel: bool = False,
    ) -> None:
        part = self._parts[material, bevel]
        first = len(part.vertices)
        part.vertices += [self._frame @ Vector(vertex[:]) for vertex in vertices]
        part.faces += [[first + index for index in face] for face in faces]

    def polygon(self, material: str, corners: Sequence[Point | Vector]) -> None:
        self.add(material, corners, [range(len(corners))])

    def prism(self, material: str, outline: Outline, depth: float, bevel: bool = True) -> None:
        """An (x, z) outline, drawn out to `depth` along Y and centred there."""
        count = len(outline)
        vertices = [(x, y, z) for y in (-depth / 2, depth / 2) for x, z in outline]
        sides = [(i, i + count, (i + 1) % count + count, (i + 1) % count) for i in range(count)]
        self.add(material, vertices, [range(count), range(2 * count - 1, count - 1, -1), *sides], bevel)

    def box(self, material: str, size: Point, x: float = 0, y: float = 0, z: float = 0) -> None:
        """A box whose underside is centred on (x, y, z)."""
        half, height = size[0] / 2, size[2]
        with self.at(x, y, z):
            self.prism(material, [(-half, 0), (half, 0), (half, height), (-half, height)], size[1])

    def rings(self, material: str, rings: Sequence[Sequence[Point | Vector]]) -> None:
        """A skin over closed loops of equal length."""
        count = len(rings[0])
        quads = [
            (start + i, start + (i + 1) % count, start + count + (i + 1) % count, start + count + i)
            for start in range(0, (len(rings) - 1) * count, count)
            for i in range(count)
        ]
        self.add(material, [point for ring in rings for point in ring], quads)

    def lathe(self, material: str, profile: Outline, sides: int = 24) -> None:
        """A (radius, z) profile turned about Z."""
        self.rings(material, [[(x, y, z) for x, y in arc(r, 0, 360, sides)[:-1]] for r, z in profile])

    def link(self, scene: bpy.types.Scene, materials: Mapping[str, bpy.types.Material]) -> None:
        for (name, bevel), part in self._parts.items():
            mesh = bpy.data.meshes.new(name)
            mesh.from_pydata(part.vertices, [], part.faces, shade_flat=bevel)
            mesh.materials.append(materials[name])
            made = bpy.data.objects.new(name, mesh)
            scene.collection.objects.link(made)
            if bevel:
                modifier = made.modifiers.new("Worn Edges", "BEVEL")
                assert isinstance(modifier, bpy.types.BevelModifier)
                modifier.width = 0.012
            else:
                mesh.set_sharp_from_angle(angle=math.radians(50))


def arc(radius: float, start: float, end: float, steps: int, lift: float = 0) -> list[tuple[float, float]]:
    """`steps` + 1 points between two angles in degrees, about the centre (0, `lift`)."""
    angles = (math.radians(start + (end - start) * step / steps) for step in range(steps + 1))
    return [(radius * math.cos(angle), lift + radius * math.sin(angle)) for angle in angles]


def spread(count: int, pitch: float) -> list[float]:
    """`count` positions, `pitch` apart and centred on 0."""
    return [(index - (count - 1) / 2) * pitch for index in range(count)]
