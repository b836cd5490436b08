import numpy as np

from ldm3d_blender.panorama.layers.behind import surfaces_behind
from ldm3d_blender.panorama.layers.outlines import find_outlines


def test_a_frame_left_on_the_far_side_of_an_unsure_outline_is_not_spread_behind_it():
    nearness = np.full((128, 256), 0.1, np.float32)
    color = np.full((128, 256, 3), (40, 180, 40), np.uint8)
    color[:, 94:146] = 0
    nearness[:, 100:140], color[:, 100:140] = 0.6, 255
    nearness, outlines = find_outlines(nearness, np.ones(nearness.shape, bool), 0.01)
    _, back = surfaces_behind(nearness, color, outlines, head_travel=0.5, doubt=4)
    hidden = back.color[back.nearness > 0]
    assert len(hidden)
    assert np.allclose(hidden, (40, 180, 40), atol=1)
