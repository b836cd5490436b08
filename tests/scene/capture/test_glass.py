import bpy
import numpy as np
import pytest

from ldm3d_blender.scene.capture import glass
from tests.panorama.rooms import Block
from tests.scene.capture.sets import add_block, material, shader

CLEAR = {"Transmission Weight": 1, "Roughness": 0}


def slab(thickness):
    return lambda: add_block(Block((-1, 2, 0), (1, 2 + thickness, 2)))


def sheet(height, degrees):
    return lambda: bpy.ops.mesh.primitive_plane_add(
        location=(0, 2, height), rotation=(np.radians(degrees), 0, 0)
    )


def tumbler():
    bpy.ops.mesh.primitive_cylinder_add(radius=0.04, depth=0.12, end_fill_type="NOTHING")
    bpy.context.object.modifiers.new("Wall", "SOLIDIFY").thickness = 0.002


@pytest.mark.parametrize(
    ("make", "inputs", "marks"),
    [
        pytest.param(slab(0.01), CLEAR, (1, 0), id="pane"),
        pytest.param(sheet(1, 90), CLEAR, (1, 1), id="single sheet"),
        pytest.param(sheet(3, 0), CLEAR, (1, 1), id="skylight"),
        pytest.param(sheet(0, 0), CLEAR, (0, 0), id="water"),
        pytest.param(lambda: bpy.ops.mesh.primitive_grid_add(), CLEAR, (0, 0), id="finer water"),
        pytest.param(slab(0.1), CLEAR, (0, 0), id="thick"),
        pytest.param(tumbler, CLEAR, (0, 0), id="tumbler"),
        pytest.param(slab(0.01), CLEAR | {"Roughness": 0.3}, (0, 0), id="frosted"),
        pytest.param(slab(0.01), CLEAR | {"Metallic": 1}, (0, 0), id="mirror"),
    ],
)
def test_only_thin_flat_clear_glass_is_a_pane(scene, make, inputs, marks):
    make()
    obj = bpy.context.object
    obj.data.materials.clear()
    obj.data.materials.append(material(shader("BsdfPrincipled", **inputs)))
    scene.view_layers[0].update()
    glass.mark_panes(scene.view_layers[0], 1, 1.6)
    assert (obj.get(glass.PANE, 0), obj.get(glass.SHEET, 0)) == marks
