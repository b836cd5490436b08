"""The commands that run a model, on tiny random ones."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.cli.batch.prompts import read_prompts
from ldm3d_blender.errors import UserError
from ldm3d_blender.jobs.protocol import Progress
from ldm3d_blender.jobs.runner import Task
from ldm3d_blender.panorama import library, store
from tests.engine.depth_anything import tiny_depth_anything
from tests.gltf import validate


@pytest.fixture
def stages(monkeypatch):
    """Every stage that a job enters. The terminal shows only those that last until it next looks."""
    entered, hear = [], Task.hear

    def note(task, event):
        if isinstance(event, Progress) and entered[-1:] != [event.stage]:
            entered.append(event.stage)
        hear(task, event)

    monkeypatch.setattr(Task, "hear", note)
    return entered


def test_a_prompt_becomes_a_world_and_its_panorama_is_kept(cli, tiny_models, data_folder):
    prompt = "a café; $(rm -rf) " + "very " * 80
    flags = "--model", tiny_models.pano, "--steps", 1, "--triangles", 5000
    said = cli("generate", prompt, "-o", "a.glb", *flags).err
    validate("a.glb")
    (folder,) = library.folders(data_folder)
    origin = store.read_record(folder).origin
    assert origin.prompt.strip() == prompt.strip()
    assert f"Seed {origin.settings['seed']}" in said
    assert "77" in said


def test_a_file_of_prompts_loads_once_and_a_rerun_skips_what_is_done(cli, tiny_models, stages):
    Path("p.txt").write_text("a hall\n")
    flags = "--prompts", "p.txt", "-o", "all", "--model", tiny_models.pano, "--steps", 1, "--seed", 5
    cli("generate", *flags, "--variations", 2)
    assert (stages.count("Starting the engine"), stages.count("Loading the model")) == (2, 1)
    stages.clear()
    made = {folder: store.read_record(folder) for folder in Path("all").iterdir()}
    assert sorted(record.origin.settings["seed"] for record in made.values()) == [5, 6]
    Path("p.txt").write_text("# now with a comment\n\na hall\n")
    again = cli("generate", *flags, "--variations", 2, "--glb", "--mesh", "sphere", "--triangles", 5000).err
    assert (again.count("already made"), stages.count("Starting the engine")) == (2, 0)
    assert sorted(Path("all").glob("*.glb")) == sorted(folder.with_suffix(".glb") for folder in made)


def test_a_batch_above_1k_loads_each_model_once_and_shares_its_seeds(cli, tiny_models, stages):
    models = "--pano-folder", tiny_models.pano, "--sr-folder", tiny_models.sr
    cli("generate", "a hall", "--variations", 2, "--resolution", "2k", "--steps", 1, "-o", "all", *models)
    assert stages.count("Loading the model") == 2
    large = [store.read_record(folder) for folder in Path("all").glob("*-2k")]
    assert [record.width for record in large] == [2048, 2048]
    for record in large:
        small = store.read_record(Path("all", record.origin.parent))
        assert small.origin.settings["seed"] == record.origin.settings["seed"]


@pytest.mark.parametrize(
    "data",
    [
        b"a b\nc\xc3\xa9",
        b"a b\nce\xcc\x81",
        b"\xef\xbb\xbfa b\r\nc\xc3\xa9\r\n",
        b"\n a\xc2\xa0 b\t\r\r#x\rc\xc3\xa9\n\n",
    ],
)
def test_prompts_read_the_same_however_they_were_saved(tmp_path, data):
    (tmp_path / "p.txt").write_bytes(data)
    assert read_prompts(tmp_path / "p.txt") == ["a b", "cé"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_prompts_in_another_encoding_are_refused_by_name(tmp_path, encoding):
    (tmp_path / "p.txt").write_text("a café", encoding=encoding)
    with pytest.raises(UserError, match="not UTF-8"):
        read_prompts(tmp_path / "p.txt")


def test_a_flat_pair_is_upscaled_and_says_that_it_is_flat(cli, room, tiny_models):
    for name, path in zip(("c.png", "d.png"), room, strict=True):
        Image.open(path).crop((0, 20, 50, 61)).save(name)
    cli("upscale", "c.png", "d.png", "-o", "big", "--model", tiny_models.sr, "--steps", 1, "--scale", 2)
    big = store.load(Path("big"))
    assert (big.projection, big.color.shape, big.depth.shape) == ("flat", (82, 100, 3), (82, 100))
    assert "flat picture" in cli("build", "big", "-o", "a.glb", code=1).err


def test_repaint_changes_only_where_it_was_told_to_look(cli, room, tiny_models):
    cli("build", *room, "-o", "before")
    flags = "--model", tiny_models.pano, "--steps", 1
    cli("repaint", "a door", "before", "-o", "after", "--look", 90, 0, 30, *flags)
    before, after = store.load(Path("before")), store.load(Path("after"))
    rows, columns = np.nonzero((before.color != after.color).any(axis=-1))
    assert np.allclose((rows.mean(), columns.mean()), (63.5, 191.5), atol=2)
    assert after.origin.parent == "before"


def test_build_estimates_depth_when_the_model_is_at_hand(cli, room, tmp_path):
    tiny_depth_anything(tmp_path / "depth model")
    cli("build", room[0], "-o", "folder", "--depth-folder", tmp_path / "depth model")
    assert store.read_record(Path("folder")).origin.operation == "estimate"


def test_doctor_reports_and_never_passes_the_wrong_weights(cli, tiny_models):
    said = cli("doctor", "--verify", "--model", tiny_models.pano, code=1)
    assert "(cpu)" in said.out
    assert "not downloaded (4.3 GB" in said.out
    assert "does not give the published figures" in said.err
