"""What -o refuses, before the work and at the moment of writing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ldm3d_blender.cli.terminal import Terminal
from ldm3d_blender.panorama import library, store
from tests.conftest import ROOT


@pytest.fixture
def meanwhile(monkeypatch):
    """Has someone else write a file once the command's job is running."""

    def write(path):
        def show(terminal, task):
            if task.job and not path.exists():
                path.parent.mkdir(exist_ok=True)
                path.write_text("mine")

        monkeypatch.setattr(Terminal, "show", show)

    return write


@pytest.mark.parametrize("name", ["a.glb", "a.blend"])
def test_a_file_that_appears_during_the_job_is_not_replaced(cli, room, meanwhile, name):
    meanwhile(Path(name))
    said = cli("build", *room, "-o", name, "--mesh", "sphere", "--triangles", 5000, code=1).err
    assert f"Cannot write {name}: it already exists" in said
    assert [each.read_text() for each in Path().iterdir()] == ["mine"]


def test_a_panorama_whose_place_is_taken_is_kept_in_the_history(cli, tiny_models, meanwhile, data_folder):
    meanwhile(Path("out/notes.txt"))
    said = cli("generate", "a hall", "-o", "out", "--model", tiny_models.pano, "--steps", 1, code=1).err
    (kept,) = library.folders(data_folder)
    assert f"kept in {kept}" in said
    assert store.load(kept).origin.prompt == "a hall"
    assert list(Path().rglob("*")) == [Path("out"), Path("out/notes.txt")]


@pytest.mark.parametrize("name", ["w.gltf", "w.FBX", "w.obj", "w.png"])
@pytest.mark.parametrize("command", [("example",), ("generate", "a", "--variations", 2)])
def test_a_format_that_is_not_written_is_refused_with_the_list(cli, command, name):
    assert ".glb, .usdz, .blend" in cli(*command, "-o", name, code=1).err
    assert not any(Path().iterdir())


def test_a_folders_name_may_have_a_dot(cli):
    cli("example", "-o", "hall.v2")
    assert store.read_record(Path("hall.v2")).projection == "equirectangular"


def test_a_place_gives_a_folder_a_shape_of_its_own(cli, room):
    cli("build", *room, "-o", "stored")
    cli("build", "stored", "-o", "solved", "--place", "outdoor")
    assert Path("solved", store.SHAPE).is_file()
    assert Path("solved", store.COLOR).read_bytes() == Path("stored", store.COLOR).read_bytes()


def test_a_prompt_in_another_encoding_is_refused_by_name(cli):
    prompt = "a café".encode("cp1252").decode(errors="surrogateescape")
    assert "Prompt is not UTF-8" in cli("generate", prompt, "-o", "a.glb", code=1).err


def test_an_unreadable_history_is_not_called_empty(cli, data_folder):
    library.location(data_folder).write_text("a file, which not even root can list")
    assert "Cannot read the history" in cli("history", code=1).err


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a file's name does not depend on the locale")
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("generate", "--prompts", "p.txt", "-o", "all"), "this locale's encoding, ascii"),
        (("example", "-o", b"caf\xe9.glb"), "not stored as UTF-8"),
    ],
)
def test_a_path_that_the_locale_cannot_spell_is_refused_by_name(tmp_path, arguments, words):
    (tmp_path / "p.txt").write_text("図書館", "utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "ldm3d_blender", *arguments]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | ascii_only, capture_output=True)
    assert (done.returncode, done.stderr[:7]) == (1, b"Error: ")
    assert words in done.stderr.decode()
    assert [each.name for each in tmp_path.iterdir()] == ["p.txt"]
