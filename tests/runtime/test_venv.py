"""Set-up with a real uv and tiny wheels."""

import json
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from collections import namedtuple
from pathlib import Path

import pytest
from uv import find_uv_bin

from ldm3d_blender.errors import Cancelled, UserError
from ldm3d_blender.files import locked
from ldm3d_blender.jobs.watchdog import kill_tree
from ldm3d_blender.progress import SILENT, Reporter
from ldm3d_blender.runtime import builds, installer, venv
from tests.runtime.package_index import LARGE, serving, write_wheel

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems get torch from elsewhere")


class Listener(Reporter):
    def __init__(self, on_progress=lambda stage, done, total: None):
        self.on_progress = on_progress
        self.notices = []

    def progress(self, stage, done=0, total=0, unit="steps"):
        self.on_progress(stage, done, total)

    def notice(self, text):
        self.notices.append(text)


@pytest.fixture
def pin(tmp_path, monkeypatch):
    def pin(*lines):
        path = tmp_path / f"my pïns, {len(list(tmp_path.iterdir()))}.txt"
        path.write_text("\n".join(lines))
        monkeypatch.setattr(venv, "REQUIREMENTS", path)

    monkeypatch.setattr(builds, "download_bytes", lambda build: LARGE)
    monkeypatch.setattr(builds, "wanted", lambda: (builds.CPU,))
    pin("torch==1.0", "helper==1.0")
    return pin


@pytest.fixture
def wheels(tmp_path, pin):
    folder = tmp_path / "studio's whéels, 100% #1"
    write_wheel(folder, "torch", "1.0", padding=LARGE)
    write_wheel(folder, "helper", "1.0")
    write_wheel(folder, "helper", "2.0")
    return folder


@pytest.fixture
def index(wheels, monkeypatch):
    with serving(wheels, monkeypatch) as index:
        monkeypatch.setenv("LDM3D_PACKAGE_INDEX", index.url)
        yield index


@pytest.fixture
def one_index(index, monkeypatch):
    """As on macOS: PyTorch's own index is not asked, which saves waiting for uv's retries."""
    monkeypatch.setattr(installer.Uv, "_source", lambda self, build: [])
    return index


@pytest.fixture
def installed(data_folder, wheels):
    venv.install(data_folder, SILENT, wheels, offline=True)


def versions(data_folder):
    code = "import helper, torch; print(torch.VERSION, helper.VERSION)"
    return subprocess.check_output([venv.python(data_folder), "-I", "-c", code], text=True).split()


def environment(data_folder):
    return venv.python(data_folder).parents[1]


def test_installs_the_pinned_versions_from_a_folder_without_the_network(data_folder, wheels, index):
    assert venv.state(data_folder) == "missing"
    venv.install(data_folder, SILENT, wheels, offline=False)
    assert venv.state(data_folder) == "ready"
    assert versions(data_folder) == ["1.0", "1.0"]
    assert index.fetched == index.tunnels == []


def test_changed_pins_are_noticed_and_installed(data_folder, wheels, installed, pin):
    pin("# A comment changes nothing.", "torch==1.0", "helper==1.0")
    assert venv.state(data_folder) == "ready"
    pin("torch==1.0")
    assert venv.state(data_folder) == "ready"
    pin("torch==1.0", "helper==2.0")
    assert venv.state(data_folder) == "outdated"
    venv.install(data_folder, SILENT, wheels, offline=True)
    assert (venv.state(data_folder), versions(data_folder)) == ("ready", ["1.0", "2.0"])


def test_a_new_torch_frees_the_space_of_the_old(data_folder, wheels, installed, pin):
    write_wheel(wheels, "torch", "2.0")
    pin("torch==2.0", "helper==1.0")
    venv.install(data_folder, SILENT, wheels, offline=True)
    assert versions(data_folder) == ["2.0", "1.0"]
    assert all(path.stat().st_size < LARGE for path in data_folder.rglob("padding"))


