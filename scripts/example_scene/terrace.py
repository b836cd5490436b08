"""Where everything stands, and its light. The eye belongs 1.6 m above the origin, facing +Y."""

from typing import Any

import bpy
from mathutils import Vector

from . import buildings, garden
from .buildings import ARCADE_TOP, BAY, SPRING
from .shading import TO_SUN, Color, make_materials, make_sky
from .shapes import Shapes, spread


def build_scene() -> bpy.types.Scene:
    """Replace the open file with the terrace, without a camera."""
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    scene = bpy.data.scenes[0]
    shapes = Shapes()
    with shapes.at(1.5):
        buildings.paving(shapes, 26, 24)
    with shapes.at(size=0.8):
        buildings.medallion(shapes)
    for y, turn, build in ((4.8, 0, _lake_side), (4.9, -90, _loggia), (5.9, 180, _villa), (5, 90, _sun_side)):
        with shapes.at(turn=turn), shapes.at(y=y):
            build(shapes)
    _courtyard(shapes)
    garden.landscape(shapes)
    shapes.link(scene, make_materials())
    scene.world = make_sky()
    _add_sun(scene, TO_SUN, (1, 0.7, 0.4), strength=8.5, angle=0.015)
    # The arcade is the first thing seen, and stands against the light.
    _add_sun(scene, Vector((-0.75, -0.5, 0.6)), (1, 0.82, 0.66), strength=1.4, angle=0.9)
    view: Any = scene.view_settings
    view.view_transform = "Khronos PBR Neutral"
    return scene


def _add_sun(scene: bpy.types.Scene, toward: Vector, color: Color, strength: float, angle: float) -> None:
    light = bpy.data.lights.new("Sun", "SUN")
    assert isinstance(light, bpy.types.SunLight)
    light.color, light.energy, light.angle = color, strength, angle
    sun = bpy.data.objects.new("Sun", light)
    sun.rotation_euler = toward.to_track_quat("Z", "Y").to_euler()
    scene.collection.objects.link(sun)


def _lake_side(shapes: Shapes) -> None:
    buildings.arcade(shapes, 3)
    for x in spread(3, BAY):
        with shapes.at(x, z=SPRING + 1):
            garden.lantern(shapes, 0.35)
    with shapes.at(1.5, 1.15):
        buildings.balustrade(shapes, 12.8)
    with shapes.at(7.9, 0.2, turn=90):
        buildings.balustrade(shapes, 1.7)
    shapes.box("stone", (0.42, 0.42, 0.98), 7.9, 1.15)
    garden.climber(shapes, (-3.7, -0.2, 0.4), (-3.65, -0.2, 3.7), 0.27, "magenta")
    garden.climber(shapes, (-3.7, -0.2, 3.9), (-0.9, -0.2, 4.15), 0.42, "magenta")
    garden.climber(shapes, (-1.3, -0.25, 3.8), (-1.2, -0.25, 3.1), 0.22, "magenta")
    garden.climber(shapes, (3.7, -0.2, 4.0), (2.1, -0.2, 4.15), 0.36, "magenta")
    for x in (-1.2, 1.2):
        with shapes.at(x, -0.65, size=0.75):
            garden.flowers(shapes, "violet")
    for x, y, height in ((8.3, 7, 12.0), (10.8, 6.4, 10.5), (-12.4, 10, 11.5)):
        with shapes.at(x, y, -5):
            garden.cypress(shapes, height)


def _loggia(shapes: Shapes) -> None:
    with shapes.at(0.9):
        buildings.arcade(shapes, 4)
        with shapes.at(0, -0.55, ARCADE_TOP + 0.1):
            buildings.roof(shapes, 10.4, 3.5)
        for x in spread(4, BAY):
            with shapes.at(x, z=SPRING + 1):
                garden.lantern(shapes, 0.35)
        garden.climber(shapes, (0.2, -0.4, 3.85), (4.6, -0.4, 3.85), 0.3, "violet")
        with shapes.at(y=2.6):
            buildings.house(shapes, "coral", 10.2, 5.9)
            for x in (-3.6, 1.2, 3.6):
                with shapes.at(x, z=1.1):
                    buildings.window(shapes)
            with shapes.at(-1.2):
                buildings.door(shapes, "wood")
            with shapes.at(1.2, -0.45):
                garden.bench(shapes)
        for x, bloom, glaze in ((-2.4, "scarlet", "terracotta"), (0, "magenta", "blue tile")):
            with shapes.at(x, -0.65, size=0.8):
                garden.flowers(shapes, bloom, glaze)


def _villa(shapes: Shapes) -> None:
    with shapes.at(-1.2):
        buildings.house(shapes, "ochre", 12.6, 6.4)
    shapes.box("stone", (12.6, 0.14, 0.14), -1.2, z=3.35)
    buildings.door(shapes, "teal")
    for x, z in ((-3.0, 1.1), (3, 1.1), (-3, 4.1), (0, 4.1), (3, 4.1)):
        with shapes.at(x, z=z):
            buildings.window(shapes)
            shapes.box("terracotta", (1, 0.22, 0.2), y=-0.25, z=-0.22)
            garden.climber(shapes, (-0.4, -0.28, 0.03), (0.4, -0.28, 0.03), 0.16, "scarlet")
    for x in (-1.5, 1.5):
        shapes.box("iron", (0.04, 0.8, 0.04), x, z=2.75)
        with shapes.at(x, -0.35, 2.75):
            garden.lantern(shapes, 0.1)
        with shapes.at(x, -0.55):
            garden.flowers(shapes, "violet", "blue tile")
    garden.climber(shapes, (4.6, -0.1, 0.3), (4.7, -0.1, 5.6), 0.42, "")
    with shapes.at(-6.2, 2.6):
        buildings.bell_tower(shapes)


def _sun_side(shapes: Shapes) -> None:
    buildings.balustrade(shapes, 11.9)
    for index, x in enumerate(spread(5, 2.95)):
        shapes.box("stone", (0.42, 0.42, 0.95), x)
        shapes.box("stone", (0.52, 0.52, 0.08), x, z=0.95)
        with shapes.at(x, z=1.03, size=0.6):
            garden.flowers(shapes, "scarlet" if index % 2 else "magenta", "stone")
    with shapes.at(-1.5, -0.6):
        garden.bench(shapes)
    for x, y, height in ((-5.4, 5, 13.0), (-7.6, 4.2, 11.0), (-5.2, 10, 11.5)):
        with shapes.at(x, y, -5):
            garden.cypress(shapes, height)


def _courtyard(shapes: Shapes) -> None:
    with shapes.at(2.6, -2.7):
        garden.fountain(shapes)
    for x, y in ((3.5, 2.4), (-3.0, -3.2)):
        with shapes.at(x, y):
            garden.orange_tree(shapes)
    with shapes.at(-3.9, 3.2, turn=62):
        garden.bench(shapes)
