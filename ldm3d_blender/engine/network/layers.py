"""The convolutional layers that the UNet and the autoencoder share."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.arrays import Wrap
from ...progress import Reporter
from .kernels import Kernel, Linear, uses_winograd
from .layout import channels_first
from .padding import bordered, cut_open_edges
from .weights import Weights

# A picture with more values than this is convolved in bands of rows. No full-size copy of it is then made,
# and a cancel never waits for long.
CPU_BAND_VALUES = 2**22
GPU_BAND_VALUES = 2**25
# With memory to spare. A panorama's decoder then works on whole pictures.
ROOMY_BAND_VALUES = 2**28
# torch's group norm there copies channels-last pictures to channels-first and back.
TRANSPOSES_TO_NORMALISE = ("cuda",)


@dataclass(frozen=True)
class Pass:
    """What one run through a network needs besides its input."""

    wrap: Wrap
    reporter: Reporter
    is_roomy: bool = False


def bands(x: Tensor, is_roomy: bool = False) -> list[range]:
    """The ranges of rows to work in. Each starts on an even row, as a stride of 2 needs."""
    height = x.shape[1]
    limit = CPU_BAND_VALUES if x.is_cpu else ROOMY_BAND_VALUES if is_roomy else GPU_BAND_VALUES
    rows = height if len(x) > 1 else max(2, limit * height // x.numel() // 2 * 2)
    return [range(top, min(top + rows, height)) for top in range(0, height, rows)]


class GroupNorm:
    def __init__(self, source: Weights, groups: int, epsilon: float) -> None:
        self.weight, self.bias = source.small(source.read("weight")), source.small(source.read("bias"))
        self.groups, self.epsilon = groups, epsilon

    def __call__(self, x: Tensor) -> Tensor:
        x = x.to(self.weight.dtype)
        if x.device.type not in TRANSPOSES_TO_NORMALISE:
            return channels_first(F.group_norm, x, self.groups, self.weight, self.bias, self.epsilon)
        pixels = x.flatten(1, 2)
        squares = torch.linalg.vector_norm(pixels, dim=1, dtype=torch.float32).square_()
        mean, variance = self._moments(torch.stack([pixels.sum(1, dtype=torch.float32), squares]), x)
        scale = variance.add_(self.epsilon).rsqrt_() * self.weight.view(self.groups, -1)
        shift = torch.addcmul(self.bias.view(self.groups, -1), mean, scale, value=-1)
        shift, scale = (each.to(x.dtype).view(len(x), 1, 1, -1) for each in (shift, scale))
        return torch.addcmul(shift, x, scale)

    def fitted(self, picture: Tensor) -> Callable[[Tensor], Tensor]:
        """This norm for any band of one picture, with the statistics of the whole."""
        sums = torch.zeros(2, picture.shape[3], device=picture.device)
        for rows in bands(picture):
            pixels = picture[0, rows.start : rows.stop].flatten(0, 1).to(torch.float32, copy=True)
            sums[0] += pixels.sum(0)
            sums[1] += pixels.square_().sum(0)
        width = picture.shape[3] // self.groups
        mean, variance = (each.flatten().repeat_interleave(width) for each in self._moments(sums, picture))
        fixed = mean, variance, self.weight.float(), self.bias.float()

        def normalise(band: Tensor) -> Tensor:
            # Not every GPU takes float32 statistics with a half-precision picture.
            band = band.to(self.weight.dtype if band.is_cpu else torch.float32)
            return channels_first(F.batch_norm, band, *fixed, eps=self.epsilon)

        return normalise

    def _moments(self, sums: Tensor, picture: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and variance, (batch, groups, 1), from each channel's sum and then its sum of squares."""
        grouped = sums.view(2, len(picture), self.groups, -1).mean(3, keepdim=True)
        mean, power = grouped.div_(picture.shape[1] * picture.shape[2])
        return mean, torch.addcmul(power, mean, mean, value=-1).clamp_(min=0)


