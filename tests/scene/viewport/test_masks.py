import bpy
import numpy as np
import pytest

from ldm3d_blender.panorama.sphere import uv_direction
from ldm3d_blender.scene.blender.context import viewports
from ldm3d_blender.scene.viewport import first_look, masks
from ldm3d_blender.scene.world.embedded import is_repainted
from ldm3d_blender.scene.world.lifecycle import replace_mesh
from ldm3d_blender.scene.world.mesh_object import is_edited
from tests.scene import stage

pytestmark = pytest.mark.usefixtures("scene")


@pytest.mark.parametrize("color", [(1, 1, 1), (0, 0, 0), (1, 0, 0), (0, 0.5, 0)])
def test_a_mask_shows_the_panorama_and_reads_as_its_paint(world, color):
    mask = masks.new_mask_image(world)
    assert np.std(mask.pixels[:][::4]) > 0.01
    assert not masks.read_mask(mask).any()
    stage.paint(mask, color)
    assert masks.read_mask(masks.mask_image(world)).mean(axis=1) == pytest.approx([1] * 64 + [0] * 64)
    assert not is_repainted(world)


def test_any_other_image_is_a_mask_by_its_brightness():
    image = bpy.data.images.new("Mine", 4, 2)
    stage.paint(image, (0.4, 0.4, 0.4))
    assert masks.read_mask(image)[:, 0] == pytest.approx([0.4, 0])


def test_strokes_go_to_the_mask_until_painting_stops(scene, world):
    paint = scene.tool_settings.image_paint
    for _ in range(2):
        masks.paint_on(scene, mask := masks.new_mask_image(world))
    assert (paint.mode, paint.canvas) == ("IMAGE", mask)
    masks.stop_painting(scene)
    assert (paint.mode, paint.canvas) == ("MATERIAL", None)


def test_strokes_on_the_fill_land_where_they_are_seen(scene, world):
    mesh = stage.layered()
    replace_mesh(world, mesh, stage.LAYERED)
    masks.paint_on(scene, masks.new_mask_image(world))
    uv = np.array([corner.vector[:] for corner in world.data.uv_layers.active.uv])
    assert uv_direction(uv) == pytest.approx(mesh.directions[mesh.corners], abs=1e-3)
    away_from_poles = (np.abs(uv[:, 1] - 0.5) < 0.45).reshape(-1, 3).all(axis=1)
    assert np.ptp(uv[:, 0].reshape(-1, 3), axis=1)[away_from_poles].max() < 0.3
    assert not is_edited(world)
    masks.stop_painting(scene)
    assert [each.name for each in world.data.uv_layers if each.active and each.active_render] == ["UVMap"]
    assert not is_edited(world)


def test_the_viewports_show_the_mask_while_it_is_painted(scene, world):
    def shadings():
        return [
            (each.shading.type, each.shading.light, each.shading.color_type) for each in viewports().values()
        ]

    space = next(iter(viewports().values()))
    first_look.use_true_colors(scene)
    space.shading.type = "MATERIAL"
    before = shadings()
    for _ in range(2):
        masks.paint_on(scene, masks.new_mask_image(world))
    first_look.look_from_eye(space, world)
    assert set(shadings()) == {("SOLID", "FLAT", "TEXTURE")}
    masks.stop_painting(scene)
    assert shadings() == before
