"""Each kind of card, played by the CPU running the real self-test with a fault put into its convolutions."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from ldm3d_blender.engine.models import attention_kernels, devices, self_test
from ldm3d_blender.engine.network.weights import Placement
from ldm3d_blender.errors import UserError
from ldm3d_blender.runtime import builds
from ldm3d_blender.runtime.device_record import DeviceRecord
from ldm3d_blender.settings import MachineSettings
from tests.engine.rig import Listener
from tests.runtime.computers import ARC_B580, UHD_770, pretend

RTX = "NVIDIA GeForce RTX 3060, 8.6, 581.57"
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


def raising(error):
    def fault(*arguments):
        raise error

    return fault


def wrong(result):
    """As a kernel that reads a slice from the wrong offset."""
    return result.roll(1, 3)


def nan(result):
    return result * torch.nan


@pytest.fixture(scope="module")
def healthy():
    return self_test._reference()


@pytest.fixture
def computer(monkeypatch, tmp_path, healthy):
    """`faults` maps a kind, or a kind and precision, to what becomes of each convolution's result."""
    real, real_measure, convolve = self_test.outputs, attention_kernels.measure, F.conv2d
    state = SimpleNamespace(faults={}, trials=[], timed=[])

    def outputs(placement):
        kind, precision = placement.device.type, str(placement.dtype).removeprefix("torch.")
        state.trials.append(f"{kind} {precision}")
        if not (fault := state.faults.get(state.trials[-1]) or state.faults.get(kind)):
            return healthy
        with monkeypatch.context() as patch:
            patch.setattr(F, "conv2d", lambda *arguments: fault(convolve(*arguments)))
            return real(Placement(torch.device("cpu"), torch.float32))

    def install(*kinds, build="cu130", name="RTX 3060", capability=(8, 6), **cards):
        pretend(monkeypatch, tmp_path, **cards)
        monkeypatch.setattr(devices, "_build", lambda: build)
        for kind in ("cuda", "xpu", "mps"):
            monkeypatch.setattr(getattr(torch, kind), "is_available", lambda kind=kind: kind in kinds)
        for backend in (torch.cuda, torch.xpu):
            monkeypatch.setattr(backend, "get_device_name", lambda: name)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)

    def measure(placement, name):
        state.timed.append(name)
        return real_measure(Placement(torch.device("cpu"), torch.float32), name)

    monkeypatch.setattr(attention_kernels, "measure", measure)
    monkeypatch.setattr(attention_kernels, "SHAPES", [(128, 40)])
    monkeypatch.setattr(self_test, "outputs", outputs)
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    state.install = install
    return state


def choose(device="auto"):
    listener = Listener()
    chosen = devices.choose(MachineSettings(device=device), listener)
    return f"{chosen.kind} {chosen.precision}", " ".join(listener.notices)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_rounding_is_well_inside_the_tolerance(healthy, dtype):
    found = self_test.outputs(Placement(torch.device("cpu"), dtype, half_weights=True))
    for name, expected in healthy.items():
        assert 0 < (found[name] - expected).norm() / expected.norm() < self_test.TOLERANCE / 3


@pytest.mark.parametrize(
    ("name", "capability", "precision"),
    [
        ("NVIDIA GeForce RTX 2060", (7, 5), "float16"),
        ("NVIDIA GeForce GTX 1660 SUPER", (7, 5), "float32"),
        ("NVIDIA T1000 8GB", (7, 5), "float32"),
        ("NVIDIA GeForce GTX 1080", (6, 1), "float32"),
    ],
)
def test_a_sound_card_is_tested_once_in_the_precision_that_suits_it(computer, name, capability, precision):
    computer.install("cuda", name=name, capability=capability, smi=RTX)
    assert choose() == choose() == (f"cuda {precision}", "")
    assert computer.trials == [f"cuda {precision}"]


@pytest.mark.parametrize(
    ("kinds", "faults", "chosen", "said"),
    [
        (["cuda"], {"cuda float16": nan}, "cuda float32", "float16: the UNet gave NaN"),
        (["cuda"], {"cuda": raising(RuntimeError(f"{NO_KERNEL}\nSee the manual"))}, "cpu float32", NO_KERNEL),
        (["cuda"], {"cuda": raising(RuntimeError("miopenStatusInternalError"))}, "cpu float32", "miopen"),
        (["cuda", "xpu"], {"cuda": raising(OSError("cudnn64_9.dll"))}, "xpu float16", "cudnn64_9.dll"),
        (["xpu"], {"xpu": raising(RuntimeError("could not make an engine"))}, "cpu float32", "an engine"),
        (["mps"], {"mps float16": wrong}, "mps float32", "% off"),
        (["mps"], {"mps": raising(NotImplementedError())}, "cpu float32", "NotImplementedError"),
    ],
)
def test_a_failing_device_is_stepped_down_from_with_one_notice(
    computer, data_folder, kinds, faults, chosen, said
):
    computer.install(*kinds)
    computer.faults = faults
    first, notice = choose()
    assert (first, said in notice, "Update" in notice, "manual" in notice) == (chosen, True, True, False)
    computer.trials.clear()
    assert (choose(), computer.trials) == ((chosen, ""), [])
    assert DeviceRecord.read(data_folder).note == notice


@pytest.mark.parametrize("change", [{"smi": RTX.replace("581.57", "591.44")}, {"build": "cu126"}])
def test_a_new_driver_or_torch_is_tested_again(computer, data_folder, change):
    computer.install("cuda", smi=RTX)
    computer.faults = {"cuda": raising(RuntimeError(NO_KERNEL))}
    assert choose()[0] == "cpu float32"
    computer.faults = {}
    computer.install("cuda", **{"smi": RTX} | change)
    assert choose() == ("cuda float16", "")
    assert DeviceRecord.read(data_folder).note == ""


