"""This computer's graphics cards, as the system and the drivers describe them without torch."""

import csv
import ctypes
import functools
import importlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

NVIDIA, AMD, INTEL = "NVIDIA", "AMD", "Intel"
_PCI_VENDORS = {0x10DE: NVIDIA, 0x1002: AMD, 0x8086: INTEL}
_PCI_DISPLAY_CLASS = "0x03"
_WINDOWS_DISPLAY_CLASS = r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}"
_SYS = Path("/sys")
_KFD = Path("/dev/kfd")
_NVML = "libnvidia-ml.so.1"


@dataclass(frozen=True)
class Card:
    """`architecture` is NVIDIA's compute capability ("8.6"), AMD's target ("gfx1100"), or Intel's PCI device
    ID ("56a0"). It is empty if no compute driver answered.
    """

    vendor: str
    name: str
    architecture: str = ""
    driver: str = ""

    def __str__(self) -> str:
        details = ", ".join(filter(None, [self.architecture, self.driver and f"driver {self.driver}"]))
        return f"{self.name} ({details})" if details else self.name


@functools.cache
def detect() -> tuple[Card, ...]:
    """Empty on macOS, where one build of torch serves every computer."""
    if sys.platform == "darwin":
        return ()
    computing = [*_nvidia_cards(), *_rocm_cards()]
    adapters = _windows_adapters() if sys.platform == "win32" else _pci_adapters()
    known = {card.vendor for card in computing}
    return (*computing, *(card for card in adapters if card.vendor not in known))


def summary() -> str:
    return "; ".join(map(str, detect()))


def rocm_targets() -> list[str]:
    """The AMD GPUs that Linux's compute driver offers, such as gfx90a or gfx1031."""
    targets = []
    for node in sorted(_SYS.glob("class/kfd/kfd/topology/nodes/*/properties")):
        with suppress(OSError):
            # In decimal, as major × 10000 + minor × 100 + stepping; 0 for a CPU.
            if found := re.search(r"^gfx_target_version ([1-9]\d*)", node.read_text("ascii"), re.MULTILINE):
                version = int(found[1])
                targets.append(f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}")
    return targets


def may_use_rocm() -> bool:
    return os.access(_KFD, os.R_OK | os.W_OK)


def _rocm_cards() -> list[Card]:
    return [Card(AMD, "AMD GPU", target) for target in rocm_targets()]


def _nvidia_cards() -> list[Card]:
    try:
        listing = subprocess.run(
            ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            # A card that is asleep takes seconds to answer.
            timeout=20,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ).stdout
    except FileNotFoundError:
        return _nvml_cards()
    except (OSError, subprocess.TimeoutExpired):
        return []
    rows = csv.reader(listing.splitlines(), skipinitialspace=True)
    # Warnings, and cards that have failed, come as other lines.
    return [Card(NVIDIA, *row) for row in rows if re.fullmatch(r"\d+\.\d+ \d+\.[\d.]+", " ".join(row[1:]))]


def _nvml_cards() -> list[Card]:
    """A Flatpak has the driver's library but not nvidia-smi, which is safer as it cannot hang Blender."""
    try:
        nvml = ctypes.CDLL(_NVML)
    except OSError:
        return []
    # Each call returns 0 if it succeeds.
    if nvml.nvmlInit_v2():
        return []
    driver, name = ctypes.create_string_buffer(96), ctypes.create_string_buffer(96)
    count, major, minor, card, found = ctypes.c_uint(), ctypes.c_int(), ctypes.c_int(), ctypes.c_void_p(), []
    nvml.nvmlDeviceGetCount_v2(ctypes.byref(count))
    for index in range(count.value):
        if not (
            nvml.nvmlSystemGetDriverVersion(driver, len(driver))
            or nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(card))
            or nvml.nvmlDeviceGetName(card, name, len(name))
            or nvml.nvmlDeviceGetCudaComputeCapability(card, ctypes.byref(major), ctypes.byref(minor))
        ):
            found.append(
                Card(NVIDIA, name.value.decode(), f"{major.value}.{minor.value}", driver.value.decode())
            )
    nvml.nvmlShutdown()
    return found


def _adapter(vendor_id: int, device_id: int, name: str = "", driver: str = "") -> Iterator[Card]:
    if vendor := _PCI_VENDORS.get(vendor_id):
        yield Card(vendor, name or f"{vendor} GPU", f"{device_id:04x}" if vendor == INTEL else "", driver)


def _pci_adapters() -> Iterator[Card]:
    for device in sorted(_SYS.glob("bus/pci/devices/*")):
        with suppress(OSError):
            if (device / "class").read_text("ascii").startswith(_PCI_DISPLAY_CLASS):
                vendor_id, device_id = (
                    int((device / each).read_bytes(), 16) for each in ("vendor", "device")
                )
                yield from _adapter(vendor_id, device_id)


def _windows_adapters() -> Iterator[Card]:
    # Its names exist only on Windows, for the type checker too.
    winreg: Any = importlib.import_module("winreg")
    with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, _WINDOWS_DISPLAY_CLASS) as adapters:
        for index in range(winreg.QueryInfoKey(adapters)[0]):
            # Some subkeys are not adapters, and one may not be opened.
            with suppress(OSError), winreg.OpenKey(adapters, winreg.EnumKey(adapters, index)) as key:
                fields = "MatchingDeviceId", "DriverDesc", "DriverVersion"
                identity, name, driver = (winreg.QueryValueEx(key, field)[0] for field in fields)
                if found := re.search(r"VEN_([0-9A-F]{4})&DEV_([0-9A-F]{4})", identity.upper()):
                    yield from _adapter(int(found[1], 16), int(found[2], 16), name, driver)
