"""A clean Windows and an old Mac: what is mended, and what is said before any download."""

import os
import struct
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from ldm3d_blender.errors import UserError
from ldm3d_blender.jobs import environment, work
from ldm3d_blender.jobs.client import Job, Worker
from ldm3d_blender.jobs.requests import call
from ldm3d_blender.progress import SILENT
from ldm3d_blender.runtime import system, venv, visual_cpp
from ldm3d_blender.settings import MachineSettings


def write_runtime(folder, minor):
    folder.mkdir(parents=True, exist_ok=True)
    for name in "msvcp140.dll", "msvcp140_atomic_wait.dll":
        (folder / name).write_bytes(b"MZ" + struct.pack("<IIHH", 0xFEEF04BD, 0x10000, minor, 14))


@pytest.fixture
def windows(monkeypatch, tmp_path):
    """With Blender 4 and our zip, and no Visual C++ runtime of its own."""
    pc = SimpleNamespace(
        system=tmp_path / "System32", blender=tmp_path / "Blender/blender.crt", loaded=Mock()
    )
    pc.bundled, pc.searched = tmp_path / "bundled", Mock()
    write_runtime(pc.blender, 29)
    write_runtime(pc.bundled, 40)
    pc.system.mkdir()
    (pc.system / "mfplat.dll").touch()
    python = SimpleNamespace(platform="win32", base_prefix=str(tmp_path / "Blender/4.5/python"))
    for module in (system, visual_cpp, environment):
        monkeypatch.setattr(module, "sys", python)
    monkeypatch.setattr(visual_cpp, "system_folder", lambda: pc.system)
    monkeypatch.setattr(visual_cpp, "BUNDLED", pc.bundled)
    monkeypatch.setattr(visual_cpp, "ctypes", SimpleNamespace(CDLL=pc.loaded))
    monkeypatch.setattr(os, "add_dll_directory", pc.searched, raising=False)
    return pc


@pytest.mark.parametrize(("installed", "source"), [(None, "bundled"), (31, "bundled"), (44, "system")])
def test_a_worker_gets_the_newest_runtime_and_blenders_never_hides_the_systems(windows, installed, source):
    if installed:
        write_runtime(windows.system, installed)
    system.require_for_workers()
    visual_cpp.load()
    windows.loaded.assert_called_once_with(str(getattr(windows, source) / "msvcp140.dll"))
    assert [call.args for call in windows.searched.mock_calls] == (
        [] if installed else [(str(windows.blender),)]
    )
    assert environment.worker_environment()["PATH"].endswith(str(windows.blender))


@pytest.mark.parametrize(
    ("missing", "remedy"),
    [("System32/mfplat.dll", "Media Feature Pack"), ("bundled/msvcp140.dll", "Redistributable")],
)
def test_what_windows_lacks_is_named_before_a_worker_starts(windows, tmp_path, missing, remedy):
    (tmp_path / missing).unlink()
    worker = Worker(Path(sys.executable))
    with pytest.raises(UserError, match=remedy):
        Job(call(work.setup.install_runtime, MachineSettings()), worker)
    assert worker.exit_code is None and not worker.is_running


def test_an_old_macos_is_named_before_anything_is_made(monkeypatch, tmp_path):
    monkeypatch.setattr("platform.mac_ver", lambda: ("13.6.7", ("", "", ""), "arm64"))
    with pytest.raises(UserError, match=r"needs macOS 14.*has 13\.6\.7"):
        venv.install(tmp_path / "data", SILENT, None, offline=True)
    assert not (tmp_path / "data").exists()
    for release in "14.0", "26.1", "10.16":
        monkeypatch.setattr("platform.mac_ver", lambda release=release: (release,))
        system.require_for_torch()
