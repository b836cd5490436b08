"""How much memory is free, giving it back, and what to say when it runs out."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import torch

from ...errors import UserError
from ...progress import size_text
from ..network.heap import trim_heap

_CGROUP = Path("/sys/fs/cgroup")
# Only CUDA and XPU have an exception class for it.
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc", "alloc_failed")


def free_ram() -> int:
    """Bytes that can be taken without swapping, or being killed by a container's limit."""
    memory = psutil.virtual_memory()
    if platform.system() == "Darwin":
        # macOS keeps its memory full, and compresses what is idle when asked for more.
        return int(max(memory.available, memory.total // 2))
    try:
        limit = int((_CGROUP / "memory.max").read_bytes())
        in_use = dict(line.split() for line in (_CGROUP / "memory.stat").read_bytes().splitlines())[b"anon"]
    except (OSError, ValueError):
        return int(memory.available)
    return int(min(memory.available, limit - int(in_use)))


def free_on_gpu(kind: str) -> int:
    if kind == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
    backend = getattr(torch, kind)
    try:
        return int(backend.mem_get_info()[0])
    except RuntimeError:
        # Many Intel GPUs cannot tell. What other programs hold is then unknown.
        return int(backend.get_device_properties(None).total_memory - backend.memory_reserved())


def require_ram(needed: float) -> None:
    """Refuse to begin a load that would end in swapping, which freezes the whole machine."""
    if (free := free_ram()) < needed:
        raise UserError(
            f"The model needs {size_text(needed)} of free memory, and {size_text(free)} is free.",
            "Close other programs or large scenes, then try again.",
        )


def give_back(kind: str) -> None:
    """Return to the system what the allocators are keeping for reuse."""
    if kind != "cpu":
        getattr(torch, kind).empty_cache()
    trim_heap()


@contextmanager
def out_of_memory_advice(kind: str) -> Iterator[None]:
    """Turns a failure to allocate on the device `kind` into a UserError."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not typed and not any(words in str(error).lower() for words in _OUT_OF_MEMORY):
            raise
        if kind == "cpu" or isinstance(error, MemoryError):
            raise UserError(
                "Memory ran out.", "Close other programs or large scenes, then try again."
            ) from error
        raise UserError(
            "The GPU ran out of memory.",
            "Leave rendered view and close other programs that use the GPU, or set Device to CPU.",
        ) from error