def test_a_named_device_is_reported_and_never_replaced(computer):
    computer.install("cuda", "xpu", smi=RTX)
    computer.faults = {"cuda": raising(RuntimeError(NO_KERNEL)), "xpu float16": raising(TypeError("half"))}
    with pytest.raises(UserError, match=r"no kernel image.*Automatic"):
        choose("cuda")
    with pytest.raises(UserError, match="finds no Apple GPU"):
        choose("mps")
    assert choose("xpu")[0] == "xpu float32"
    assert choose("cpu") == ("cpu float32", "")


@pytest.mark.parametrize(
    ("cards", "said"),
    [({"smi": RTX}, "not built for your NVIDIA GeForce RTX 3060"), ({"adapters": [UHD_770]}, "needs Arc")],
)
def test_an_unused_gpu_is_explained_once(computer, cards, said):
    computer.install(build="cpu", **cards)
    assert said in choose()[1]
    assert choose() == ("cpu float32", "")


def test_a_card_that_cannot_even_be_asked_its_name_is_passed_over(computer, monkeypatch):
    computer.install("cuda")
    computer.faults = {"cuda": raising(RuntimeError("CUDA unknown error"))}
    monkeypatch.setattr(torch.cuda, "get_device_capability", computer.faults["cuda"])
    assert choose()[0] == "cpu float32"


def test_a_driver_that_crashed_on_loading_is_not_loaded_again(computer, monkeypatch, data_folder):
    computer.install()
    choose()
    replace(DeviceRecord.read(data_folder), faults={"xpu": "it crashed or hung"}).save()
    monkeypatch.setattr(torch.xpu, "is_available", pytest.fail)
    assert "Intel GPU failed its test: it crashed" in choose()[1]


def test_a_gpu_that_is_full_for_now_is_not_written_off(computer):
    computer.install("cuda")
    computer.faults = {"cuda": raising(torch.OutOfMemoryError("CUDA out of memory"))}
    with pytest.raises(UserError, match="ran out of memory"):
        choose()
    computer.faults = {}
    assert choose() == ("cuda float16", "")


def test_a_data_folder_that_cannot_be_written_stops_nothing(computer, tmp_path):
    computer.install("cuda")
    (tmp_path / "a file").touch()
    assert devices.choose(MachineSettings(data_folder=str(tmp_path / "a file" / "data"))).kind == "cuda"


def test_an_intel_gpu_that_cannot_tell_its_free_memory_is_described(computer, monkeypatch):
    computer.install("xpu", build="xpu", adapters=[ARC_B580])
    monkeypatch.setattr(torch.xpu, "mem_get_info", raising(RuntimeError("doesn't support querying")))
    monkeypatch.setattr(torch.xpu, "get_device_properties", lambda index: SimpleNamespace(total_memory=12e9))
    monkeypatch.setattr(torch.xpu, "memory_reserved", lambda: 2e9)
    facts = devices.describe(MachineSettings())
    assert (facts["Free GPU memory"], facts["Self-test, xpu float16"]) == ("10.0 GB", "passed")


@pytest.mark.parametrize(
    ("has_it", "cap", "faults", "precision"),
    [
        (True, "AVX512", {}, "bfloat16"),
        (False, "AVX512", {}, "float32"),
        (True, "AVX2", {}, "float32"),
        (True, "AVX512", {"cpu bfloat16": wrong}, "float32"),
    ],
)
def test_a_cpu_gets_bfloat16_only_with_instructions_that_work(
    computer, monkeypatch, has_it, cap, faults, precision
):
    computer.install()
    computer.faults = faults
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_it})
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: cap)
    assert choose()[0] == f"cpu {precision}"


def test_the_table_of_cuda_builds_is_the_pinned_torchs():
    for build, (oldest, newest, _) in builds._CUDA.items():
        kernels = torch.cuda.PYTORCH_RELEASES_CODE_CC[f"{build[2:4]}.{build[4:]}"]["x86_64"]
        assert (min(kernels), max(kernels)) == (10 * oldest, min(10 * newest, 120))


@pytest.mark.parametrize(
    ("cudnn", "chosen", "verdict"),
    [
        (lambda result: result, "cuDNN", "passed"),
        (wrong, "flash", "off"),
        (nan, "flash", "off"),
        (raising(RuntimeError("No available kernel. Aborting execution.")), "flash", "not available"),
    ],
)
def test_the_fastest_right_attention_kernel_is_kept(computer, monkeypatch, cudnn, chosen, verdict):
    computer.install("cuda")
    attend, backend, clock = F.scaled_dot_product_attention, torch.backends.cuda, SimpleNamespace(now=0)

    def as_a_card(*arguments, **options):
        is_flash, is_efficient = backend.flash_sdp_enabled(), backend.mem_efficient_sdp_enabled()
        clock.now += 3 if is_efficient else 2 if is_flash else 1
        with sdpa_kernel(SDPBackend.MATH):
            result = attend(*arguments, **options)
        return result if is_flash or is_efficient else cudnn(result)

    monkeypatch.setattr(F, "scaled_dot_product_attention", as_a_card)
    monkeypatch.setattr(attention_kernels, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    machine = MachineSettings()
    for _ in range(2):
        assert devices.choose(machine).placement().attention == attention_kernels.KERNELS[chosen]
    assert computer.timed == list(attention_kernels.KERNELS)
    assert (
        DeviceRecord.read(machine.data_path).verdicts()["Self-test, cuda cuDNN attention"].endswith(verdict)
    )


def test_an_older_torch_runs_on_the_cpu(computer, monkeypatch):
    computer.install()
    monkeypatch.delattr(torch.cpu, "get_capabilities")
    assert choose() == ("cpu float32", "")
