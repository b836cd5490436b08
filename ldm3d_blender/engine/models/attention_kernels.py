"""Timing a CUDA device's attention kernels. torch's own choice is the slowest on most Windows computers."""

import math
import time

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...progress import SILENT
from ..network.attention import attend
from ..network.weights import Placement
from .memory import out_of_memory_advice
from .self_test import DEVICE_ERRORS, TOLERANCE, first_line

# The newest last: a kernel that fails can spoil whatever runs after it.
KERNELS = {
    "memory-efficient": SDPBackend.EFFICIENT_ATTENTION,
    "flash": SDPBackend.FLASH_ATTENTION,
    "cuDNN": SDPBackend.CUDNN_ATTENTION,
}
# Tokens, and channels to a head, at the UNet's two finest levels, where nearly all of attention's time goes.
SHAPES = (4096, 40), (2048, 80)
_HEADS, _CHECKED_QUERIES, _RUNS = 8, 64, 5


def measure(placement: Placement, name: str) -> tuple[float, str]:
    """The seconds that the kernel takes, or infinity and what is wrong with it."""
    generator, seconds = torch.Generator().manual_seed(0), 0.0
    for tokens, channels in SHAPES:
        given = torch.randn(3, 1, tokens, _HEADS, channels, generator=generator).transpose(2, 3)
        given[0] /= math.sqrt(channels)
        expected = attend(given[0, :, :, -_CHECKED_QUERIES:], given[1], given[2], SILENT)
        times = []
        try:
            with out_of_memory_advice(placement.device.type), sdpa_kernel(KERNELS[name]):
                queries, keys, values = given.to(placement.device, placement.dtype)
                for _ in range(_RUNS):
                    start = time.perf_counter()
                    found = attend(queries, keys, values, SILENT)[:, :, -_CHECKED_QUERIES:].cpu()
                    times.append(time.perf_counter() - start)
        except DEVICE_ERRORS as error:
            return math.inf, "not available" if "No available kernel" in str(error) else first_line(error)
        if not (error_size := float((found - expected).norm() / expected.norm())) <= TOLERANCE:
            return math.inf, f"it was {error_size:.0%} off"
        seconds += min(times)
    return seconds, ""
