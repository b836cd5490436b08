import os
import subprocess
import sys
import threading
import time

import pytest

from ldm3d_blender.errors import Occupied, UserError
from ldm3d_blender.files import check_writable, staged, staging
from ldm3d_blender.panorama import library
from tests.conftest import ROOT
from tests.waiting import wait_until

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="a rule of Windows")


def make(path, kind, text):
    if kind == "folder":
        path.mkdir()
    (path / "file" if kind == "folder" else path).write_text(text)


@pytest.mark.parametrize("ours", ["file", "folder"])
@pytest.mark.parametrize("theirs", ["file", "folder"])
def test_what_appears_at_the_target_meanwhile_is_left_alone(tmp_path, ours, theirs):
    target = tmp_path / "a"
    with pytest.raises(Occupied, match="already exists"), staged(target, overwrite=False) as partial:
        make(partial, ours, "ours")
        make(target, theirs, "theirs")
    assert [each.read_text() for each in tmp_path.rglob("*") if each.is_file()] == ["theirs"]
    assert list(tmp_path.iterdir()) == [target]


def test_of_many_writers_exactly_one_wins(tmp_path):
    ready, winners = threading.Barrier(8), []

    def write(text):
        try:
            with staged(tmp_path / "a", overwrite=False) as partial:
                partial.write_text(text)
                ready.wait()
        except Occupied:
            return
        winners.append(text)

    writers = [threading.Thread(target=write, args=[str(n)]) for n in range(8)]
    for step in (threading.Thread.start, threading.Thread.join):
        for writer in writers:
            step(writer)
    assert winners == [(tmp_path / "a").read_text()]


def test_tidying_up_spares_another_process_with_the_same_target(tmp_path):
    ours, theirs = (
        tmp_path / staging._staging_name(tmp_path / "a", who) for who in (staging.OWNER, "other!")
    )
    ours.mkdir()
    theirs.mkdir()
    staging.discard_staged(tmp_path / "a")
    assert list(tmp_path.iterdir()) == [theirs]


def test_what_a_process_staged_is_swept_once_it_is_dead(tmp_path):
    code = (
        "import pathlib, sys, time; from ldm3d_blender.files import staged\n"
        "with staged(pathlib.Path(sys.argv[1], 'a')): print(flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stdout=subprocess.PIPE, cwd=ROOT) as writer:
        writer.stdout.readline()
        check_writable(tmp_path / "b")
        while_alive = list(tmp_path.iterdir())
        writer.kill()
    assert len(while_alive) == 1
    wait_until(lambda: check_writable(tmp_path / "b") or not any(tmp_path.iterdir()), seconds=10)


def test_what_another_machine_staged_long_ago_is_swept(tmp_path):
    old, recent, users = (tmp_path / name for name in (".ldm3d-1.partial", ".ldm3d-2.partial", "my.partial"))
    for folder in (old, recent, users):
        make(folder, "folder", "")
    for folder in (old, users):
        os.utime(folder, (time.time() - 3 * 24 * 3600,) * 2)
    check_writable(tmp_path / "a.glb")
    assert set(tmp_path.iterdir()) == {recent, users}


@pytest.mark.parametrize("name", ["CON", "nul", "Com1", "LPT9"])
def test_our_own_names_are_never_those_of_windows_devices(name):
    assert (library.safe_name(name), library.slug(name)) == (f"{name}_", f"{name.lower()}_")


@windows_only
@pytest.mark.parametrize("name", ["CON", "nul.glb", "aux/a.glb", "ab:c.glb", "what?.glb", "room."])
def test_a_name_that_windows_reserves_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="Windows"):
        check_writable(tmp_path / name)


@windows_only
def test_a_file_that_is_open_is_waited_for_and_then_named(tmp_path):
    (target := tmp_path / "a.glb").write_text("old")
    with target.open() as held:
        with pytest.raises(UserError, match="open in another program"), staged(target) as partial:
            partial.write_text("new")
        assert held.read() == "old"
        with staged(target) as partial:
            partial.write_text("new")
            threading.Timer(0.2, held.close).start()
    assert target.read_text() == "new"
