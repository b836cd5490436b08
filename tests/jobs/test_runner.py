"""Real worker processes: how they end, and that nothing is left behind."""

import ctypes
import subprocess
import sys
import tempfile
from contextlib import suppress

import psutil
import pytest
from PIL import Image

from ldm3d_blender.api import panoramas, setup
from ldm3d_blender.errors import UserError
from ldm3d_blender.files import scratch_folder
from ldm3d_blender.jobs import client
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.panorama import library, store
from ldm3d_blender.settings import GenerateSettings, ImportSettings, MachineSettings
from tests.conftest import ROOT
from tests.launchers import launcher_with
from tests.waiting import is_gone, wait_until

MACHINE = MachineSettings(python=sys.executable, device="cpu", offline=True)


# A tiny job may be over between two looks at it. So in this worker, one of 200 steps never passes its second.
HOLDING = """
import importlib, time
import_module = importlib.import_module

def import_and_hold(name, package=None):
    if name == "ldm3d_blender.worker.loop":
        reporter = import_module("ldm3d_blender.worker.reporter").JobReporter
        progress = reporter.progress

        def held(self, *report, **more):
            progress(self, *report, **more)
            while report == ("Generating", 2, 200):
                self.check_cancelled()
                time.sleep(0.01)

        reporter.progress = held
    return import_module(name, package)

importlib.import_module = import_and_hold
"""


@pytest.fixture(scope="module")
def holding_launcher(tmp_path_factory):
    return launcher_with(HOLDING, tmp_path_factory.mktemp("holding"))


@pytest.fixture(scope="module")
def shared_runner():
    """So that most tests find the engine started."""
    made = Runner()
    yield made
    made.close()


@pytest.fixture
def runner(shared_runner, holding_launcher, monkeypatch):
    monkeypatch.setattr(client, "_LAUNCHER", holding_launcher)
    return shared_runner


def generate(models, prompt="a hall", steps=1, **more):
    return panoramas.generate(
        MACHINE, GenerateSettings(prompt=prompt, model=models.pano, steps=steps), **more
    )


def tick_until(runner, condition):
    wait_until(lambda: runner.tick() or condition())


def start_sampling(runner, models, wants_preview=False, **more):
    task = runner.start("long", generate(models, steps=200, **more), wants_preview)
    tick_until(runner, lambda: task.status.stage == "Generating" or task.is_over)
    assert not task.is_over, task.error
    return task


def finish(runner, task):
    tick_until(runner, lambda: task.is_over)
    runner.remove(task)
    return task


def workers(of=None):
    """This file's, and not the helpers that they start, which look the same for a moment."""
    found = []
    for child in psutil.Process(of).children():
        with suppress(psutil.NoSuchProcess):
            if str(client._LAUNCHER) in child.cmdline():
                # On Windows, a virtual environment's python.exe only starts the real one.
                found += (sys.platform == "win32" and child.children()) or [child]
    return found


def end(process, cause):
    """As the system would."""
    if sys.platform == "win32":
        kernel, may_terminate = ctypes.WinDLL("kernel32"), 1
        status = {"memory": 0xC0000017, "bad address": 0xC0000005}[cause]
        assert kernel.TerminateProcess(kernel.OpenProcess(may_terminate, False, process.pid), status)
    else:
        process.send_signal({"memory": 9, "bad address": 11}[cause])


def test_jobs_take_turns_in_one_warm_worker_of_low_priority(runner, tiny_models, data_folder):
    first, second = (runner.start(prompt, generate(tiny_models, prompt)) for prompt in ("one", "two"))
    runner.tick()
    assert second.status.stage == "Queued"
    tick_until(runner, lambda: first.status.stage != "Starting" or first.is_over)
    (worker,) = workers()
    folders = [finish(runner, task).result for task in (first, second)]
    assert [store.read_record(folder).origin.prompt for folder in folders] == ["one", "two"]
    assert library.folders(data_folder) == folders[::-1]
    assert workers() == [worker]
    if sys.platform == "win32":
        assert worker.nice() == psutil.BELOW_NORMAL_PRIORITY_CLASS
    else:
        assert worker.nice() > psutil.Process().nice()


def test_a_cancelled_job_writes_nothing_and_keeps_the_model(runner, tiny_models, data_folder, monkeypatch):
    monkeypatch.setattr(client, "CANCEL_GRACE_SECONDS", 100)
    task = start_sampling(runner, tiny_models, wants_preview=True)
    tick_until(runner, lambda: task.preview)
    assert task.preview.stat().st_size
    task.cancel()
    assert finish(runner, task).error is None
    assert runner.is_engine_warm
    assert not library.folders(data_folder)


