"""Plants, furniture and the landscape."""

import math
from typing import cast

from mathutils import Vector, noise

from .shapes import Point, Shapes, arc, spread

LAKE_LEVEL = -45


def _any_direction(shapes: Shapes) -> Vector:
    return Vector([shapes.random.gauss(0, 1) for _ in range(3)]).normalized()


def _cross(first: Vector, second: Vector) -> Vector:
    return cast(Vector, first.cross(second))


def foliage(
    shapes: Shapes, radii: Point, leaf: float, green: str = "leaf", bloom: str = "", share: float = 0.7
) -> None:
    """A lumpy ball of leaves `leaf` metres long, up to `share` of them in `bloom`, round a solid heart.

    The heart keeps pinholes of far depth out of the crown, which no mesh could follow.
    """
    offset = _any_direction(shapes) * 50

    def surface(direction: Vector) -> Vector:
        return direction * Vector(radii) * (1 + 0.3 * noise.noise(direction * 2.2 + offset))

    ball = [[Vector((x, y, z)) for x, y in arc(r, 0, 360, 12)[:-1]] for r, z in arc(1, -90, 90, 8)]
    shapes.rings("shade", [[surface(point) * 0.9 for point in ring] for ring in ball])
    area = 4.2 * (radii[0] * radii[1] + radii[1] * radii[2] + radii[0] * radii[2])
    for _ in range(int(6 * area / leaf**2)):
        outward = _any_direction(shapes)
        centre = surface(outward) * shapes.random.uniform(0.92, 1.05)
        facing = (outward + _any_direction(shapes) * 0.8).normalized()
        along = _cross(facing, _any_direction(shapes)).normalized() * leaf / 2
        across = _cross(facing, along) * 0.6
        flowering = bloom and shapes.random.random() < share + noise.noise(outward * 2 - offset)
        corners = [centre - along, centre + across, centre + along, centre - across]
        shapes.polygon(bloom if flowering else green, corners)


def climber(shapes: Shapes, start: Point, end: Point, radius: float, bloom: str) -> None:
    count = math.ceil(math.dist(start, end) / radius * 1.2)
    for step in range(count + 1):
        place = Vector(start).lerp(Vector(end), step / count) + _any_direction(shapes) * radius * 0.45
        size = radius * shapes.random.uniform(0.7, 1.2)
        with shapes.at(place.x, place.y, place.z):
            foliage(shapes, (size, size, size * 0.9), 0.075, bloom=bloom)


def pot(shapes: Shapes, glaze: str) -> None:
    """0.6 m tall."""
    belly = [(0.2, 0), (0.21, 0.04), (0.29, 0.2), (0.34, 0.38), (0.335, 0.5), (0.37, 0.53), (0.38, 0.57)]
    shapes.lathe(glaze, [*belly, (0.36, 0.6), (0.32, 0.6), (0.31, 0.54)], 32)
    shapes.lathe("grout", [(0.32, 0.55), (0, 0.56)])


def flowers(shapes: Shapes, bloom: str, glaze: str = "terracotta") -> None:
    pot(shapes, glaze)
    with shapes.at(z=0.78):
        foliage(shapes, (0.46, 0.46, 0.32), 0.07, bloom=bloom, share=0.5)


def orange_tree(shapes: Shapes) -> None:
    with shapes.at(size=1.15):
        pot(shapes, "terracotta")
    shapes.lathe("wood", [(0.08, 0.6), (0.055, 0.8), (0.045, 1.4), (0.07, 1.8)], 10)
    with shapes.at(z=2.1):
        foliage(shapes, (0.66, 0.66, 0.6), 0.085)
        for _ in range(60):
            place = _any_direction(shapes) * Vector((0.68, 0.68, 0.62))
            with shapes.at(place.x, place.y, place.z):
                shapes.lathe("fruit", arc(0.042, -90, 90, 6), 10)


