"""SRVGGNetCompact, the small network of Real-ESRGAN (Wang et al., 2021), which enlarges four times."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.arrays import Wrap
from .kernels import Kernel
from .layout import channels_first
from .weights import Weights

SCALE = 4
# A band with this much in each channel stays in a CPU's cache from one layer to the next. A larger one
# also fragments the heap by hundreds of megabytes. A GPU wants more at once.
_CPU_BAND_BYTES, _GPU_BAND_PIXELS = 2**16, 2**19


class Layer:
    """A 3×3 convolution of `inputs` channels, then a PReLU unless it is the last."""

    def __init__(self, source: Weights, index: int, inputs: int) -> None:
        weight, bias = (source.read(f"body.{index}.{name}") for name in ("weight", "bias"))
        is_last = f"body.{index + 1}" not in source
        slopes = None if is_last else source.read(f"body.{index + 1}.weight")
        if weight.shape != (len(bias), inputs, 3, 3) or (slopes is not None and slopes.shape != bias.shape):
            raise ValueError(f"body.{index} has the wrong shape")
        self.inputs, self.kernel, self.bias = inputs, Kernel(source, weight), source.small(bias)
        self.slopes = None if slopes is None else source.small(slopes)

    def __call__(self, x: Tensor) -> Tensor:
        x = self.kernel(x, self.bias)
        return x if self.slopes is None else channels_first(F.prelu, x, self.slopes)


class Compact:
    """Has as many layers as its weights. Raises KeyError or ValueError if they are another network's."""

    def __init__(self, source: Weights) -> None:
        self.device, self.dtype = source.placement.device, source.dtype
        self.layers: list[Layer] = []
        channels = 3
        for index in range(0, len(source.each("body")), 2):
            self.layers.append(Layer(source, index, channels))
            channels = len(self.layers[-1].bias)
        if channels != 3 * SCALE**2 or self.layers[-1].slopes is not None:
            raise ValueError("it does not enlarge RGB four times")

    def bands(self, picture: Tensor, wrap: Wrap) -> Iterator[Tensor]:
        """A (3, height, width) float32 picture in [0, 1], enlarged, as bands of rows from the top.

        Each layer keeps its last two rows for the next band. So the bands are exactly those of one whole
        pass, with no overlap to compute, and memory does not grow with the height.
        """
        reach, (height, width) = len(self.layers), picture.shape[1:]
        margin = reach if "y" in wrap else 0
        rows = picture[:, torch.arange(-margin, height + margin) % height].permute(1, 2, 0)[None]
        pixels = _CPU_BAND_BYTES // self.dtype.itemsize if self.device.type == "cpu" else _GPU_BAND_PIXELS
        step = max(pixels // width // 4, 2) * 4
        # Made once, because small tensors that outlive each pass would fragment the heap.
        above = [
            rows.new_zeros(1, 2, width + 2, each.inputs).to(self.device, self.dtype) for each in self.layers
        ]
        top = -margin
        for start in range(0, rows.shape[1] + reach, step):
            x = rows[:, start : start + step].contiguous().to(self.device, self.dtype)
            # Each layer lags one row behind the one before it, so none ever has more than `step` rows.
            for lag, (layer, kept) in enumerate(zip(self.layers, above, strict=True)):
                begin, end = start - lag, start - lag + step
                if end <= 0 or begin > rows.shape[1]:
                    continue
                x = _bordered(x, kept if begin > 0 else kept[:, :1], end > rows.shape[1], wrap)
                kept.copy_(x[:, -2:])
                x = layer(x) if x.shape[1] > 2 else x[:, :0]
            first, last = max(top, 0), min(top + x.shape[1], height)
            if first < last:
                residual = x.cpu()[0, first - top : last - top].reshape(-1, width, 3, SCALE, SCALE)
                # The pixel shuffle, and the sum with the input's nearest pixel, in one pass.
                band = picture.new_empty(3, last - first, SCALE, width, SCALE)
                band.copy_(residual.permute(2, 0, 3, 1, 4)).add_(picture[:, first:last, None, :, None])
                yield band.view(3, -1, width * SCALE)
            top += x.shape[1]


def _bordered(x: Tensor, above: Tensor, is_last: bool, wrap: Wrap) -> Tensor:
    """(1, rows, width, channels) under the bordered rows `above`, with zeros past the edges that are open."""
    top, rows = above.shape[1], x.shape[1]
    band = above.new_empty(1, top + rows + is_last, *above.shape[2:])
    band[:, :top], band[:, top + rows :] = above, 0
    if rows:
        own = band[:, top : top + rows]
        own[:, :, 1:-1] = x
        own[:, :, 0], own[:, :, -1] = (x[:, :, -1], x[:, :, 0]) if "x" in wrap else (0, 0)
    return band