def test_a_missing_wheel_is_named_and_the_old_runtime_kept(data_folder, wheels, installed, pin):
    pin("torch==1.0", "helper==3.0")
    with pytest.raises(UserError, match=r"incomplete.*helper.*fill_wheel_folder"):
        venv.install(data_folder, SILENT, wheels, offline=True)
    assert versions(data_folder) == ["1.0", "1.0"]


def test_a_wheel_cut_short_in_copying_is_named(data_folder, wheels):
    os.truncate(next(wheels.glob("torch-*")), 1000)
    with pytest.raises(UserError, match=r"incomplete.*torch"):
        venv.install(data_folder, SILENT, wheels, offline=True)


@pytest.mark.parametrize("name", [".", "absent"])
def test_a_folder_without_wheels_is_refused(data_folder, tmp_path, name):
    with pytest.raises(UserError, match="no wheels"):
        venv.install(data_folder, SILENT, tmp_path / name, offline=True)
    assert not any(data_folder.iterdir())


@pytest.mark.parametrize("damage", ["", "[]", "{}", '{"base_python": "/a/removed/blender", "pins": []}'])
def test_a_damaged_marker_or_a_removed_blender_is_repaired(data_folder, wheels, installed, damage):
    (environment(data_folder) / "installed.json").write_text(damage)
    assert venv.state(data_folder) == "broken"
    venv.install(data_folder, SILENT, wheels, offline=True)
    assert venv.state(data_folder) == "ready"


def test_setting_up_again_mends_a_torch_that_no_longer_loads(data_folder, wheels, installed):
    shutil.rmtree(next(environment(data_folder).rglob("torch")))
    venv.install(data_folder, SILENT, wheels, offline=True)
    assert versions(data_folder) == ["1.0", "1.0"]


def test_a_torch_that_never_loads_is_not_called_ready(data_folder, wheels):
    write_wheel(wheels, "torch", "1.0", code="raise OSError('c10.dll is missing')")
    with pytest.raises(UserError, match=r"c10\.dll is missing"):
        venv.install(data_folder, SILENT, wheels, offline=True)
    assert venv.state(data_folder) == "broken"


def test_a_torch_that_crashes_is_not_explained_by_its_last_warning(data_folder, wheels):
    write_wheel(wheels, "torch", "1.0", code="import os; print('a warning', flush=True); os._exit(3)")
    with pytest.raises(UserError, match="does not start: it crashed"):
        venv.install(data_folder, SILENT, wheels, offline=True)


def test_a_file_held_by_another_program_is_not_blamed_on_the_wheels(data_folder, wheels, monkeypatch):
    said = "error: Failed to read `torch`\n  cause: failed to rename file from a to b: In use. (os error 32)"
    monkeypatch.setattr(installer, "run_logged", lambda *arguments: (False, said))
    with pytest.raises(UserError, match=r"Set-up failed.*In use.*Set up again"):
        venv.install(data_folder, SILENT, wheels, offline=True)


def test_the_users_own_uv_and_python_settings_are_ignored(data_folder, wheels, tmp_path, monkeypatch):
    (tmp_path / "override.txt").write_text("helper==2.0")
    (data_folder / "uv.toml").write_text("not even toml")
    (data_folder / ".python-version").write_text("3.8")
    monkeypatch.setenv("UV_OVERRIDE", str(tmp_path / "override.txt"))
    monkeypatch.setenv("UV_CONFIG_FILE", str(data_folder / "uv.toml"))
    monkeypatch.setenv("UV_REQUIRE_HASHES", "1")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path))
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    venv.install(data_folder, SILENT, wheels, offline=True)
    assert versions(data_folder) == ["1.0", "1.0"]


