"""What depth and colour say, column by column, of where a room's walls stand and where they turn."""

import cv2
import numpy as np

from ....imaging.arrays import Floats, Mask
from ....imaging.filters import blur, smoothstep, windows
from ....imaging.resample import bilinear
from ...sampling import sample
from ...sphere import EYE_HEIGHT, direction_uv, latitudes, longitudes
from .lines import Lines
from .regions import heightened
from .walls import REACH_STEP, REACHES, Wall, fit_walls

# A surface that is this share of its distance from a plane is wholly off it, at a cost of 1.
OFF_PLANE = 0.2
# What a colour edge is worth where the wall would meet the floor.
FLOOR_LINE = 2.5
# A column with no upright surface costs this much at any reach, so that a wall may run on behind things.
UNSEEN = 0.4
# In corners' costs: for each straight line that a corner would break, and for a jump that the depth lacks.
BROKEN_LINE, FALSE_JUMP = 1.5, 1.0
# A wall is round if it bows by this share of what a circle round the eye would.
ROUND = 0.7


def wall_profile(reach: Floats, is_face: Mask) -> Floats:
    """The log reach of each column's main upright surface above the furniture; NaN if it has none."""
    latitude = latitudes(len(reach))[:, None]
    is_face = is_face & (latitude > -0.1) & (latitude < 0.9)
    counts = is_face.sum(axis=0)
    # A little past the median, since things stand in front of walls.
    farther = np.sort(np.where(is_face, reach, np.nan), axis=0)[counts * 3 // 5, np.arange(len(counts))]
    return np.where(counts > len(reach) / 64, farther, np.float32(np.nan))


def find_walls(profile: Floats, is_face: Mask, is_floor: Mask, lab: Floats, lines: Lines) -> list[Wall]:
    """`is_face` marks the pixels that `profile` stands for."""
    near_face = heightened(is_face)
    misses = np.hypot(REACHES - profile[:, None], REACH_STEP) - REACH_STEP
    costs = np.nan_to_num(np.minimum(misses / OFF_PLANE, 1), nan=UNSEEN)
    # An edge far from where the depth has the wall is more likely the foot of something else.
    costs -= FLOOR_LINE * (1 - 0.7 * costs) * _floor_lines(lab, near_face & heightened(is_floor))
    is_smooth = 0.03 / np.nan_to_num(abs(np.roll(profile, 2) - np.roll(profile, -2))).clip(0.03)
    turning = BROKEN_LINE * _crossings(lines, near_face).clip(0, 3) * is_smooth
    # The farthest point of a room is a corner, so a lap that starts there cuts no wall in two.
    farthest = np.median(windows(np.nan_to_num(profile, nan=REACHES[0]), len(profile) / 128), axis=1).argmax()
    # Every other column is fine enough, since corners are placed afterwards.
    columns = (costs[::2] + costs[1::2]) / 2, turning[::2], (turning + FALSE_JUMP * is_smooth)[::2]
    return [
        wall
        for wall in fit_walls(*columns, lines.axes.yaw, int(farthest) // 2)
        if not _is_round(wall, profile)
    ]


def _floor_lines(lab: Floats, is_junction: Mask) -> Floats:
    """(columns, REACHES): from 0 to 1, the colour edge where a wall at each reach would meet the floor."""
    rows = len(lab)
    contrast = np.linalg.norm(np.gradient(blur(lab, 1), axis=0), axis=-1)
    # A faint edge counts if it is the clearest around.
    clearest = cv2.dilate(contrast, np.ones((rows // 40 * 2 + 1, 1)))
    feet = (0.5 + np.arctan(EYE_HEIGHT / np.exp(REACHES)) / np.pi) * rows
    x, y = np.broadcast_arrays(np.arange(2 * rows)[:, None] + 0.5, feet)
    return bilinear((contrast / (clearest + 0.4)) ** 2 * is_junction, x, y)


def _crossings(lines: Lines, is_wall: Mask) -> Floats:
    """How many of the walls' straight lines run right through each column."""
    is_used = sample(is_wall.astype(np.float32), lines.rays(16)).mean(axis=1) > 0.7
    starts, ends = 360 * direction_uv(lines.ends[is_used].astype(np.float32))[..., 0].T
    halves = ((ends - starts + 180) % 360 - 180) / 2
    columns = 180 + np.degrees(longitudes(is_wall.shape[1]))[:, None]
    from_middle = abs((columns - starts - halves + 180) % 360 - 180)
    return np.asarray(smoothstep(abs(halves) - from_middle, 0.5, 3).sum(axis=1))


def _is_round(wall: Wall, profile: Floats) -> bool:
    """Whether the surface that a wall stands for curves smoothly away from it."""
    columns = wall.columns(len(profile))
    longitude = longitudes(len(profile))[columns]
    flat = wall.log_reach(longitude)
    is_near = abs(profile[columns] - flat) < 2 * OFF_PLANE
    if is_near.sum() < len(profile) / 12:
        return False
    turn = ((longitude - wall.start) % (2 * np.pi))[is_near].astype(float)
    misses = (profile[columns] - flat)[is_near]
    line, bow = (np.polyfit(turn, misses, degree) for degree in (1, 2))
    is_smooth = np.std(misses - np.polyval(bow, turn)) < 0.4 * np.std(misses - np.polyval(line, turn))
    return bool(is_smooth and bow[0] / np.polyfit(turn, -flat[is_near], 2)[0] > ROUND)