def test_a_worker_that_does_not_answer_a_cancel_is_killed(runner, tiny_models):
    task = start_sampling(runner, tiny_models)
    (worker,) = workers()
    worker.suspend()
    task.cancel()
    assert finish(runner, task).error is None
    wait_until(lambda: is_gone(worker))


@pytest.mark.parametrize(("cause", "words"), [("memory", "memory ran out"), ("bad address", "crashed")])
def test_a_crash_is_reported_and_the_next_job_works(runner, tiny_models, cause, words, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    doomed = runner.start("doomed", generate(tiny_models, steps=200))
    following = runner.start("next", generate(tiny_models))
    tick_until(runner, lambda: doomed.status.stage != "Starting" or doomed.is_over)
    end(workers()[0], cause)
    error = finish(runner, doomed).error
    assert words in error.message
    assert "again" in error.remedy
    assert finish(runner, following).result.is_dir()
    assert len(list(tmp_path.glob("ldm3d-job-*"))) == 1, "only the crashed job's log is kept"


def test_releasing_ends_the_worker_but_never_a_job(runner, tiny_models):
    task = runner.start("short", generate(tiny_models))
    runner.tick()
    runner.release_engine()
    assert finish(runner, task).result.is_dir()
    (worker,) = workers()
    runner.release_engine()
    wait_until(lambda: is_gone(worker))
    assert not runner.is_engine_warm


OWNER = """
import sys
from ldm3d_blender.api import panoramas
from ldm3d_blender.jobs import client
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.settings import *
client._LAUNCHER = sys.argv[2]
settings = GenerateSettings(prompt="a", model=sys.argv[1], steps=200)
task = panoramas.generate(MachineSettings(python=sys.executable), settings)
Runner().run(task, lambda task: task.job and task.status.stage != "Starting" and print("busy", flush=True))
"""


def test_no_worker_outlives_a_killed_owner(tiny_models, holding_launcher, data_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(client, "_LAUNCHER", holding_launcher)
    with subprocess.Popen(
        [sys.executable, "-c", OWNER, tiny_models.pano, holding_launcher], stdout=subprocess.PIPE, cwd=ROOT
    ) as owner:
        assert owner.stdout.readline().strip() == b"busy"
        (worker,) = workers(owner.pid)
        owner.kill()
        # Not yet reaped: the owner is a zombie.
        wait_until(lambda: is_gone(worker), seconds=30)
    assert not library.folders(data_folder)
    assert any(tmp_path.glob("ldm3d-job-*"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch_folder():
        assert not any(tmp_path.glob("ldm3d-job-*"))


def test_a_python_without_the_packages_is_named(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    python = tmp_path / "bare" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    runner = Runner()
    with pytest.raises(UserError, match="lacks the package numpy"):
        runner.run(setup.describe_device(MachineSettings(python=str(python))))
    runner.close()


@pytest.mark.parametrize(
    ("python", "words"), [("", "not set up"), ("no/such/python", "Cannot start the Python")]
)
def test_with_no_python_to_run_it_says_what_to_do(python, words, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.delenv("LDM3D_PYTHON", raising=False)
    with pytest.raises(UserError, match=words):
        Runner().run(setup.describe_device(MachineSettings(python=python)))
    assert not list(tmp_path.iterdir())


def test_a_worker_killed_while_it_saves_leaves_nothing(runner, tmp_path, monkeypatch):
    # A save is over too soon to be caught, so this worker hangs on the rename that would end it.
    stalling = (
        "import pathlib, sys, threading\n"
        "def stall(event, arguments):\n"
        "    if event == 'os.rename' and arguments[1].endswith('made'):\n"
        "        pathlib.Path(__file__).with_name('stalled').touch()\n"
        "        threading.Event().wait()\n"
        "sys.addaudithook(stall)"
    )
    monkeypatch.setattr(client, "_LAUNCHER", launcher_with(stalling, tmp_path))
    Image.effect_noise((256, 128), 50).convert("RGB").save(tmp_path / "photo.png")
    place = tmp_path / "place"
    steps = panoramas.import_pictures(MACHINE, tmp_path / "photo.png", None, ImportSettings(), place / "made")
    task = runner.start("import", steps)
    tick_until(runner, (tmp_path / "stalled").exists)
    assert any(place.glob("*/made/color.png"))
    runner.remove(task)
    assert not list(place.iterdir())


def test_a_render_farms_thread_limit_does_not_spoil_the_picture(runner, tiny_models, monkeypatch):
    settings = GenerateSettings(prompt="a hall", model=tiny_models.pano, steps=2, seed=1)
    plain = store.load(runner.run(panoramas.generate(MACHINE, settings)))
    runner.release_engine()
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_THREAD_LIMIT", "1")
    limited = store.load(runner.run(panoramas.generate(MACHINE, settings)))
    assert abs(limited.depth - plain.depth).mean() < 0.02
