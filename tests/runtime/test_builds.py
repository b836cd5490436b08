"""Which torch each kind of computer gets, and what its owner is told."""

import shutil
import subprocess

import pytest

from ldm3d_blender.jobs.environment import worker_environment
from ldm3d_blender.runtime import builds, cards, venv
from tests.runtime.computers import ARC_B580, GEFORCE, RADEON, UHD_770, pretend

GTX_1080 = "NVIDIA GeForce GTX 1080, 6.1, 581.57\n"
RTX_4070 = "NVIDIA GeForce RTX 4070, 8.9, 581.57\n"
# The second card has failed.
NVML = """
#include <string.h>
int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { strncpy(text, "550.144.03", size); return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, char **card) { *card = "RTX 3060"; return index ? 15 : 0; }
int nvmlDeviceGetName(char *card, char *text, unsigned size) { strncpy(text, card, size); return 0; }
int nvmlDeviceGetCudaComputeCapability(char *card, int *high, int *low) { *high = 8, *low = 6; return 0; }
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_flatpak_finds_its_card_without_nvidia_smi(monkeypatch, tmp_path):
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "nvml.so"], input=NVML.encode(), check=True
    )
    pretend(monkeypatch, tmp_path, adapters=[GEFORCE])
    assert list(map(str, cards.detect())) == ["RTX 3060 (8.6, driver 550.144.03)"]
    assert builds.wanted() == ("cu126",)


@pytest.mark.parametrize("system", ["linux", "win32"])
@pytest.mark.parametrize(
    ("computer", "build", "told"),
    [
        ({}, "cpu", None),
        ({"smi": RTX_4070, "adapters": [UHD_770, GEFORCE]}, "cu130", "does not work with its driver"),
        ({"smi": GTX_1080}, "cu126", "does not work with its driver"),
        ({"smi": "NVIDIA GeForce GTX 970, 5.2, 560.94\r\n"}, "cu126", "GTX 970"),
        ({"smi": "NVIDIA TITAN V, 7.0, 580.82.07\n"}, "cu126", "TITAN V"),
        ({"smi": "NVIDIA GeForce RTX 3060, 8.6, 550.144.03\n"}, "cu126", "RTX 3060"),
        ({"smi": "NVIDIA GeForce RTX 3060, 8.6, 516.94\n"}, "cu126", "needs driver 525"),
        ({"smi": "NVIDIA GeForce RTX 5080, 12.0, 572.16\n"}, "cu130", "needs driver 580"),
        ({"smi": GTX_1080 + RTX_4070}, "cu130", "RTX 4070"),
        ({"smi": "WARNING: infoROM is corrupted\nFailed, [N/A], [N/A]\n" + GTX_1080}, "cu126", "GTX 1080"),
        ({"smi": "NVIDIA GeForce GTX 780, 3.5, 520.10\n"}, "cpu", "too old"),
        (
            {"smi": 'Field "compute_cap" is not a valid field to query.\n', "adapters": [GEFORCE]},
            "cpu",
            "no driver",
        ),
        ({"adapters": [UHD_770, GEFORCE]}, "cpu", "no driver"),
        ({"adapters": [UHD_770]}, "cpu", "it needs Arc"),
        ({"adapters": [UHD_770, RADEON, ARC_B580]}, "xpu", "does not work with its driver"),
    ],
)
def test_the_build_follows_the_card(monkeypatch, tmp_path, system, computer, build, told):
    pretend(monkeypatch, tmp_path, system, **computer)
    assert builds.wanted()[0] == build
    assert told in builds.why_gpu_is_unused(build) if told else builds.why_gpu_is_unused(build) == ""


@pytest.mark.parametrize(
    ("computer", "build", "override", "told"),
    [
        ({"gfx": [110000]}, "rocm7.2", None, "does not work"),
        ({"gfx": [90010]}, "rocm7.2", None, "does not work"),
        ({"gfx": [110003]}, "rocm7.2", None, "does not work"),
        ({"gfx": [90000, 90006]}, "rocm7.2", None, "does not work"),
        ({"gfx": [110003, 100302]}, "rocm7.2", "10.3.0", "does not work"),
        ({"gfx": [100301]}, "rocm7.2", "10.3.0", "does not work"),
        ({"gfx": [100302, 110000]}, "rocm7.2", None, "does not work"),
        ({"gfx": [120001], "may_use_rocm": False}, "rocm7.2", None, "group render"),
        ({"gfx": [80003]}, "cpu", None, "(gfx803): it needs a Radeon RX 6000"),
        ({"system": "win32"}, "cpu", None, "RX 6700 XT only on Linux"),
    ],
)
def test_amd_cards_need_no_rocm_tools(monkeypatch, tmp_path, computer, build, override, told):
    pretend(monkeypatch, tmp_path, adapters=[RADEON], **computer)
    monkeypatch.delenv("HSA_OVERRIDE_GFX_VERSION", raising=False)
    monkeypatch.delenv("MIOPEN_FIND_MODE", raising=False)
    assert builds.wanted() == (build,)
    assert told in builds.why_gpu_is_unused(build)
    assert worker_environment().get("HSA_OVERRIDE_GFX_VERSION") == override
    assert worker_environment()["MIOPEN_FIND_MODE"] == "FAST"


@pytest.mark.parametrize(
    ("computer", "least", "most"),
    [
        ({"system": "win32", "adapters": [UHD_770]}, 0.2, 0.4),
        ({"system": "win32", "adapters": [ARC_B580]}, 1, 2),
        ({"system": "win32", "smi": GTX_1080}, 2.6, 2.8),
        ({"system": "linux"}, 0.2, 0.4),
        ({"system": "linux", "gfx": [110000]}, 6.2, 7),
        ({"system": "darwin"}, 0.2, 0.4),
    ],
)
def test_the_size_quoted_is_that_of_the_build(monkeypatch, tmp_path, computer, least, most):
    pretend(monkeypatch, tmp_path, **computer)
    assert least < venv.download_bytes() / 1e9 < most


def test_a_cpu_only_torch_beside_a_good_card_says_how_to_get_the_right_one(monkeypatch, tmp_path):
    pretend(monkeypatch, tmp_path, "win32", RTX_4070)
    assert "setup --runtime" in builds.why_gpu_is_unused("cpu")


@pytest.mark.parametrize(("forced", "build"), [("xpu", "xpu"), ("auto", "cu126"), ("", "cu126")])
def test_a_named_build_is_taken(monkeypatch, tmp_path, forced, build):
    pretend(monkeypatch, tmp_path, smi=GTX_1080)
    monkeypatch.setenv("LDM3D_TORCH_BACKEND", forced)
    assert builds.wanted() == (build,)