def test_uv_comes_from_the_bundled_wheel_which_has_no_run_bit(data_folder, wheels, tmp_path, monkeypatch):
    program = Path(find_uv_bin())
    with zipfile.ZipFile(tmp_path / "uv-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("uv-1.data/scripts/uvx", "")
        wheel.writestr(f"uv-1.data/scripts/{program.name}", program.read_bytes())
    monkeypatch.setitem(sys.modules, "uv", None)
    with pytest.raises(UserError, match="lacks uv"):
        venv.install(data_folder, SILENT, wheels, offline=True)
    monkeypatch.setattr(installer, "BUNDLED_WHEELS", tmp_path)
    venv.install(data_folder, SILENT, wheels, offline=True)
    assert venv.state(data_folder) == "ready"


def test_offline_asks_no_server_and_says_how_to_go_on(data_folder, index):
    with pytest.raises(UserError, match="Allow Online Access"):
        venv.install(data_folder, SILENT, None, offline=True)
    assert index.fetched == index.tunnels == []
    assert venv.state(data_folder) == "missing"


def test_a_repair_needs_no_network(data_folder, one_index):
    venv.install(data_folder, SILENT, None, offline=False)
    venv.python(data_folder).unlink()
    one_index.fetched.clear()
    assert venv.state(data_folder) == "broken"
    venv.install(data_folder, SILENT, None, offline=True)
    assert (versions(data_folder), one_index.fetched) == (["1.0", "1.0"], [])


def test_no_network_gets_advice(data_folder, one_index):
    one_index.is_down = True
    with pytest.raises(UserError, match="Check the network"):
        venv.install(data_folder, SILENT, None, offline=False)


@linux_only
def test_torch_is_sought_at_its_own_index_and_then_at_the_default_one(data_folder, index):
    listener = Listener()
    venv.install(data_folder, listener, None, offline=False)
    assert index.tunnels and all("pytorch" in host for host in index.tunnels)
    assert versions(data_folder) == ["1.0", "1.0"]
    assert "standard one is used" in listener.notices[0]


def test_the_cards_build_is_asked_for_and_replaces_one_that_cannot_run_it(
    data_folder, wheels, index, monkeypatch
):
    def local_index(self, build):
        """PyTorch's index has one folder for each build."""
        write_wheel(folder := wheels / build, "torch", f"1.0+{build}", padding=LARGE)
        write_wheel(folder, "helper", "1.0")
        return ["--no-index", "--find-links", folder.as_uri()]

    def set_up(*wanted):
        monkeypatch.setattr(builds, "wanted", lambda: wanted)
        is_offered = venv.lacks_better_build(data_folder)
        venv.install(data_folder, SILENT, None, offline=False)
        return is_offered, versions(data_folder)[0]

    if sys.platform != "darwin":
        uv = installer.Uv(venv._root(wheels), Path(sys.executable), SILENT, None, offline=True)
        assert uv._source("cu126") == ["--torch-backend=cu126"]
    monkeypatch.setattr(installer.Uv, "_source", local_index)
    assert set_up("cpu") == (False, "1.0+cpu")
    assert set_up("cu126") == (True, "1.0+cu126")
    assert not list(data_folder.rglob("torch-1.0+cpu.dist-info"))
    # Neither a newer driver nor an unplugged card is worth gigabytes.
    assert set_up("cu130", "cu126") == set_up("cpu") == (False, "1.0+cu126")


@linux_only
def test_a_python_that_only_blender_may_start_is_copied(data_folder, wheels, tmp_path, monkeypatch):
    prefix = tmp_path / "WindowsApps" / "Blender" / "python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    (program := prefix / "bin" / "blenders-python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    for link in [each for each in prefix.rglob("*") if each.is_symlink()]:
        link.unlink()
    monkeypatch.setattr(sys, "prefix", str(prefix))
    monkeypatch.setattr(sys, "executable", str(program))
    venv.install(data_folder, SILENT, wheels, offline=True)
    shutil.rmtree(prefix)
    assert (venv.state(data_folder), versions(data_folder)) == ("ready", ["1.0", "1.0"])
    venv.remove(data_folder)
    assert not list(data_folder.rglob("blenders-python"))


def test_a_download_reports_bytes_and_can_be_cancelled(data_folder, one_index):
    seen = []

    def cancel_midway(stage, done, total):
        if done:
            seen.append((done, total))
            raise Cancelled

    one_index.flowing.clear()
    with pytest.raises(Cancelled):
        venv.install(data_folder, Listener(cancel_midway), None, offline=False)
    ((done, total),) = seen
    assert 0 < done < total == pytest.approx(LARGE, rel=0.05)
    assert venv.state(data_folder) == "broken"


@pytest.mark.skipif(
    sys.platform != "win32", reason="only Windows cannot rename a folder that is being listed"
)
def test_progress_never_lists_the_folders_that_uv_renames(data_folder, one_index, monkeypatch):
    monkeypatch.setattr(installer, "folder_bytes", lambda folder: pytest.fail(f"listed {folder}"))
    venv.install(data_folder, SILENT, None, offline=False)
    assert venv.state(data_folder) == "ready"


def test_a_killed_set_up_is_noticed_and_repaired(data_folder, one_index):
    code = (
        "import sys; from pathlib import Path; from ldm3d_blender.runtime import builds, installer, venv;"
        "from ldm3d_blender.progress import SILENT; installer.Uv._source = lambda self, build: [];"
        "venv.REQUIREMENTS = Path(sys.argv[1]); builds.download_bytes = lambda build: 0;"
        "venv.install(Path(sys.argv[2]), SILENT, None, False)"
    )
    one_index.flowing.clear()
    command = [sys.executable, "-c", code, venv.REQUIREMENTS, data_folder]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], start_new_session=True) as job:
        stalled = one_index.stalled.wait(60)
        kill_tree(job.pid)
    assert stalled
    assert venv.state(data_folder) == "broken"
    one_index.flowing.set()
    venv.install(data_folder, SILENT, None, offline=False)
    assert versions(data_folder) == ["1.0", "1.0"]
    assert not list(data_folder.rglob(".tmp*"))


