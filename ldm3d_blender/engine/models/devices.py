"""Choosing what runs the models: the fastest device and precision that have passed the self-test."""

import math
import platform
import re
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import torch

from ...errors import UserError
from ...progress import SILENT, Reporter, size_text
from ...runtime import builds, cards
from ...runtime.device_record import DeviceRecord
from ...settings import MachineSettings
from ..network.weights import Placement
from . import attention_kernels, self_test
from .memory import free_on_gpu, free_ram

_GPUS = {"cuda": "AMD GPU" if torch.version.hip else "NVIDIA GPU", "xpu": "Intel GPU", "mps": "Apple GPU"}
# These cards have float16, but it gives NaN and black pictures.
_BAD_AT_HALF = re.compile(r"GTX 16\d\d|\bT(400|500|550|600|1000|1200|2000)\b|MX[45]50")
_UPDATE = "Update the graphics driver or the system; Set Up in the preferences, or `doctor`, tests again."


@dataclass(frozen=True)
class Device:
    """`kind` is torch's name for it: cuda (which includes ROCm), xpu, mps or cpu.

    With `half_weights`, float32 layers store their weights in float16. `attention` names its fastest kernel.
    """

    kind: str
    dtype: torch.dtype
    half_weights: bool = False
    attention: str = ""

    @property
    def has_own_memory(self) -> bool:
        """An Apple GPU's is the RAM, and like a CPU it swaps in place of reporting that memory ran out."""
        return self.kind not in ("cpu", "mps")

    @property
    def name(self) -> str:
        if self.kind == "cpu":
            threads = torch.get_num_threads()
            return f"{_cpu_name()}, {threads} thread{'s' * (threads > 1)}"
        return _GPUS["mps"] if self.kind == "mps" else str(_backend(self.kind).get_device_name())

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    def placement(self) -> Placement:
        kernel = attention_kernels.KERNELS.get(self.attention)
        return Placement(
            torch.device(self.kind), self.dtype, half_weights=self.half_weights, attention=kernel
        )


