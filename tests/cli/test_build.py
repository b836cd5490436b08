"""The commands that need no model."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import bpy
import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.api import panoramas
from ldm3d_blender.cli.terminal import Terminal
from ldm3d_blender.panorama import library, store
from ldm3d_blender.scene.world import lifecycle, state
from tests.conftest import ROOT
from tests.gltf import read_gltf, validate

SMALL = "--triangles", 5000


def here():
    return sorted(each.name for each in Path().iterdir())


@pytest.mark.parametrize(("flags", "draw_calls"), [((), 2), (("--mesh", "sphere"), 1)])
def test_pictures_become_a_valid_glb(cli, room, flags, draw_calls, data_folder):
    said = cli("build", *room, "-o", "my wörld.glb", *SMALL, *flags)
    validate("my wörld.glb")
    assert len(read_gltf("my wörld.glb")["meshes"][0]["primitives"]) == draw_calls
    assert "millimetres" in said.err
    assert (said.out, here(), library.folders(data_folder)) == ("", ["my wörld.glb"], [])


def test_the_example_fits_its_target(cli):
    assert (
        "Within the Quest 2 budget" in cli("example", "-o", "a.glb", "--target", "quest2", "--collision").err
    )
    validate("a.glb")


def test_a_folder_stands_for_its_pictures_and_a_blend_gets_the_sphere(cli, room):
    cli("build", *reversed(room), "-o", "folder")
    assert np.array_equal(store.load(Path("folder")).color, np.asarray(Image.open(room[0])))
    cli("build", "folder", "-o", "a.blend", *SMALL)
    bpy.ops.wm.open_mainfile(filepath=str(Path("a.blend").absolute()))
    (only,) = state.worlds(bpy.context.scene)
    assert lifecycle.mesh_settings(only).mesh == "sphere"
    assert "Cube" not in bpy.data.objects


def test_colour_alone_gets_a_dome_and_an_offer(cli, room):
    said = cli("build", room[0], "-o", "folder").err
    assert "dome" in said
    assert "--estimate" in said


def test_nothing_is_overwritten_unasked(cli, room):
    Path("a.glb").write_text("mine")
    Path("folder").mkdir()
    Path("folder/mine.txt").touch()
    assert "--overwrite" in cli("build", *room, "-o", "a.glb", code=1).err
    assert "already exists" in cli("build", *room, "-o", "folder", "--overwrite", code=1).err
    assert (Path("a.glb").read_text(), len(list(Path("folder").iterdir()))) == ("mine", 1)
    cli("build", *room, "-o", "a.glb", "--overwrite", *SMALL)
    validate("a.glb")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("generate", "  ", "-o", "a.glb"), "prompt is empty"),
        (("generate", "-o", "a.glb"), "either a prompt"),
        (("generate", "a", "--steps", "-3", "-o", "a.glb"), "Steps cannot be -3"),
        (("generate", "a", "--guidance", "nan", "-o", "a.glb"), "Guidance cannot be"),
        (("generate", "a", "--variations", "2", "-o", "a.glb"), "one file"),
        (("generate", "a", "-o", "../text.png/a.glb"), "Cannot write"),
        (("generate", "a", "-o", "."), "new folder inside it"),
        (("generate", "a", "-o", "/"), os.sep),
        (("generate", "a", "-o", "x" * 300 + ".glb"), "Cannot write"),
        (("generate", "a", "-o", "folder", "--glb"), "--glb goes with"),
        (
            ("generate", "a", "--variations", "2", "-o", "all", "--glb", "--triangles", "1"),
            "Triangles cannot",
        ),
        (("repaint", "a", "../my röom.png", "--look", "0", "91", "30", "-o", "a.glb"), "out of range"),
        (("build", "missing.png", "-o", "a.glb"), "missing.png"),
        (("build", "../text.png", "-o", "a.glb"), "not a picture"),
        (("build", "../square.png", "-o", "a.glb"), "square.png"),
        (("build", "../my röom.png", "../square.png", "-o", "a.glb"), "different shapes"),
        (("build", "..", "-o", "a.glb"), "not a whole panorama folder"),
        (("upscale", "../square.png", "--max-size", "100", "-o", "big"), "past the limit"),
        (("view", "../text.png"), "text.png"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(cli, room, tmp_path, arguments, words):
    (tmp_path / "text.png").write_text("not a picture")
    Image.linear_gradient("L").save(tmp_path / "square.png")
    said = cli(*arguments, code=1).err
    assert said.count("Error: ") == 1
    assert words in said.partition("Error: ")[2]
    assert here() == []


def test_an_upscale_past_the_limit_is_refused_from_the_header(cli, room):
    room[0].write_bytes(room[0].read_bytes()[:200])
    assert "past the limit" in cli("upscale", *room, "--max-size", 1000, "-o", "big", code=1).err


def test_the_example_of_a_read_only_install_gives_an_ordinary_folder(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(panoramas, "EXAMPLE", shutil.copytree(panoramas.EXAMPLE, tmp_path / "example"))
    panoramas.EXAMPLE.chmod(0o555)
    cli("example", "-o", "copy")
    assert Path("copy").stat().st_mode & 0o200
    assert store.read_record(Path("copy")) == store.read_record(panoramas.EXAMPLE)


def test_history_can_be_piped_whatever_the_code_page(cli, room, data_folder):
    cli("build", *room, "-o", library.location(data_folder) / "図書館")
    command = [sys.executable, "-m", "ldm3d_blender", "history"]
    options = {"cwd": ROOT, "env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "stderr": subprocess.PIPE}
    assert "図書館" in subprocess.check_output(command, **options).decode()
    if sys.platform != "win32":
        with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as unread:
            unread.stdout.close()
            assert unread.stderr.read() == b""


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGBREAK" if sys.platform == "win32" else "SIGHUP"])
def test_being_stopped_clears_up(cli, room, tmp_path, monkeypatch, name):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    number = getattr(signal, name)
    monkeypatch.setattr(Terminal, "show", lambda self, task: task.job and signal.raise_signal(number))
    # As in Blender, whose own handler only sets a flag.
    before = signal.signal(number, lambda *_: None)
    try:
        assert cli("build", *room, "-o", "a.glb", code=130).err == "Stopped.\n"
    finally:
        signal.signal(number, before)
    assert here() + list((tmp_path / "temporary").iterdir()) == []


def test_history_lists_around_a_damaged_entry(cli, room, data_folder):
    cli("build", *room, "-o", library.location(data_folder) / "1")
    (library.location(data_folder) / "2").mkdir()
    damaged, whole = cli("history").out.splitlines()
    assert damaged.endswith("damaged")
    assert whole.endswith("my röom")


def test_view_serves_the_world_until_it_is_stopped(cli, room, node_modules):
    cli("build", *room, "-o", "a.glb", *SMALL)
    cli("view", "a.glb", "--web-folder", "web")
    assert Path("web/world.glb").read_bytes() == Path("a.glb").read_bytes()
    command = [sys.executable, "-m", "ldm3d_blender", "view", Path("a.glb").absolute(), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as server:
        try:
            with urllib.request.urlopen(
                server.stdout.readline().strip().rstrip("/") + "/world.glb"
            ) as answer:
                assert answer.read() == Path("a.glb").read_bytes()
        finally:
            server.terminate()
