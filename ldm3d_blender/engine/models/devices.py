"""Choosing what runs the models, and the fastest precision that is safe there."""

import platform
import re
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import torch

from ...errors import UserError
from ...progress import size_text
from ...settings import MachineSettings
from .memory import free_on_gpu, free_ram

_GPUS = {"cuda": "NVIDIA or AMD GPU", "xpu": "Intel GPU", "mps": "Apple GPU"}
# These cards have float16, but it gives NaN and black pictures.
_BAD_AT_HALF = re.compile(r"GTX 16\d\d|\bT(400|500|550|600|1000|1200|2000)\b|MX[45]50")


@dataclass(frozen=True)
class Device:
    """`kind` is torch's name for it: cuda (which includes ROCm), xpu, mps or cpu."""

    kind: str
    dtype: torch.dtype

    @property
    def name(self) -> str:
        if self.kind == "cpu":
            name, threads = torch.cpu.get_capabilities().get("cpu_name", "CPU"), torch.get_num_threads()
            return f"{name}, {threads} thread{'s' * (threads > 1)}"
        return _GPUS["mps"] if self.kind == "mps" else str(_backend(self.kind).get_device_name())

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")


def choose(machine: MachineSettings) -> Device:
    kind = machine.device
    if kind == "auto":
        kind = next((each for each in _GPUS if _backend(each).is_available()), "cpu")
    elif kind != "cpu" and not _backend(kind).is_available():
        raise UserError(
            f"torch {torch.__version__} finds no {_GPUS[kind]}.",
            "Set Device to Automatic, or update the GPU's driver and set up the runtime again.",
        )
    return Device(kind, _fastest_safe(kind))


def describe(machine: MachineSettings) -> dict[str, str]:
    """Labelled facts for `doctor`."""
    device = choose(machine)
    facts = {"Device": f"{device.name} ({device.kind})", "Precision": device.precision}
    if device.kind != "cpu":
        facts["Free GPU memory"] = size_text(free_on_gpu(device.kind))
    facts |= {"Free memory": size_text(free_ram()), "Python": platform.python_version()}
    return facts | {name: version(name) for name in ("torch", "diffusers", "transformers")}


def _backend(kind: str) -> Any:
    return getattr(torch, kind)


def _fastest_safe(kind: str) -> torch.dtype:
    if kind == "cpu":
        # Without the instructions bfloat16 is emulated, and slower than float32.
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
    if kind == "cuda" and not torch.version.hip:
        slow_at_half = torch.cuda.get_device_capability() < (7, 0)
        if slow_at_half or _BAD_AT_HALF.search(torch.cuda.get_device_name()):
            return torch.float32
    return torch.float16
