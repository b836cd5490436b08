"""A picture of latents that costs almost nothing, to show while sampling."""

import time
from weakref import WeakKeyDictionary

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.color import quantise
from ...progress import Reporter
from ..models.model import Model
from .loop import fetched

PROBE_SIDE = 16
# A GPU stands idle while a preview is made, so its quick steps share one.
GPU_SECONDS_BETWEEN = 0.25

_color_maps: WeakKeyDictionary[Model, Tensor] = WeakKeyDictionary()
_shown_at: WeakKeyDictionary[Reporter, float] = WeakKeyDictionary()


def show(model: Model, latents: Tensor, reporter: Reporter) -> None:
    """Hand the reporter one pixel for each of the clean `latents`, (1, 4, height, width), if it wants it."""
    is_due = latents.is_cpu or time.monotonic() > _shown_at.get(reporter, 0) + GPU_SECONDS_BETWEEN
    if not (reporter.wants_preview and is_due):
        return
    if model not in _color_maps:
        _color_maps[model] = _fit_color_map(model, reporter)
    color = (_terms(fetched(latents)) @ _color_maps[model]).permute(2, 0, 1)
    # Latents also carry texture, which a linear map shows as coloured speckle.
    grey = color.mean(dim=0)
    color = grey + F.avg_pool2d(color - grey, 3, stride=1, padding=1, count_include_pad=False)
    reporter.preview(quantise(color.permute(1, 2, 0).contiguous().numpy()))
    _shown_at[reporter] = time.monotonic()


def _terms(latents: Tensor) -> Tensor:
    """(height, width, 5): each latent's channels, and a constant."""
    return F.pad(latents[0].permute(1, 2, 0), (0, 1), value=1)


def _fit_color_map(model: Model, reporter: Reporter) -> Tensor:
    """The (5, 3) matrix that best predicts the decoder's colours. Stable Diffusion's is for another VAE."""
    # Smooth, as the latents of pictures are: under white noise each pixel would depend on its neighbours.
    knots = 0.6 * torch.randn(1, 4, 10, 10, generator=torch.Generator().manual_seed(0))
    latents = F.interpolate(knots, size=PROBE_SIDE, mode="bicubic")
    colors = F.avg_pool2d(model.decode(latents, reporter=reporter), 8)[0, :3].permute(1, 2, 0)
    solution: Tensor = torch.linalg.lstsq(_terms(latents).flatten(0, 1), colors.flatten(0, 1)).solution
    return solution