class Pacer:
    """Keeps the CPU one pass ahead of a GPU, which then never idles, while progress and Cancel stay true."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._previous: Any = None

    def keep_pace(self) -> None:
        """Call after queueing each pass."""
        # Its events can deadlock (pytorch issue 162872).
        if self._kind == "mps":
            torch.mps.synchronize()
        elif self._kind != "cpu":
            previous, self._previous = self._previous, _backend(self._kind).Event()
            self._previous.record()
            if previous is not None:
                previous.synchronize()


def choose(machine: MachineSettings, reporter: Reporter = SILENT) -> Device:
    """Steps down to float32, then to another GPU, then to the CPU, and says so once.

    A device that the user named may step down in precision, but is never replaced.
    """
    record = DeviceRecord.for_system(machine.data_path, _system())
    failures: list[str] = []
    for kind in [*_GPUS, "cpu"] if machine.device == "auto" else [machine.device]:
        device, fault = _first_that_works(kind, record, reporter)
        if fault:
            failures.append(f"The {_GPUS.get(kind, 'CPU')} failed its test{fault}.")
        if device:
            _remember(device, _note(device, failures, machine), record, reporter)
            return device
    cause = failures[0] if failures else f"torch {torch.__version__} finds no {_GPUS[machine.device]}."
    raise UserError(cause, f"{builds.why_gpu_is_unused(_build()) or _UPDATE} Or set Device to Automatic.")


def describe(machine: MachineSettings, reporter: Reporter = SILENT) -> dict[str, str]:
    """Labelled facts for `doctor`."""
    device = choose(machine, reporter)
    facts = {"Device": f"{device.name} ({device.kind})", "Precision": device.precision}
    facts |= {"Attention": device.attention} if device.attention else {}
    facts |= DeviceRecord.read(machine.data_path).verdicts()
    if device.kind != "cpu":
        facts["Free GPU memory"] = size_text(free_on_gpu(device.kind))
    facts |= {"Free memory": size_text(free_ram()), "Python": platform.python_version()}
    return facts | {"torch": _system()["torch"], "transformers": version("transformers")}


def _backend(kind: str) -> Any:
    return getattr(torch, kind)


def _cpu_capabilities() -> Mapping[str, Any]:
    """Empty in torch 2.9, which is AMD's build for Windows."""
    capabilities: Mapping[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return capabilities


def _cpu_name() -> str:
    return str(_cpu_capabilities().get("cpu_name", "CPU"))


def _build() -> str:
    """The installed build of torch, as `runtime.builds` names it."""
    if torch.version.hip:
        return "rocm" + ".".join(torch.version.hip.split(".")[:2])
    if torch.version.cuda:
        return "cu" + torch.version.cuda.replace(".", "")
    return builds.XPU if torch.version.xpu else builds.CPU


def _system() -> dict[str, str]:
    """What a self-test's verdict depends on. Most drivers for Linux and macOS come with the system."""
    return {
        "torch": f"{torch.__version__} ({_build()})",
        "System": f"{platform.system()} {platform.release()}",
        "CPU": _cpu_name(),
        "Cards": cards.summary(),
    }


def _first_that_works(kind: str, record: DeviceRecord, reporter: Reporter) -> tuple[Device | None, str]:
    """The device, unless it is absent or fails; and the last failure, as the end of a sentence."""
    if crash := record.faults.get(kind):
        return None, f": {crash}"
    with nullcontext() if kind == "cpu" else record.watching(kind):
        if kind != "cpu" and not _backend(kind).is_available():
            return None, ""
        fastest = _fastest_safe(kind)
    failure = ""
    for dtype in dict.fromkeys([fastest, torch.float32]):
        device = Device(kind, dtype, half_weights=True)
        if not (fault := _fault(device, record, reporter)):
            return replace(device, attention=_fastest_attention(device, record)), failure
        failure = f" in {device.precision}: {fault}"
    return None, failure


def _fault(device: Device, record: DeviceRecord, reporter: Reporter) -> str:
    # What the others are compared with, and the last resort.
    if (device.kind, device.dtype) == ("cpu", torch.float32):
        return ""
    if (trial := f"{device.kind} {device.precision}") not in record.faults:
        if device.kind != "cpu":
            reporter.progress("Testing the GPU")
        with record.watching(trial):
            record.faults[trial] = self_test.fault(device.placement())
        record.save()
    return record.faults[trial]


def _fastest_attention(device: Device, record: DeviceRecord) -> str:
    """Of the kernels that give right results; "" leaves the choice to torch."""
    if (device.kind, device.dtype) != ("cuda", torch.float16):
        return ""
    if record.attention is None:
        seconds = {"": math.inf}
        for name in attention_kernels.KERNELS:
            # A kernel that crashed the last worker is not run again.
            if not record.faults.get(trial := f"cuda {name} attention"):
                with record.watching(trial):
                    seconds[name], record.faults[trial] = attention_kernels.measure(device.placement(), name)
        record.attention = min(seconds, key=seconds.__getitem__)
        record.save()
    return record.attention


def _note(device: Device, failures: list[str], machine: MachineSettings) -> str:
    if device.kind == "cpu" and machine.device == "auto" and (why := builds.why_gpu_is_unused(_build())):
        return " ".join(["The models run on the CPU, which takes minutes.", *failures, why])
    if not failures:
        return ""
    instead = f"The models run on the {_GPUS.get(device.kind, 'CPU')} in {device.precision}, which is slower."
    return " ".join([instead, *failures, _UPDATE])


def _remember(device: Device, note: str, record: DeviceRecord, reporter: Reporter) -> None:
    if note and note != record.note:
        reporter.notice(note)
    if (record.chosen, record.note) != (now := (f"{device.kind} {device.precision}", note)):
        record.chosen, record.note = now
        record.save()


def _fastest_safe(kind: str) -> torch.dtype:
    if kind == "cpu":
        # Without the instructions, or with torch capped below them, bfloat16 is emulated and slow.
        is_uncapped = torch.backends.cpu.get_cpu_capability() == "AVX512"
        return torch.bfloat16 if is_uncapped and _cpu_capabilities().get("avx512_bf16") else torch.float32
    if kind == "cuda" and not torch.version.hip:
        try:
            if torch.cuda.get_device_capability() < (7, 0) or _BAD_AT_HALF.search(
                torch.cuda.get_device_name()
            ):
                return torch.float32
        except self_test.DEVICE_ERRORS:
            # The self-test will meet the same error, and report it.
            return torch.float32
    return torch.float16
