"""Carrying a change of a panorama's 8-bit colour over to its HDR colour."""

import numpy as np

from ...imaging.arrays import Bytes, Floats
from ...imaging.color import to_linear
from ...imaging.filters import smoothstep
from ...imaging.resample import nearest, spaced_indices
from ..sphere import latitudes

# Between these shares of its old level, a pixel has stopped showing the lamp or sun that it did.
DIMMED = 0.6, 0.85
# Any light at all may lie behind white. A new pixel gets at most this many times that of plain sRGB.
MOST_GAIN = 4


def follow_color(light: Floats, old: Bytes, new: Bytes) -> float:
    """Changes the linear `light`, (height, width, 3), in place, wherever `new` differs from `old`.

    What a pixel had beyond its level's light stays for as long as it is about as bright.
    Returns the share of all the light that is lost.
    """
    rows, columns = (
        spaced_indices(side, count) for side, count in zip(old.shape[:2], light.shape[:2], strict=True)
    )
    table = _inverse_tone_curve(nearest(light, 180), nearest(old, 180))
    total = _total(light)
    for line, row in zip(light, rows, strict=True):
        before, after = old[row, columns], new[row, columns]
        changed = (before != after).any(axis=-1)
        before, after = before[changed], after[changed]
        kept = smoothstep((after.mean(axis=-1) + 1) / (before.mean(axis=-1) + 1), *DIMMED)[:, None]
        line[changed] = (table[after] + kept * (line[changed] - table[before])).clip(0)
    return 1 - _total(light) / total if total else 0


def _total(light: Floats) -> float:
    return float(light.sum(axis=(1, 2), dtype=float) @ np.cos(latitudes(len(light))))


def _inverse_tone_curve(light: Floats, color: Bytes) -> Floats:
    """The light of each of the 256 levels. The exposure and curve are not stored, so they are measured."""
    srgb = to_linear(np.linspace(0, 1, 256, dtype=np.float32)) + np.float32(1e-6)
    levels = np.unique(color)
    gains = np.array([np.median(light[color == level]) for level in levels]) / srgb[levels]
    gains = gains.clip(max=MOST_GAIN * gains[levels.searchsorted(np.median(color))])
    return np.asarray(srgb * np.interp(np.arange(256), levels, gains), np.float32)
