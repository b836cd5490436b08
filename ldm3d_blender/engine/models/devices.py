"""Choosing what runs the models: the fastest device and precision that have passed the self-test."""

import platform
import re
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import torch

from ...errors import UserError
from ...progress import SILENT, Reporter, size_text
from ...runtime import builds, cards
from ...runtime.device_record import DeviceRecord
from ...settings import MachineSettings
from ..network.weights import Placement
from . import self_test
from .memory import free_on_gpu, free_ram

_GPUS = {"cuda": "AMD GPU" if torch.version.hip else "NVIDIA GPU", "xpu": "Intel GPU", "mps": "Apple GPU"}
# These cards have float16, but it gives NaN and black pictures.
_BAD_AT_HALF = re.compile(r"GTX 16\d\d|\bT(400|500|550|600|1000|1200|2000)\b|MX[45]50")
_UPDATE = "Update the graphics driver or the system; Set Up in the preferences, or `doctor`, tests again."


@dataclass(frozen=True)
class Device:
    """`kind` is torch's name for it: cuda (which includes ROCm), xpu, mps or cpu.

    With `half_weights`, float32 layers store their weights in float16.
    """

    kind: str
    dtype: torch.dtype
    half_weights: bool = False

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
        return Placement(torch.device(self.kind), self.dtype, half_weights=self.half_weights)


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
    facts |= DeviceRecord.read(machine.data_path).verdicts()
    if device.kind != "cpu":
        facts["Free GPU memory"] = size_text(free_on_gpu(device.kind))
    facts |= {"Free memory": size_text(free_ram()), "Python": platform.python_version()}
    return (
        facts
        | {"torch": _system()["torch"]}
        | {name: version(name) for name in ("diffusers", "transformers")}
    )


def _backend(kind: str) -> Any:
    return getattr(torch, kind)


def _cpu_name() -> str:
    return str(torch.cpu.get_capabilities().get("cpu_name", "CPU"))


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
        "Cards": "; ".join(map(str, cards.detect())),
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
            return device, failure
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
        return (
            torch.bfloat16
            if is_uncapped and torch.cpu.get_capabilities().get("avx512_bf16")
            else torch.float32
        )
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
