"""A panorama as a band round the horizon and a disc about each pole.

Toward a pole an equirectangular picture spends ever more pixels on ever less. With one pixel of radius for
each row, a polar disc keeps the horizon's resolution in half the pixels. It also looks like an
ordinary photo of a floor or a sky, and detail drawn on it does not pinch at the pole.

Pictures are (1, channels, height, width).
"""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ....imaging.arrays import Floats

# Rows that a disc shares with the band, centred on 45° of latitude.
SHARED_ROWS = 64
# Below this height the shared rows cost more than the discs save.
LEAST_HEIGHT = 1024
LANCZOS_REACH = 4

# OpenCV's fixed-point maps, which both poles share.
Maps = Sequence[Any]


def split(panorama: Tensor, shared: int = SHARED_ROWS) -> tuple[Tensor, Tensor, Tensor]:
    """The top disc, the band and the bottom disc, with `shared` rows in common."""
    height, width = panorama.shape[2:]
    radius = height // 4 + shared // 2
    # A disc is cut from a square, whose corners reach further.
    reach = math.ceil(radius * math.sqrt(2)) + LANCZOS_REACH
    band = panorama[:, :, radius - shared : height - radius + shared].clone()
    x = np.arange(-radius, radius, dtype=np.float32) + np.float32(0.5)
    y = x[:, None]
    maps = _maps((np.arctan2(x, y) / math.tau + 0.5) * width + LANCZOS_REACH, np.sqrt(x * x + y * y))
    return _disc(panorama[:, :, :reach], maps), band, _disc(_turned(panorama[:, :, -reach:]), maps)


def join(
    top: Tensor, band: Tensor, bottom: Tensor, shared: int = SHARED_ROWS, is_detail: bool = True
) -> Tensor:
    """One panorama from parts shaped as `split` gives them. Detail averages zero, and keeps its strength."""
    width, radius = band.shape[3], top.shape[2] // 2
    result = new_picture(band.shape[1], band.shape[2] + 2 * (radius - shared), width)
    above, below = result[:, :, :radius], result[:, :, -radius:]
    outward = np.arange(radius, dtype=np.float32)[:, None] + np.float32(0.5)
    longitude = ((np.arange(width, dtype=np.float32) + 0.5) / width - 0.5) * math.tau
    maps = _maps(outward * np.sin(longitude) + radius, outward * np.cos(longitude) + radius)
    _sample(top, maps, cv2.INTER_CUBIC, above)
    _sample(bottom, [cv2.flip(each, -1) for each in maps], cv2.INTER_CUBIC, below)
    above[:, :, -shared:] = _cross_fade(above[:, :, -shared:], band[:, :, :shared], is_detail)
    below[:, :, :shared] = _cross_fade(band[:, :, -shared:], below[:, :, :shared], is_detail)
    result[:, :, radius:-radius] = band[:, :, shared:-shared]
    return result


def new_picture(channels: int, height: int, width: int) -> Tensor:
    """Uninitialised. numpy asks the system for large pages, which are far quicker to fill than torch's."""
    return torch.from_numpy(np.empty((1, channels, height, width), np.float32))


def _turned(rows: Tensor) -> Tensor:
    """Upside down, but not mirrored."""
    return rows.flip(2, 3)


def _maps(x: Floats, y: Floats) -> Maps:
    """From places in pixels from the top left corner."""
    return cv2.convertMaps(x - 0.5, y - 0.5, cv2.CV_16SC2)


def _sample(picture: Tensor, maps: Maps, kernel: int, result: Tensor) -> Tensor:
    for plane, target in zip(picture[0].numpy(), result[0].numpy(), strict=True):
        cv2.remap(plane, maps[0], maps[1], kernel, target, cv2.BORDER_REPLICATE)
    return result


def _disc(rows: Tensor, maps: Maps) -> Tensor:
    rows = F.pad(rows, (LANCZOS_REACH, LANCZOS_REACH, 0, 0), mode="circular")
    disc = new_picture(rows.shape[1], *maps[1].shape)
    return _sample(rows, maps, cv2.INTER_LANCZOS4, disc).clamp_(0, 1)


def _cross_fade(upper: Tensor, lower: Tensor, is_detail: bool) -> Tensor:
    rows = upper.shape[2]
    share = torch.sin((torch.arange(rows)[:, None] + 0.5) / rows * math.pi / 2) ** 2
    mixed = torch.lerp(upper, lower, share)
    if not is_detail:
        return mixed
    # A plain mix of two unrelated grains would leave a soft ring.
    alike = F.cosine_similarity(upper.flatten(2), lower.flatten(2), dim=2).clamp(min=0)[..., None, None]
    return mixed / (1 - 2 * (1 - alike) * share * (1 - share)).sqrt()
