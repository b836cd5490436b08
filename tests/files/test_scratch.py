import errno
import os
import subprocess
import sys
import tempfile
import time

import pytest

from ldm3d_blender.errors import SCRATCH_LOCK, UserError
from ldm3d_blender.files import scratch_folder
from ldm3d_blender.files.scratch import Scratch
from tests.conftest import ROOT

HOLDER = """
import sys, time
from ldm3d_blender.files import scratch_folder
with scratch_folder() as folder:
    (folder / "large.npy").touch()
    print(folder.parent.name, flush=True)
    time.sleep(float(sys.argv[1]))
"""


@pytest.fixture
def holder(tmp_path, monkeypatch):
    """Starts a process that uses a scratch folder for so many seconds, and returns both."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    started = []

    def start(seconds):
        command = [sys.executable, "-c", HOLDER, str(seconds)]
        started.append(process := subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT))
        return process, tmp_path / process.stdout.readline().strip()

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_a_killed_process_is_swept_up_after_and_nothing_else_is(holder, tmp_path):
    (killed, abandoned), (_, in_use) = holder(600), holder(600)
    (users := tmp_path / "ldm3d-projects").mkdir()
    killed.kill()
    killed.wait()
    assert any(abandoned.rglob("large.npy"))
    holder(0)[0].wait()
    assert set(tmp_path.glob("ldm3d-*")) == {in_use, users}


def test_a_kept_folder_stays_for_a_week(holder):
    old, recent = Scratch(), Scratch()
    old.keep()
    recent.keep()
    os.utime(old.path.with_name(SCRATCH_LOCK), (time.time() - 8 * 24 * 3600,) * 2)
    holder(0)[0].wait()
    assert (old.path.exists(), recent.path.exists()) == (False, True)


def test_a_full_temporary_folder_is_named(holder, tmp_path):
    with (
        pytest.raises(UserError, match=r"temporary folder .* is full.* set T") as caught,
        scratch_folder() as at,
    ):
        raise OSError(errno.ENOSPC, "full", str(at / "mesh.npz"))
    assert f"{tmp_path} is" in caught.value.message
