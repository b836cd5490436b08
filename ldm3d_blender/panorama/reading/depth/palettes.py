"""Turning a colour-mapped depth picture back into values.

The stops are samples of published palettes: viridis, magma, inferno and plasma by Stéfan van der Walt,
Nathaniel Smith and Eric Firing (CC0), Turbo by Anton Mikhailov at Google (Apache-2.0), and Spectral by
Cynthia Brewer (ColorBrewer, Apache-2.0).
"""

import numpy as np

from ....imaging.arrays import Bytes

# Evenly spaced sRGB stops, from value 0 to value 1.
STOPS = {
    "turbo": (
        "30123b 3a2a74 4042a4 4558ca 476ee6 4683f8 4097ff 34acf8 25c0e7 1ad2d2 18e0bd "
        "24eca8 3bf58f 59fb73 79fe59 97fe44 aefa37 c3f234 d7e535 e8d639 f4c63a fcb437 "
        "fe9e2f fc8624 f76d1a ee5610 e2430a d43305 c22403 ad1801 950d01 7a0403 "
    ),
    "inferno": (
        "000004 040313 0b0725 160b39 220c4c 310a5c 3f0a66 4d0c6b 5a116e 67166e 741b6e "
        "811f6c 8e2469 9b2964 a82e5f b53358 c13a51 cc4248 d74b3f e05536 e8612c ef6d22 "
        "f57b17 f8890c fb9806 fca80d fbb81c f9c830 f6d847 f2e763 f3f585 fcffa4 "
    ),
    "magma": (
        "000004 090720 1a1042 311165 4a1079 621980 792282 912b81 aa337d c23b75 d9466b "
        "ec5860 f7725c fc8e64 feaa74 fec68a fde2a3 fcfdbf "
    ),
    "viridis": (
        "440154 470d60 48196b 482474 472e7c 453882 414286 3e4b89 3a548c 365d8d 32658e "
        "2e6d8e 2b758e 287d8e 25858e 228c8d 20948c 1e9c89 20a386 25ab82 2db27d 39ba76 "
        "48c16e 58c765 6acd5b 7ed34f 92d742 a8db34 bedf26 d4e21b e9e41a fde725 "
    ),
    "plasma": (
        "0d0887 2f0596 4903a0 6100a7 7801a8 8e0ca4 a21d9a b42e8d c43e7f d24f71 de6164 "
        "e97257 f3854b f99a3e fdaf31 fdc627 f8df25 f0f921 "
    ),
    "spectral": ("9e0142 d53e4f f46d43 fdae61 fee08b ffffbe e6f598 abdda4 66c2a5 3388bc 5e4fa2 "),
}
# In RGB levels. JPEG noise leaves the right palette within a few; a wrong one misses by dozens.
MAX_MISS = 14


def palette(name: str) -> Bytes:
    """The 256 colours of a palette, (256, 3)."""
    stops = np.frombuffer(bytes.fromhex(STOPS[name]), np.uint8).reshape(-1, 3)
    channels = [np.interp(np.arange(256), np.linspace(0, 255, len(stops)), each) for each in stops.T]
    return np.stack(channels, axis=-1).round().astype(np.uint8)


def find_palette(sample: Bytes) -> str | None:
    """The palette that drew these colours, (..., 3), if any did."""
    misses = {}
    for name in STOPS:
        levels, miss = _closest(sample.reshape(-1, 3), name)
        # A plain colour lies on some palette by chance; a depth map runs along it.
        if np.ptp(np.percentile(levels, [2, 98])) > 16:
            misses[name] = np.percentile(miss, 90)
    return min((name for name in misses if misses[name] < MAX_MISS), key=misses.__getitem__, default=None)


def palette_levels(color: Bytes, name: str) -> Bytes:
    """Each pixel's place along the palette, (height, width)."""
    codes = color[..., 0].astype(np.int32) << 16 | color[..., 1].astype(np.int32) << 8 | color[..., 2]
    # Looking up each colour that occurs once is far quicker than looking up each pixel.
    table = np.zeros(1 << 24, np.uint8)
    table[codes] = 1
    used = np.flatnonzero(table)
    for some in np.array_split(used, len(used) // 20_000 + 1):
        table[some] = _closest((some[:, None] >> [16, 8, 0]).astype(np.uint8), name)[0]
    return np.asarray(table[codes])


def _closest(colors: Bytes, name: str) -> tuple[np.ndarray, np.ndarray]:
    """For each of `colors`, (count, 3), the closest entry of the palette and the distance to it."""
    entries, points = palette(name).astype(np.float32), colors.astype(np.float32)
    levels = ((entries**2).sum(axis=1) - 2 * points @ entries.T).argmin(axis=1)
    return levels, np.linalg.norm(points - entries[levels], axis=1)
