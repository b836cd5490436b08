"""The paving, the arcades and the villa."""

import math

from .shapes import Shapes, arc, spread

BAY, SPRING, ARCADE_TOP = 2.4, 2.45, 3.95
MEDALLION = 1.75


def paving(shapes: Shapes, columns: int, rows: int) -> None:
    """Octagonal tiles half a metre wide, their tops at height 0."""
    octagon = arc(0.264, 22.5, 382.5, 8)[:-1]
    diamond = arc(0.136, 0, 360, 4)[:-1]
    shapes.box("grout", (columns / 2 + 0.5, rows / 2 + 0.5, 6), z=-6.003)
    for x in spread(columns, 0.5):
        for y in spread(rows, 0.5):
            shapes.polygon("clay tile", [(x + dx, y + dy, -0.001) for dx, dy in octagon])
            shapes.polygon("cream tile", [(x + 0.25 + dx, y + 0.25 + dy, -0.001) for dx, dy in diamond])


def medallion(shapes: Shapes) -> None:
    """A compass rose, laid less than a millimetre over the paving."""
    shapes.polygon("grout", [(x, y, -0.0007) for x, y in arc(MEDALLION + 0.01, 0, 360, 96)[:-1]])
    courses = [(0.0, 0.4, 8), (0.4, 0.8, 16), (0.8, 1.2, 32), (1.2, 1.28, 96), (1.28, 1.36, 96)]
    courses += [(1.36, 1.44, 112), (1.44, MEDALLION, 32)]
    glazes = {3: "blue tile", 4: "gold tile", 5: "blue tile"}
    for course, (inner, outer, count) in enumerate(courses):
        gap = math.degrees(0.003 / outer)
        for index in range(count):
            start, end = index * 360 / count + gap, (index + 1) * 360 / count - gap
            outline = arc(outer - 0.003, start, end, 4) + arc(inner + 0.003, end, start, 4)
            shapes.polygon(glazes.get(course, "cream tile"), [(x, y, -0.0004) for x, y in outline])
    points = ((45, 0.85, -0.0002, ("gold tile", "terracotta")), (0, 1.18, 0, ("teal", "blue tile")))
    for first, reach, z, halves in points:
        for turn in range(first, 360, 90):
            with shapes.at(z=z, turn=turn):
                for side, glaze in zip((-0.2, 0.2), halves, strict=True):
                    shapes.polygon(glaze, [(0, 0, 0), (side, 0.2, 0), (0, reach, 0)])


def column(shapes: Shapes) -> None:
    shapes.box("stone", (0.5, 0.5, 0.16))
    base = [(0.2, 0.16), (0.235, 0.19), (0.235, 0.23), (0.19, 0.26), (0.2, 0.3), (0.165, 0.34)]
    shaft = [(0.163, 0.4), (0.16, 1.0), (0.135, 2.02), (0.135, 2.06), (0.165, 2.08), (0.135, 2.11)]
    capital = [(0.14, 2.18), (0.17, 2.26), (0.23, 2.32), (0.23, 2.35)]
    shapes.lathe("stone", base + shaft + capital)
    shapes.box("stone", (0.52, 0.52, 0.11), z=SPRING - 0.11)


