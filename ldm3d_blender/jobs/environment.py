"""The environment that the worker runs best in. These are read once, as a process starts."""

import os
import re
import sys
from pathlib import Path

from ..runtime import builds, cards, visual_cpp

_TUNING = {
    # Left alone, glibc hands freed tensors back to the kernel, which must then zero their pages again. The
    # UNet's are all under this threshold; the decoder's largest are not, as they would fragment the heap.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    # Otherwise each thread keeps a heap of its own, with all that it has freed.
    "MALLOC_ARENA_MAX": "1",
    # Otherwise ROCm tries every way to convolve each new size, for minutes.
    "MIOPEN_FIND_MODE": "FAST",
    "PYTORCH_ENABLE_MPS_FALLBACK": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
_LINUX_CERTIFICATES = Path("/etc/ssl/certs")


def worker_environment() -> dict[str, str]:
    """The whole environment for a worker: this process's, plus our tuning where it has no say."""
    environment = _TUNING | builds.rocm_variables(cards.rocm_targets()) | dict(os.environ)
    if sys.platform == "win32" and (folder := visual_cpp.blenders_folder()):
        # python.exe itself needs one of its libraries.
        environment["PATH"] = f"{environment.get('PATH', '')}{os.pathsep}{folder}"
    # Given fewer threads than it planned for, oneDNN leaves part of each result unwritten.
    environment.pop("OMP_DYNAMIC", None)
    if limit := environment.pop("OMP_THREAD_LIMIT", None):
        environment.setdefault("OMP_NUM_THREADS", limit)
    if _hides_system_certificates(Path(environment.get("SSL_CERT_FILE", ""))):
        del environment["SSL_CERT_FILE"]
    for name in [name for name in environment if name.upper().endswith("_PROXY")]:
        # GNOME's spelling, which neither uv nor httpx knows. With the h, the proxy looks names up.
        environment[name] = re.sub("^socks://", "socks5h://", environment[name])
    return environment


def _hides_system_certificates(bundle: Path) -> bool:
    """Official Blender points SSL_CERT_FILE at its own certifi, which lacks a studio's certificate."""
    is_blenders = bundle.parent.name == "certifi" and bundle.resolve().is_relative_to(
        Path(sys.base_prefix).resolve()
    )
    # A bare container may have no others.
    return is_blenders and (sys.platform != "linux" or any(_LINUX_CERTIFICATES.glob("*")))
