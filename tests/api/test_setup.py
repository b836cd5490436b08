"""The order of set-up, what it survives, and loading ahead of time."""

import shutil
import sys
from dataclasses import replace

import pytest

from ldm3d_blender.api import panoramas, setup
from ldm3d_blender.catalog import DEFAULT_MODELS
from ldm3d_blender.cli.main import main
from ldm3d_blender.errors import UserError
from ldm3d_blender.jobs import work
from ldm3d_blender.jobs.protocol import Notice
from ldm3d_blender.jobs.requests import call, call_engine
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.runtime import venv
from ldm3d_blender.runtime.device_record import DeviceRecord
from ldm3d_blender.settings import GenerateSettings, MachineSettings

BARE = MachineSettings()
FAILURE = UserError("It failed.", "Try again.")
INSTALL = call(work.setup.install_runtime, BARE)


def download(name):
    return call_engine(work.setup.download, BARE, name)


@pytest.fixture(autouse=True)
def no_chosen_python(monkeypatch):
    monkeypatch.delenv("LDM3D_PYTHON", raising=False)


def walk(steps, fails=lambda step: False):
    """What a task asks for, when each request is answered at once."""
    asked = [next(steps)]
    try:
        while True:
            asked.append(steps.throw(FAILURE) if fails(asked[-1]) else steps.send({}))
    except StopIteration:
        return asked


def test_the_device_is_tested_before_any_model_is_downloaded():
    assert walk(setup.set_up(BARE, *DEFAULT_MODELS)) == [
        INSTALL,
        call_engine(work.setup.describe_device, BARE, afresh=True),
        download("pano"),
        download("fast"),
        download("objects"),
    ]
    with pytest.raises(UserError):
        walk(setup.set_up(BARE, "pano"), lambda step: step.calls(work.setup.describe_device))


def test_only_the_optional_models_may_fail_to_come():
    steps = walk(setup.set_up(BARE, *DEFAULT_MODELS), lambda step: step in map(download, ("fast", "objects")))
    fast, objects = (step.text for step in steps if isinstance(step, Notice))
    assert "1K" in fast and "no objects" in objects
    with pytest.raises(UserError):
        walk(setup.set_up(BARE, *DEFAULT_MODELS), lambda step: step == download("pano"))
    lacking = setup.missing(machine := MachineSettings(python="mine", pano_folder="mine"), *DEFAULT_MODELS)
    assert (bool(lacking), lacking.needs_network(machine), list(lacking.models)) == (
        False,
        False,
        ["fast", "objects"],
    )


def test_set_up_goes_on_past_a_device_that_crashes_the_worker(monkeypatch):
    crashes = ["xpu float16", "xpu float32"]
    monkeypatch.setattr(DeviceRecord, "crashed_trial", lambda self: crashes.pop(0))
    asked = walk(setup.describe_device(BARE), lambda step: bool(crashes))
    assert [step.keywords["afresh"] for step in asked] == [True, False, False]


def test_a_clone_installs_the_runtime_when_asked_and_then_prefers_it(monkeypatch):
    own, asked = MachineSettings(python=sys.executable), []
    assert setup.prefer_runtime(own) == own
    monkeypatch.setattr(Runner, "run", lambda self, steps, watch: asked.append(walk(steps)))
    for flags in ([], ["--runtime"]):
        main(["setup", *flags], own)
    assert [INSTALL in each for each in asked] == [False, True]
    monkeypatch.setattr(venv, "state", lambda folder: "ready")
    assert setup.prefer_runtime(own) == BARE
    assert setup.prefer_runtime(MachineSettings(python="mine")).python == "mine"


def test_preloading_without_the_runtime_or_the_model_asks_for_nothing():
    assert list(setup.preload(BARE)) == list(setup.preload(MachineSettings(python=sys.executable))) == []


def test_after_set_up_and_preloading_generate_has_nothing_to_load(tiny_models, tmp_path, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    # Neither the real hub, nor a cache that another test may be filling.
    monkeypatch.setenv("HF_ENDPOINT", "nowhere://")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub cache"))
    pano = shutil.copytree(tiny_models.pano, tmp_path / "pano")
    machine, runner = MachineSettings(python=sys.executable, device="cpu", pano_folder=str(pano)), Runner()

    def heard(steps):
        said = set()
        runner.run(steps, lambda task: said.update([str(task.status), *task.notices]))
        return " ".join(said)

    def generate():
        return panoramas.generate(machine, GenerateSettings(prompt="a hall", steps=1), tmp_path / "hall")

    try:
        assert "Cannot reach" in heard(setup.set_up(machine, *DEFAULT_MODELS))
        assert DeviceRecord.read(machine.data_path).chosen.startswith("cpu")
        heard(setup.preload(replace(machine, pano_folder=str(tmp_path / "gone"))))
        heard(setup.preload(machine))
        # The weights can now only come from memory.
        shutil.rmtree(pano / "unet")
        heard(generate())
        assert (tmp_path / "hall").is_dir()
    finally:
        runner.close()
