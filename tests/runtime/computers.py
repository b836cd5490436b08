"""Made-up computers: the files under /sys, what nvidia-smi prints, and Windows' registry."""

import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

from ldm3d_blender.runtime import builds, cards

UHD_770, ARC_B580, RADEON, GEFORCE = (0x8086, 0xA780), (0x8086, 0xE20B), (0x1002, 0x73DF), (0x10DE, 0x1B80)
NAMES = {
    UHD_770: "Intel(R) UHD Graphics 770",
    ARC_B580: "Intel(R) Arc(TM) B580 Graphics",
    RADEON: "AMD Radeon RX 6700 XT",
    GEFORCE: "NVIDIA GeForce GTX 1080",
}


def pretend(monkeypatch, folder, system="linux", smi=None, adapters=(), gfx=(), may_use_rocm=True):
    def run(command, **options):
        if smi is None:
            raise FileNotFoundError(command[0])
        return SimpleNamespace(stdout=smi)

    for index, (vendor, device) in enumerate([*adapters, (0x8086, 0x56FF)]):
        # The last is a sound card.
        kind = "0x030000" if index < len(adapters) else "0x040300"
        for name, text in {"class": kind, "vendor": hex(vendor), "device": hex(device)}.items():
            _write(folder / f"bus/pci/devices/{index}/{name}", text + "\n")
    for index, version in enumerate([0, *gfx]):
        properties = f"simd_count 80\ngfx_target_version {version}\nvendor_id 4098\n"
        _write(folder / f"class/kfd/kfd/topology/nodes/{index}/properties", properties)
    for module in (cards, builds):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform=system))
    monkeypatch.setitem(sys.modules, "winreg", _registry(adapters))
    monkeypatch.setattr(cards, "subprocess", SimpleNamespace(**vars(subprocess) | {"run": run}))
    monkeypatch.setattr(cards, "_SYS", folder)
    monkeypatch.setattr(cards, "_NVML", str(folder / "nvml.so"))
    monkeypatch.setattr(cards, "may_use_rocm", lambda: may_use_rocm)
    monkeypatch.delenv("LDM3D_TORCH_BACKEND", raising=False)
    found = cards.detect.__wrapped__
    monkeypatch.setattr(cards, "detect", uncached := lambda: found())
    uncached.__wrapped__, uncached.cache_clear = found, lambda: None


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _registry(adapters):
    keys = [
        {
            "MatchingDeviceId": f"pci\\ven_{vendor:04x}&dev_{device:04x}&subsys_0",
            "DriverDesc": NAMES[vendor, device],
            "DriverVersion": "32.0.101.6790",
        }
        for vendor, device in adapters
    ]
    remote = {"MatchingDeviceId": "RdpIdd_IndirectDisplay", "DriverDesc": "Remote", "DriverVersion": "1"}
    keys = [remote, "Properties", *keys]

    def open_key(parent, key):
        if key == "Properties":
            raise PermissionError(key)
        return nullcontext(key)

    return SimpleNamespace(
        HKEY_LOCAL_MACHINE=0,
        OpenKey=open_key,
        QueryInfoKey=lambda key: (len(keys),),
        EnumKey=lambda key, index: keys[index],
        QueryValueEx=lambda key, field: (key[field], 1),
    )
