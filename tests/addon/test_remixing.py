"""Keep Shape and the one-click repairs, through their operators."""

import bpy
import numpy as np
import pytest

from ldm3d_blender.panorama.corrections.description import RegionCorrection
from ldm3d_blender.scene.guides.corrections import set_regions
from ldm3d_blender.scene.world import embedded


def corners(world):
    return np.array([each.co[:] for each in world.data.vertices])


def test_keep_shape_changes_the_look_and_leaves_the_corrected_mesh(scene, room, models):
    set_regions(room, (RegionCorrection("distance", (0, 0, 40), metres=1),))
    bpy.ops.ldm3d.rebuild()
    before, shape, color = corners(room), embedded.shape_file(room), embedded.thumbnail(room).tobytes()
    scene.ldm3d.remix.keep_shape = True
    assert bpy.ops.ldm3d.remix(prompt="a cave", guidance=1) == {"FINISHED"}
    assert embedded.record(room).origin.operation == "remix" and embedded.thumbnail(room).tobytes() != color
    assert embedded.shape_file(room) == shape and np.array_equal(corners(room), before)


@pytest.mark.parametrize("repair", ["seam", "floor", "sky"])
def test_a_repair_needs_no_prompt_and_changes_only_the_colour(room, models, repair):
    bpy.ops.ldm3d.rebuild()
    before, shape, was = corners(room), embedded.shape_file(room), embedded.record(room).origin
    color = embedded.color_image(room).pixels[:]
    assert getattr(bpy.ops.ldm3d, f"fix_{repair}")(seed=4) == {"FINISHED"}
    origin = embedded.record(room).origin
    assert (origin.operation, origin.settings["seed"]) == (f"fix_{repair}", 4)
    assert (origin.title, origin.prompt) == (was.title, was.prompt)
    assert embedded.color_image(room).pixels[:] != color
    assert embedded.shape_file(room) == shape and np.array_equal(corners(room), before)
