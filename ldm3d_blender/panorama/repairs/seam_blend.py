"""Joining the left and right edges of a panorama's colour, with no model.

Nothing is mirrored or invented. Lines that just miss each other are bent to meet, and what step is left is
spread out by multi-band blending.
"""

from dataclasses import replace

import cv2
import numpy as np

from ...imaging.arrays import Bytes, Floats
from ...imaging.filters import smoothstep, windows
from ...progress import Reporter
from ...settings import MachineSettings
from ...settings.options import Settings
from ..rgbd import Origin, Rgbd
from ..source import Source

# Rows at which the edges are compared. LDM3D draws this many.
ROWS = 512
# Degrees by which a line may miss its other half, and degrees either side over which it is bent.
MOST_MISS, BEND_REACH = 2.5, 14
# The cost of a degree of miss, and of changing it by a degree between rows, against the gain from a match.
MISS_COST, SHEAR_COST = 0.002, 0.12
# Degrees up and down over which a step must hold, and degrees either side over which it is then spread.
BANDS = (30, 50), (10, 16), (3, 6), (0.7, 3), (0, 1.2)
# Between these steps in log level, a change of light gives way to the outline of a thing cut off.
# Spread wide, that would hang beside it like smoke, so it is spread over OUTLINE_REACH degrees at most.
OUTLINE = 0.55, 0.9
OUTLINE_REACH = 3
# Steps are ratios of a level plus this, so that black stays black and is not tinted.
PEDESTAL = 0.15
# A step of this many times the usual one between columns is part of a seam.
STANDS_OUT = 1.4
# The most columns that are taken for spoilt on either side, for each ROWS of height.
SPOILT = 2


def run(source: Source, settings: Settings, machine: MachineSettings, reporter: Reporter) -> Rgbd:
    """Fix Seam without a model."""
    reporter.progress("Blending the seam")
    made = replace(source.rgbd, origin=Origin())
    if not has_seam(made.color):
        reporter.notice("The edges meet already, so nothing changed.")
        return made
    reporter.notice("The seam was blended away, with no model.")
    return replace(made, color=blend_seam(made.color))


def has_seam(color: Bytes) -> bool:
    """Whether the step between the edges stands out among those between the columns near them."""
    reach = max(2, color.shape[1] // 64)
    steps = _steps(np.hstack([color[:, -reach:], color[:, :reach]]).astype(np.float32), reach)
    return bool(steps[reach - 1] > STANDS_OUT * np.median(steps))


def blend_seam(color: Bytes) -> Bytes:
    """Equirectangular sRGB. Columns farther from the seam than the widest of BANDS stay as they are."""
    width = color.shape[1]
    half = max(2, round(BANDS[0][1] / 360 * width))
    strip = np.divide(np.hstack([color[:, -half:], color[:, :half]]), 255, dtype=np.float32)
    degrees = ((np.arange(2 * half) + 0.5 - half) * 360 / width).astype(np.float32)
    strip = np.log(_aligned(strip, degrees).clip(0, 1) + np.float32(PEDESTAL))
    for span, reach in BANDS:
        step = strip[:, half] - strip[:, half - 1]
        if reach > OUTLINE_REACH:
            step *= smoothstep(abs(step).mean(axis=1, keepdims=True), *OUTLINE[::-1])
        step = _held(step, span) if span else step - _grain(step, strip)
        fade = smoothstep(abs(degrees) - degrees[half], reach, -reach / 2)
        strip -= step[:, None] * (np.sign(degrees) * fade / fade.max() / 2)[:, None]
        strip.clip(np.log(PEDESTAL), np.log(1 + PEDESTAL), out=strip)
    result = color.copy()
    result[:, -half:], result[:, :half] = np.hsplit(np.rint((np.exp(strip) - PEDESTAL) * 255), 2)
    return result


def _grain(step: Floats, strip: Floats) -> Floats:
    """As much of each row's step as there is between the columns beside it. With none, a line would show."""
    half = strip.shape[1] // 2
    usual = (abs(strip[:, half + 1] - strip[:, half]) + abs(strip[:, half - 1] - strip[:, half - 2])) / 2
    return step.clip(-usual, usual)


def _held(step: Floats, span: float) -> Floats:
    """The part of each row's step, (rows, 3), that it shares with most rows within `span` degrees."""
    coarse, radius = _resampled(step, min(ROWS, len(step))), span / 180 * min(ROWS, len(step))
    medians = (np.median(windows(channel, radius), axis=1) for channel in coarse.T)
    smooth = [windows(windows(each, radius / 2).mean(axis=1), radius / 2).mean(axis=1) for each in medians]
    return _resampled(np.stack(smooth, axis=1), len(step))


def _resampled(column: Floats, rows: int) -> Floats:
    kernel = cv2.INTER_AREA if rows < len(column) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(column, (column.shape[1], rows), interpolation=kernel))