def cypress(shapes: Shapes, height: float) -> None:
    """Its foot is at the origin."""
    for tier in range(7):
        radius = height * 0.085 * (1 - (tier / 7) ** 2)
        with shapes.at(z=height * (0.15 + tier * 0.12)):
            foliage(shapes, (radius, radius, height * 0.17), height * 0.019, "needle")


def bench(shapes: Shapes) -> None:
    for y in spread(4, 0.115):
        shapes.box("wood", (1.6, 0.105, 0.04), y=y, z=0.42)
    for x in (-0.72, 0.72):
        shapes.box("iron", (0.05, 0.05, 0.64), x, -0.2)
        shapes.box("iron", (0.05, 0.05, 0.9), x, 0.27)
        for z in (0.38, 0.62):
            shapes.box("iron", (0.06, 0.52, 0.04), x, 0.02, z)
    for z in (0.53, 0.66, 0.79):
        shapes.box("wood", (1.6, 0.035, 0.115), y=0.23, z=z)


def lantern(shapes: Shapes, chain: float) -> None:
    """Hangs `chain` metres below the origin."""
    shapes.lathe("iron", [(0.012, -chain), (0.012, 0)], 6)
    with shapes.at(z=-chain - 0.46):
        shapes.lathe("iron", [(0.16, 0.3), (0.16, 0.32), (0.05, 0.41), (0.02, 0.47)], 6)
        shapes.lathe("flame", [(0.11, 0.03), (0.11, 0.3)], 6)
        shapes.lathe("iron", [(0, -0.07), (0.04, -0.02), (0.13, 0.01), (0.13, 0.04)], 6)
        for x, y in arc(0.115, 0, 360, 6)[:-1]:
            with shapes.at(x, y):
                shapes.lathe("iron", [(0.012, 0), (0.012, 0.3)], 4)


def fountain(shapes: Shapes) -> None:
    shapes.lathe("stone", [(1.2, 0), (1.2, 0.1), (1.1, 0.1)], 8)
    shapes.lathe("stone", [(1.1, 0.42), (1.2, 0.42), (1.2, 0.5), (0.98, 0.5), (0.98, 0.3)], 8)
    shapes.lathe("water", [(1, 0.4), (0, 0.4)], 8)
    for side in range(8):
        with shapes.at(turn=22.5 + 45 * side):
            for row in range(3):
                for index, x in enumerate(spread(8, 0.106)):
                    glaze = "cream tile" if (row + index) % 2 else "blue tile"
                    shapes.box(glaze, (0.106, 0.06, 0.107), x, -1, 0.1 + row * 0.107)
    stem = [(0.26, 0.3), (0.24, 0.5), (0.12, 0.58), (0.17, 0.74), (0.1, 0.92), (0.14, 1.0)]
    bowl = [(0.38, 1.06), (0.55, 1.18), (0.6, 1.27), (0.54, 1.27), (0.5, 1.23)]
    for z, size in ((0, 1), (0.97, 0.58)):
        with shapes.at(z=z, size=size):
            shapes.lathe("stone", stem + bowl, 32)
            shapes.lathe("water", [(0.53, 1.25), (0, 1.25)])
    shapes.lathe("stone", [(0.06, 1.68), (0.04, 1.8), (0.09, 1.88), (0.07, 1.97), (0, 2.06)])


def landscape(shapes: Shapes) -> None:
    """Ridges round a lake. All of it is so far off that it counts as sky."""
    shapes.polygon("lake", [(x, y, LAKE_LEVEL) for x, y in arc(9000, 0, 360, 16)[:-1]])
    radii = [250 * 1.024**step for step in range(150)]
    shapes.rings("land", [[(x, y, _ground(x, y)) for x, y in arc(r, 0, 360, 640)[:-1]] for r in radii])


def _ground(x: float, y: float) -> float:
    distance = math.hypot(x, y)
    relief = noise.fractal(Vector((x / 1100 + 3.1, y / 1100 + 7.7, 0.4)), 1.05, 2.1, 7)
    return LAKE_LEVEL - 50 + distance * 0.062 + relief * (35 + distance * 0.062)
