"""Pictures to upscale, and a check of the results."""

import numpy as np

from ldm3d_blender.imaging.resample import BICUBIC, resize
from ldm3d_blender.panorama.rgbd import Rgbd
from tests.panorama import rooms


def clouds(height, width, channels=3, seed=0, joins="none"):
    knots = np.random.default_rng(seed).random((channels, 4, 5), np.float32)
    return np.dstack([resize(plane, (height, width), joins, BICUBIC) for plane in knots]).clip(0, 1)


def flat_pair(height=32, width=48):
    picture = clouds(height, width, 4)
    return Rgbd(np.rint(picture[..., :3] * 255).astype(np.uint8), picture[..., 3], projection="flat")


def estimated_room(width):
    color, distance = rooms.room().render(width)
    return Rgbd(color, rooms.estimated(distance, seam=0))


def blocks(picture, side):
    height, width = picture.shape[:2]
    return picture.reshape(height // side, side, width // side, side, -1).mean(axis=(1, 3))


def assert_coarsely_alike(result, source, scale):
    assert np.abs(blocks(result.color, 16) - blocks(source.color, 16 // scale)).mean() / 255 < 0.02
    assert np.abs(blocks(result.depth, 16) - blocks(source.depth, 16 // scale)).mean() < 0.01


def hard_pair():
    """Pure black and white, where clipping could move the average, over depth with a cliff and grain."""
    color = np.zeros((32, 48, 3), np.uint8)
    color[:, 24:], color[:8] = 255, 20
    depth = np.random.default_rng(0).random((32, 48), np.float32) * 0.2
    depth[:, 21:] += 0.8
    return Rgbd(color, depth, projection="flat")
