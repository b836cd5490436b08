"""A test chart to stand in, exported by the real exporter. Places are in Blender's axes, in metres.

Ahead are a lettered sign, a mark on the floor and colour patches in the sky. The left is red and the
right is blue. A white ball is the artist's object.
"""

import math

import bpy
import numpy as np

from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.mesh.uv_sphere import uv_sphere
from ldm3d_blender.panorama.rgbd import Facts, Origin, Rgbd
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE, Shape
from ldm3d_blender.panorama.sphere import EYE_HEIGHT, pixel_directions
from ldm3d_blender.scene.world.lifecycle import add_world
from ldm3d_blender.settings import ExportSettings, MeshSettings
from tests.scene.export.exporting import export

GREY = 70
LETTER = np.array([[1, 1, 1], [1, 0, 0], [1, 1, 0], [1, 0, 0], [1, 0, 0]], bool)
SIGN, CELL, INK = (0, 2, EYE_HEIGHT), 0.12, (230, 220, 0)
MARK, MARK_COLOR = (0.6, 2.6, 0), (0, 200, 0)
BALL, BALL_RADIUS = (-0.55, 1.6, 0.8), 0.2
PATCH_COLORS = [(255, 255, 255), (4, 4, 4), (128, 128, 128), (200, 120, 40), (30, 160, 190), (250, 10, 240)]
PATCHES = [((x, 75, 45), color) for x, color in zip(range(-25, 26, 10), PATCH_COLORS, strict=True)]


def letter_cell(row, column):
    return SIGN[0] + (column - 1) * CELL, SIGN[1], SIGN[2] + (2 - row) * CELL


def _paint():
    rays = pixel_directions(512, 1024)
    color = np.full((512, 1024, 3), GREY, np.uint8)
    color[rays[..., 0] < -0.7], color[rays[..., 0] > 0.7] = (240, 30, 30), (30, 30, 240)

    def meeting(centre, half, axis):
        """The rays that hit a square, and how far every ray goes to its plane."""
        offset = np.subtract(centre, (0, 0, EYE_HEIGHT))
        distance = offset[axis] / rays[..., axis]
        return (distance > 0) & (np.abs(rays * distance[..., None] - offset).max(-1) < half), distance

    floor, to_floor = meeting((0, 0, 0), 12, axis=2)
    sign, to_sign = meeting(SIGN, 0.55, axis=1)
    color[meeting(MARK, 0.12, axis=2)[0]] = MARK_COLOR
    for centre, patch in PATCHES:
        color[meeting(centre, 5, axis=1)[0]] = patch
    for row, column in np.argwhere(LETTER):
        color[meeting(letter_cell(row, column), CELL / 2, axis=1)[0]] = INK
    return color, np.select([sign, floor], [to_sign, to_floor], SKY_DISTANCE).astype(np.float32)


def export_chart(path, title, prompt="", turn=0, ball=True):
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    scene, folder = bpy.context.scene, path.with_suffix("")
    color, distance = _paint()
    store.save(
        Rgbd(color, 1 / distance, origin=Origin(title=title, prompt=prompt), facts=Facts(prompt)), folder
    )
    world = add_world(scene, folder, uv_sphere(Shape(distance), 12_000), MeshSettings(mesh="sphere"))
    world.rotation_euler.z = math.radians(turn)
    if ball:
        _add_ball()
    # It would hide the sign if it were drawn.
    bpy.ops.mesh.primitive_cube_add(size=0.5, location=(0, 1, EYE_HEIGHT))
    bpy.context.object.name = "Crate-colonly"
    export(scene, path, ExportSettings(collision=True, contact_shadows=False, include_prompt=True), {})
    return path


def export_ball_alone(path):
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    _add_ball().location = (30, -20, 1)
    bpy.ops.export_scene.gltf(filepath=str(path))
    return path


def _add_ball():
    bpy.ops.mesh.primitive_uv_sphere_add(radius=BALL_RADIUS, location=BALL)
    bpy.ops.object.shade_smooth()
    bpy.context.object.data.materials.append(bpy.data.materials.new("White"))
    return bpy.context.object
