import numpy as np

from ldm3d_blender.panorama.shape.depth_view import depth_picture
from tests.panorama import rooms


def test_near_is_bright_and_only_the_sky_is_black():
    distance = rooms.park().render(128)[1]
    picture = depth_picture(rooms.distance_map(distance), 128)
    assert picture.shape == (64, 128, 3)
    grey = picture[..., 0].astype(int)
    assert ((grey == 0) == np.isinf(distance)).all()
    assert (np.diff(grey.ravel()[distance.ravel().argsort()]) <= 0).all()


def test_a_world_of_only_sky_is_black_at_any_width():
    picture = depth_picture(rooms.distance_map(np.full((8, 16), np.inf, np.float32)), 50)
    assert picture.shape == (25, 50, 3)
    assert not picture.any()
