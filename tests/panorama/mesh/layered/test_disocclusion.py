import numpy as np

from ldm3d_blender.panorama.mesh.layered.depth_edges import find_depth_edges
from ldm3d_blender.panorama.mesh.layered.disocclusion import disocclusion_fill


def test_a_frame_left_on_the_far_side_of_an_unsure_outline_is_not_spread_behind_it():
    disparity = np.full((128, 256), 0.1, np.float32)
    color = np.full((128, 256, 3), (40, 180, 40), np.uint8)
    color[:, 94:146] = 0
    disparity[:, 100:140], color[:, 100:140] = 0.6, 255
    disparity, outlines = find_depth_edges(disparity, np.ones(disparity.shape, bool), 0.01)
    _, back = disocclusion_fill(disparity, color, outlines, head_travel=0.5, uncertainty=4)
    hidden = back.color[back.disparity > 0]
    assert len(hidden)
    assert np.allclose(hidden, (40, 180, 40), atol=1)
