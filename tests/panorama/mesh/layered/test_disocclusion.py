import numpy as np

from ldm3d_blender.panorama.mesh.layered.depth_edges import find_depth_edges
from ldm3d_blender.panorama.mesh.layered.disocclusion import disocclusion_fill


def test_a_cut_through_a_frame_shows_more_frame_and_no_sliver_of_the_garden():
    disparity = np.full((128, 256), 0.1, np.float32)
    color = np.full((128, 256, 3), (40, 180, 40), np.uint8)
    color[:, 94:146] = 30
    disparity[:, 100:140], color[:, 100:140] = 0.6, 255
    disparity, outlines = find_depth_edges(disparity, np.ones(disparity.shape, bool), 0.01)
    _, back = disocclusion_fill(disparity, color, outlines, disparity < 0, head_travel=0.5, uncertainty=4)
    hidden = back.color[back.disparity > 0]
    assert len(hidden)
    assert np.allclose(hidden, 30, atol=1)