def arch_stones(shapes: Shapes, radius: float, spring: float, depth: float, count: int = 15) -> None:
    for index in range(count):
        start, end = index * 180 / count, (index + 1) * 180 / count
        outer = radius + (0.3 if index == count // 2 else 0.2)
        outline = arc(outer, start, end, 2, spring) + arc(radius, end, start, 2, spring)
        shapes.prism("rose stone" if index % 2 else "stone", outline, depth)


def arcade(shapes: Shapes, bays: int) -> None:
    for x in spread(bays + 1, BAY):
        with shapes.at(x):
            column(shapes)
            with shapes.at(z=3.45, tilt=90):
                shapes.lathe("stone", [(0.19, -0.23), (0.19, 0.23), (0.14, 0.23), (0.14, 0.2)])
                shapes.lathe("blue tile", [(0.14, 0.21), (0, 0.23)])
    half = BAY / 2
    corners = [(half, SPRING), (half, ARCADE_TOP), (-half, ARCADE_TOP), (-half, SPRING)]
    for x in spread(bays, BAY):
        with shapes.at(x):
            shapes.prism("plaster", corners + arc(1.05, 180, 0, 16, SPRING), 0.4, bevel=False)
            arch_stones(shapes, 1.0, SPRING, 0.45)
    for x in spread(2, bays * BAY + 0.2):
        shapes.box("plaster", (0.2, 0.4, ARCADE_TOP - SPRING), x, z=SPRING)
    cornice(shapes, bays * BAY + 0.5, ARCADE_TOP)


def cornice(shapes: Shapes, length: float, z: float) -> None:
    shapes.box("stone", (length, 0.46, 0.06), z=z - 0.16)
    for x in spread(int(length / 0.2), 0.2):
        shapes.box("stone", (0.1, 0.56, 0.1), x, z=z - 0.1)
    shapes.box("stone", (length + 0.15, 0.68, 0.1), z=z)


def balustrade(shapes: Shapes, length: float) -> None:
    shapes.box("stone", (length, 0.26, 0.14))
    shapes.box("stone", (length, 0.28, 0.1), z=0.78)
    vase = [(0.07, 0.14), (0.07, 0.18), (0.04, 0.21), (0.075, 0.28), (0.085, 0.36), (0.06, 0.48)]
    for x in spread(int(length / 0.24), 0.24):
        with shapes.at(x):
            shapes.lathe("stone", [*vase, (0.038, 0.64), (0.04, 0.7), (0.07, 0.74), (0.07, 0.78)], 12)


def roof(shapes: Shapes, length: float, slope: float) -> None:
    """Barrel tiles on rafters, rising toward +Y from eaves at the origin."""
    with shapes.at(tilt=20):
        shapes.box("wood", (length, slope, 0.04), y=slope / 2)
        for x in spread(int(length / 0.6), 0.6):
            shapes.box("wood", (0.1, slope - 0.1, 0.14), x, slope / 2, -0.14)
        for x in spread(int(length / 0.22), 0.22):
            for course in range(math.ceil(slope / 0.45)):
                with shapes.at(x, course * 0.45 - 0.08, 0.06, tilt=-90):
                    shapes.lathe("terracotta", [(0.085, 0), (0.11, 0), (0.08, 0.5)], 8)


def window(shapes: Shapes) -> None:
    """Shuttered, with its sill at the origin."""
    shapes.box("stone", (1.2, 0.36, 0.09), z=-0.09)
    shapes.box("stone", (1.2, 0.26, 0.16), z=1.45)
    shapes.box("window", (0.85, 0.04, 1.45))
    shapes.box("cream tile", (0.05, 0.09, 1.45))
    for z in (0, 0.47, 0.94, 1.41):
        shapes.box("cream tile", (0.85, 0.08, 0.04), z=z)
    for side in (-1, 1):
        shapes.box("stone", (0.1, 0.16, 1.45), side * 0.46)
        for stile in (0.54, 0.94):
            shapes.box("teal", (0.06, 0.15, 1.45), side * stile)
        for slat in range(18):
            with shapes.at(side * 0.74, -0.04, slat * 0.08, tilt=-25):
                shapes.box("teal", (0.36, 0.03, 0.085))


def door(shapes: Shapes, paint: str) -> None:
    radius, spring = 0.75, 2.0
    arch_stones(shapes, radius, spring, 0.3, 11)
    for x in spread(8, radius / 4):
        edges = (x + 0.092, x - 0.092)
        top = [(edge, spring + math.sqrt(0.8**2 - edge**2)) for edge in edges]
        shapes.prism(paint, [(edges[1], 0), (edges[0], 0), *top], 0.08)
    for side in (-1, 1):
        for course in range(5):
            width = 0.24 if course % 2 else 0.36
            shapes.box("stone", (width, 0.3, 0.4), side * (radius + width / 2), z=course * 0.4)
        for z in (0.45, 1.8):
            shapes.box("iron", (0.5, 0.11, 0.05), side * 0.48, z=z)
        shapes.box("iron", (0.035, 0.16, 0.22), side * 0.08, z=1.0)


def house(shapes: Shapes, paint: str, length: float, height: float) -> None:
    """A block whose front is the plane y = 0."""
    shapes.box(paint, (length, 4, height), y=2)
    for course in range(2):
        for x in spread(int(length / 0.7) - course, 0.7):
            shapes.box("stone", (0.7, 0.05, 0.3), x, z=course * 0.3)
    with shapes.at(y=0.1):
        cornice(shapes, length, height - 0.1)
    with shapes.at(0, -0.6, height - 0.05):
        roof(shapes, length + 0.8, 2.7)


def bell_tower(shapes: Shapes) -> None:
    shapes.box("plaster", (BAY + 0.4, BAY + 0.4, 8.5))
    for turn in range(0, 360, 90):
        with shapes.at(z=7.4, turn=turn), shapes.at(y=-BAY / 2 - turn / 1e5, z=turn / 1e5):
            arcade(shapes, 1)
    with shapes.at(z=7.5 + ARCADE_TOP, turn=45):
        shapes.lathe("terracotta", [(0, 0), (2.5, 0), (2.5, 0.08), (0, 2.2)], 4)