def test_a_second_blender_waits_and_then_finds_the_work_done(data_folder, one_index):
    one_index.flowing.clear()
    first = threading.Thread(target=venv.install, args=(data_folder, SILENT, None, False))
    first.start()
    assert one_index.stalled.wait(60)
    stages = set()

    def let_the_first_finish(stage, done, total):
        stages.add(stage)
        one_index.flowing.set()

    venv.install(data_folder, Listener(let_the_first_finish), None, offline=False)
    first.join()
    assert stages == {"Waiting for another Blender's set-up", "Checking the runtime"}
    assert venv.state(data_folder) == "ready"


def test_remove_refuses_during_another_blenders_set_up(data_folder, installed):
    with (
        locked(data_folder / "runtime" / venv.LOCK_NAME, pytest.fail),
        pytest.raises(UserError, match="Another Blender"),
    ):
        venv.remove(data_folder)
    assert venv.state(data_folder) == "ready"


def test_each_python_has_its_own_runtime_and_remove_takes_only_ours(data_folder, wheels, installed):
    other = environment(data_folder).rename(data_folder / "runtime" / "py399")
    assert venv.state(data_folder) == "missing"
    venv.install(data_folder, SILENT, wheels, offline=True)
    assert json.loads((other / "installed.json").read_text())["pins"]
    theirs = [data_folder / "panoramas" / "color.png", data_folder / "runtime" / "notes.txt"]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_text("the artist's")
    venv.remove(data_folder)
    assert venv.state(data_folder) == "missing"
    assert {path for path in data_folder.rglob("*") if path.is_file() and path.stat().st_size} == {*theirs}
    assert Path(sys.executable).exists()


def test_someone_elses_folder_called_runtime_is_left_alone(data_folder, wheels):
    theirs = data_folder / "runtime" / "cache" / "smoke.vdb"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("a week of simulation")
    with pytest.raises(UserError, match="not LDM3D's"):
        venv.install(data_folder, SILENT, wheels, offline=True)
    venv.remove(data_folder)
    assert theirs.exists()


def test_an_unwritable_data_folder_gets_advice(tmp_path, wheels):
    (tmp_path / "a file").touch()
    with pytest.raises(UserError, match="Cannot write"):
        venv.install(tmp_path / "a file" / "data", SILENT, wheels, offline=True)
    assert venv.state(tmp_path / "a file" / "data") == "missing"


def test_too_little_disk_is_refused_before_any_download(data_folder, index, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(LARGE))
    with pytest.raises(UserError, match=r"needs about 6 MB.*3 MB is free"):
        venv.install(data_folder, SILENT, None, offline=False)
    assert index.fetched == []
