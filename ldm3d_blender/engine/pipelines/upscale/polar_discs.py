"""A panorama as a band round the horizon and a disc about each pole.

Toward a pole an equirectangular picture spends ever more pixels on ever less. With one pixel of radius for
each row, a polar disc keeps the horizon's resolution in half the pixels. It also looks like an
ordinary photo of a floor or a sky, and detail drawn on it does not pinch at the pole.

Pictures are (1, channels, height, width).
"""

import math

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

# Rows that a disc shares with the band, centred on 45° of latitude.
SHARED_ROWS = 64
# Below this height the shared rows cost more than the discs save.
LEAST_HEIGHT = 1024
LANCZOS_REACH = 4


def split(panorama: Tensor, shared: int = SHARED_ROWS) -> tuple[Tensor, Tensor, Tensor]:
    """The top disc, the band and the bottom disc, with `shared` rows in common."""
    height = panorama.shape[2]
    radius = height // 4 + shared // 2
    # A disc is cut from a square, whose corners reach further.
    reach = math.ceil(radius * math.sqrt(2)) + LANCZOS_REACH
    band = panorama[:, :, radius - shared : height - radius + shared].clone()
    return _disc(panorama[:, :, :reach], radius), band, _disc(_turned(panorama[:, :, -reach:]), radius)


def join(
    top: Tensor, band: Tensor, bottom: Tensor, shared: int = SHARED_ROWS, is_detail: bool = True
) -> Tensor:
    """One panorama from parts shaped as `split` gives them. Detail averages zero, and keeps its strength."""
    width, radius = band.shape[3], top.shape[2] // 2
    result = new_picture(band.shape[1], band.shape[2] + 2 * (radius - shared), width)
    above, below = result[:, :, :radius], result[:, :, -radius:]
    outward = torch.arange(radius)[:, None] + 0.5
    longitude = ((torch.arange(width) + 0.5) / width - 0.5) * math.tau
    for disc, rows, far, around in (
        (top, above, outward, longitude),
        (bottom, below, outward.flip(0), -longitude),
    ):
        _sample(
            disc, (far * around.sin()).add_(radius), (far * around.cos()).add_(radius), cv2.INTER_CUBIC, rows
        )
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


def _sample(picture: Tensor, x: Tensor, y: Tensor, kernel: int, result: Tensor) -> Tensor:
    """Fills `result` from places in pixels from the top left corner."""
    places, fractions = cv2.convertMaps((x - 0.5).numpy(), (y - 0.5).numpy(), cv2.CV_16SC2)
    for plane, target in zip(picture[0].numpy(), result[0].numpy(), strict=True):
        cv2.remap(plane, places, fractions, kernel, target, cv2.BORDER_REPLICATE)
    return result


def _disc(rows: Tensor, radius: int) -> Tensor:
    width = rows.shape[3]
    rows = F.pad(rows, (LANCZOS_REACH, LANCZOS_REACH, 0, 0), mode="circular")
    x = torch.arange(-radius, radius) + 0.5
    y = x[:, None]
    column = (torch.atan2(x, y) / math.tau + 0.5) * width + LANCZOS_REACH
    disc = new_picture(rows.shape[1], 2 * radius, 2 * radius)
    return _sample(rows, column, torch.hypot(x, y), cv2.INTER_LANCZOS4, disc).clamp_(0, 1)


def _cross_fade(upper: Tensor, lower: Tensor, is_detail: bool) -> Tensor:
    rows = upper.shape[2]
    share = torch.sin((torch.arange(rows)[:, None] + 0.5) / rows * math.pi / 2) ** 2
    mixed = torch.lerp(upper, lower, share)
    if not is_detail:
        return mixed
    # A plain mix of two unrelated grains would leave a soft ring.
    alike = F.cosine_similarity(upper.flatten(2), lower.flatten(2), dim=2).clamp(min=0)[..., None, None]
    return mixed / (1 - 2 * (1 - alike) * share * (1 - share)).sqrt()
