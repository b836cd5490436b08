"""A panorama as a band round the horizon and a disc about each pole.

Toward a pole an equirectangular picture spends ever more pixels on ever less. With one pixel of radius for
each row, a polar disc keeps the horizon's resolution in half the pixels. It also looks like an
ordinary photo of a floor or a sky, and detail drawn on it does not pinch at the pole.

Pictures are (1, channels, height, width).
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

# Rows that a disc shares with the band, centred on 45° of latitude.
SHARED_ROWS = 64
# Below this height the shared rows cost more than the discs save.
LEAST_HEIGHT = 1024
BICUBIC_REACH = 2


def split(panorama: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The top disc, the band and the bottom disc. The height is a multiple of 128."""
    height = panorama.shape[2]
    radius = height // 4 + SHARED_ROWS // 2
    # A disc is cut from a square, whose corners reach further.
    reach = math.ceil(radius * math.sqrt(2)) + BICUBIC_REACH
    band = panorama[:, :, radius - SHARED_ROWS : height - radius + SHARED_ROWS].clone()
    return _disc(panorama[:, :, :reach], radius), band, _disc(_turned(panorama[:, :, -reach:]), radius)


def join(top: Tensor, band: Tensor, bottom: Tensor) -> Tensor:
    """One panorama of detail, which averages zero, from parts shaped as `split` gives them."""
    width = band.shape[3]
    above, below = _unrolled(top, width), _turned(_unrolled(bottom, width))
    rows = [
        above[:, :, :-SHARED_ROWS],
        _cross_fade(above[:, :, -SHARED_ROWS:], band[:, :, :SHARED_ROWS]),
        band[:, :, SHARED_ROWS:-SHARED_ROWS],
        _cross_fade(band[:, :, -SHARED_ROWS:], below[:, :, :SHARED_ROWS]),
        below[:, :, SHARED_ROWS:],
    ]
    return torch.cat(rows, dim=2)


def _turned(rows: Tensor) -> Tensor:
    """Upside down, but not mirrored."""
    return rows.flip(2, 3)


def _sample(picture: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """At places given as shares of the width and height."""
    places = torch.stack([x, y], dim=-1)[None] * 2 - 1
    return F.grid_sample(picture, places, mode="bicubic", padding_mode="border", align_corners=False)


def _disc(rows: Tensor, radius: int) -> Tensor:
    width = rows.shape[3]
    rows = F.pad(rows, (BICUBIC_REACH, BICUBIC_REACH, 0, 0), mode="circular")
    x = torch.arange(-radius, radius) + 0.5
    y = x[:, None]
    column = (torch.atan2(x, y) / math.tau + 0.5) * width + BICUBIC_REACH
    return _sample(rows, column / rows.shape[3], torch.hypot(x, y) / rows.shape[2]).clamp_(0, 1)


def _unrolled(disc: Tensor, width: int) -> Tensor:
    side = disc.shape[2]
    outward = (torch.arange(side // 2)[:, None] + 0.5) / side
    longitude = ((torch.arange(width) + 0.5) / width - 0.5) * math.tau
    return _sample(disc, 0.5 + outward * longitude.sin(), 0.5 + outward * longitude.cos())


def _cross_fade(upper: Tensor, lower: Tensor) -> Tensor:
    """Keeps the detail's strength: a plain mix of two unrelated grains would leave a soft ring."""
    share = torch.sin((torch.arange(SHARED_ROWS)[:, None] + 0.5) / SHARED_ROWS * math.pi / 2) ** 2
    alike = F.cosine_similarity(upper.flatten(2), lower.flatten(2), dim=2).clamp(min=0)[..., None, None]
    strength = (1 - 2 * (1 - alike) * share * (1 - share)).sqrt()
    return torch.lerp(upper, lower, share) / strength
