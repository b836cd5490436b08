"""Straight lines in a panorama."""

import numpy as np
import pytest

from ldm3d_blender.panorama.shape.structure.lines import bent_share, detect_lines, find_axes
from tests.panorama import interiors


@pytest.mark.parametrize("seed", range(2))
def test_the_axes_of_a_turned_room_are_found(seed):
    room = interiors.living_room(seed)
    axes = find_axes(detect_lines(room.render()[0]))
    assert axes.has_axes
    assert np.cos(4 * (axes.yaw - room.yaw)) > np.cos(4 * np.radians(1))


def test_a_cave_is_not_built():
    assert not find_axes(detect_lines(interiors.cave().render()[0])).is_built


def test_lines_are_straight_under_true_distances_and_bent_under_wavy_ones():
    color, distance = interiors.living_room(2).render()
    lines = detect_lines(color)
    assert bent_share(lines, distance) < 0.02
    assert bent_share(lines, 1 / interiors.wavy_disparity(distance, error=0.2)) > 0.08


@pytest.mark.parametrize("size", [(1, 2), (64, 128)])
def test_a_blank_picture_has_no_lines(size):
    lines = detect_lines(np.full((*size, 3), 90, np.uint8))
    assert (len(lines), bent_share(lines, np.ones((8, 16))), find_axes(lines).is_built) == (0, 0, False)