class Conv:
    """A 3×3 convolution that sees across the edges that wrap, after a norm and SiLU if it is given one."""

    def __init__(self, source: Weights, norm: GroupNorm | None = None, stride: int = 1) -> None:
        self.kernel = Kernel(source, source.read("weight"), stride)
        self.bias = source.small(source.read("bias"))
        self.norm = norm

    def __call__(self, x: Tensor, run: Pass, offset: Tensor | None = None, overwrite: bool = False) -> Tensor:
        """`offset`, one value a channel, is added to the result. With `overwrite`, it may replace `x`."""
        bias = self.bias if offset is None else self.bias + offset
        height, pieces = x.shape[1], bands(x, run.is_roomy)
        normalise = self.norm.fitted(x) if self.norm and len(pieces) > 1 else None
        if self.norm and not normalise:
            x = F.silu(self.norm(x), inplace=True)

        def convolve(rows: range) -> Tensor:
            run.reporter.check_cancelled()
            band = bordered(x, rows)
            if normalise:
                band = F.silu(normalise(band), inplace=True)
            return self._convolve(cut_open_edges(band, rows, height, run.wrap), bias)

        first = convolve(pieces[0])
        if len(pieces) == 1:
            return first
        scale = first.shape[1] / len(pieces[0])
        result = x if overwrite else first.new_empty(1, math.ceil(height * scale), *first.shape[2:])
        parts = torch.split(result, first.shape[1], dim=1)
        # A band is stored only after both its neighbours, which read its edge rows, have been convolved.
        latest = convolve(pieces[1])
        for part, rows in zip(parts[1:], pieces[2:], strict=False):
            following = convolve(rows)
            part.copy_(latest)
            latest = following
        parts[-1].copy_(latest)
        parts[0].copy_(first)
        return result

    def _convolve(self, band: Tensor, bias: Tensor) -> Tensor:
        return self.kernel(band, bias)


class EncoderDownsample(Conv):
    """The autoencoder pads only the right and the bottom before it halves a picture."""

    def __init__(self, source: Weights) -> None:
        super().__init__(source, stride=2)

    def _convolve(self, band: Tensor, bias: Tensor) -> Tensor:
        return self.kernel(band[:, 1:, 1:], bias)


def doubled(x: Tensor) -> Tensor:
    """Nearest-neighbour upsampling by 2."""
    batch, height, width, channels = x.shape
    return x[:, :, None, :, None].expand(-1, -1, 2, -1, 2, -1).reshape(batch, 2 * height, 2 * width, channels)


class Upsample(Conv):
    """Doubling each pixel and then convolving 3×3."""

    def _convolve(self, band: Tensor, bias: Tensor) -> Tensor:
        return self.kernel(doubled(band)[:, 1:-1, 1:-1], bias)


class FoldedUpsample(Conv):
    """`Upsample` in 4/9 of the work of a direct convolution.

    Each of the four pixels that one becomes sees only 2×2 of the originals, so it gets a 2×2 kernel of sums.
    """

    def __init__(self, source: Weights) -> None:
        sums = torch.tensor([[[1.0, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 0, 1]]])
        folded = torch.einsum("aui,bvj,ocij->abocuv", sums, sums, source.read("weight"))
        self.kernel = Kernel(source, folded.flatten(0, 2))
        self.bias = source.small(source.read("bias").repeat(4))
        self.norm = None

    def _convolve(self, band: Tensor, bias: Tensor) -> Tensor:
        batch, height, width = len(band), band.shape[1] - 2, band.shape[2] - 2
        corners = self.kernel(band, bias).chunk(4, dim=3)
        result = band.new_empty(batch, 2 * height, 2 * width, corners[0].shape[3])
        for index, corner in enumerate(corners):
            down, right = divmod(index, 2)
            result[:, down::2, right::2] = corner[:, down : down + height, right : right + width]
        return result


def upsample(source: Weights) -> Conv:
    """Winograd's method saves more than folding does, and the two do not combine."""
    return Upsample(source) if uses_winograd(source, source.read("weight")) else FoldedUpsample(source)


class Resnet:
    def __init__(self, source: Weights, groups: int, epsilon: float) -> None:
        self.conv1 = Conv(source / "conv1", GroupNorm(source / "norm1", groups, epsilon))
        self.conv2 = Conv(source / "conv2", GroupNorm(source / "norm2", groups, epsilon))
        self.time_emb_proj = Linear.read(source / "time_emb_proj") if "time_emb_proj" in source else None
        self.conv_shortcut = Linear.read(source / "conv_shortcut") if "conv_shortcut" in source else None

    def __call__(self, x: Tensor, run: Pass, temb: Tensor | None = None) -> Tensor:
        """`temb` is the UNet's (1, channels) embedding of the step, after SiLU."""
        offset = self.time_emb_proj(temb)[0] if self.time_emb_proj and temb is not None else None
        result = self.conv2(self.conv1(x, run, offset), run, overwrite=True)
        for rows in bands(x, run.is_roomy):
            band = x[:, rows.start : rows.stop]
            result[:, rows.start : rows.stop].add_(self.conv_shortcut(band) if self.conv_shortcut else band)
        return result