def _aligned(strip: Floats, degrees: Floats) -> Floats:
    """Each side moved up or down by half the miss, and drawn in over any columns that the seam has spoilt."""
    height, half, spoilt = len(strip), len(degrees) // 2, _spoilt_columns(strip)
    left, right = (_resampled(strip[:, at], ROWS) for at in (half - 1 - spoilt, half + spoilt))
    miss = _resampled(_misses(left, right)[:, None], height) * np.float32(height / ROWS)
    pull = np.sign(degrees) * smoothstep(abs(degrees), BEND_REACH, 0)
    x = np.tile(np.arange(2 * half, dtype=np.float32) + spoilt * pull, (height, 1))
    y = np.arange(height, dtype=np.float32)[:, None] + miss / 2 * pull
    return np.asarray(cv2.remap(strip, x, y, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE))


def _spoilt_columns(strip: Floats) -> int:
    """On either side. Enlarging a picture widens its seam from one step into several, which ring."""
    most = min(SPOILT * (len(strip) // ROWS), strip.shape[1] // 16)
    steps = _steps(strip, 4 * most + 1)
    outward = np.maximum(steps, steps[::-1])[4 * most :]
    return int(np.flatnonzero(outward[: most + 1] > STANDS_OUT * np.median(outward)).max(initial=0))


def _steps(strip: Floats, reach: int) -> Floats:
    """The mean steps between the columns within `reach` of the middle. The middle one is the seam's."""
    half = strip.shape[1] // 2
    return np.asarray(abs(np.diff(strip[:, half - reach : half + reach], axis=1)).mean(axis=(0, 2)))


def _misses(left: Floats, right: Floats) -> Floats:
    """Rows by which the right edge shows a thing lower than the left does, by dynamic time warping."""
    per_row = 180 / ROWS
    shifts = np.arange(-int(MOST_MISS / per_row), int(MOST_MISS / per_row) + 1)
    # Slopes, since the two sides may differ in brightness.
    left, right = (np.gradient(cv2.GaussianBlur(each, (1, 0), 1), axis=0) for each in (left, right))
    rows = np.arange(ROWS)[:, None]
    above = left.take(rows - shifts // 2, axis=0, mode="clip")
    below = right.take(rows + (shifts + 1) // 2, axis=0, mode="clip")
    # Only a match counts. If a mismatch did, the path would swerve round any line that has no other half.
    costs = (abs(above - below) - abs(above) - abs(below)).mean(axis=-1) + MISS_COST * per_row * abs(shifts)
    shear = SHEAR_COST * (per_row * (shifts[:, None] - shifts)) ** 2
    for row in range(1, ROWS):
        costs[row] += (costs[row - 1] + shear).min(axis=1)
    path = [costs[-1].argmin()]
    for before in costs[-2::-1]:
        path.append((before + shear[path[-1]]).argmin())
    return np.asarray(windows(shifts[path[::-1]], 3).mean(axis=1), np.float32)
