"""The environment that the worker runs best in. These are read once, as a process starts."""

import os

_TUNING = {
    # Left alone, glibc hands freed tensors back to the kernel, which must then zero their pages again. The
    # UNet's are all under this threshold; the decoder's largest are not, as they would fragment the heap.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "PYTORCH_ENABLE_MPS_FALLBACK": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


def worker_environment() -> dict[str, str]:
    """The whole environment for a worker: this process's, plus our tuning where it has no say."""
    environment = _TUNING | dict(os.environ)
    # Given fewer threads than it planned for, oneDNN leaves part of each result unwritten.
    environment.pop("OMP_DYNAMIC", None)
    if limit := environment.pop("OMP_THREAD_LIMIT", None):
        environment.setdefault("OMP_NUM_THREADS", limit)
    return environment
