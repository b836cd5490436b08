"""The memory layout in which each device's kernels get their tensors.

On Apple's GPUs, strided and offset views have given wrong convolutions, norms and attention with no error
(pytorch issues 174345, 180984, 181133 and 192212). Other devices are faster when they read views in place.
"""

from collections.abc import Callable

import torch
from torch import Tensor

MISREADS_VIEWS = ("mps",)


def plain(x: Tensor) -> Tensor:
    """`x`, copied to contiguous memory with no offset if its device needs that."""
    if x.device.type not in MISREADS_VIEWS or (x.is_contiguous() and x.storage_offset() == 0):
        return x
    return x.clone(memory_format=torch.contiguous_format)


def filter_format(device: torch.device) -> torch.memory_format:
    return torch.contiguous_format if device.type in MISREADS_VIEWS else torch.channels_last


def channels_first(kernel: Callable[..., Tensor], x: Tensor, *arguments: object, **options: object) -> Tensor:
    """Run a torch function of (batch, channels, height, width) on (batch, height, width, channels)."""
    return plain(kernel(plain(x.permute(0, 3, 1, 2)), *arguments, **options).permute(0, 2, 3, 1))
