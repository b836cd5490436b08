"""Batches that share a folder, are killed, or are run again after a change.

The engine is slow to start and beside the point here, so a task that saves noise stands in for it.
"""

import shutil
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ldm3d_blender.api import panoramas
from ldm3d_blender.api.panoramas import objects
from ldm3d_blender.cli.batch import claims
from ldm3d_blender.cli.batch.prompts import read_prompts
from ldm3d_blender.cli.batch.recipes import RECIPE_FILE
from ldm3d_blender.cli.main import main
from ldm3d_blender.errors import UserError
from ldm3d_blender.files import locks
from ldm3d_blender.gltf.glb import Glb
from ldm3d_blender.jobs.runner import Pause, Runner
from ldm3d_blender.panorama import library, store
from ldm3d_blender.panorama.rgbd import Origin, Rgbd
from ldm3d_blender.settings import MachineSettings
from tests.conftest import ROOT
from tests.gltf import read_gltf, validate
from tests.waiting import wait_until

ONE = "generate", "a hall", "--variations", 1, "-o", "all"
WORLD = *ONE, "--glb", "--mesh", "sphere", "--triangles", 5000
# As every version has named it.
HALL = Path("all", "a-hall-ea100c71")
NOISE = np.random.default_rng(0)


def save_noise(machine, settings, output):
    yield Pause(0)
    color = NOISE.integers(0, 256, (32, 64, 3), np.uint8)
    depth = np.abs(np.linspace(-1, 1, 32, dtype=np.float32))[:, None].repeat(64, axis=1)
    origin = Origin("generate", prompt=settings.prompt, model="Intel/ldm3d-pano")
    store.save(Rgbd(color, depth, origin=origin), output)


def run_until_let_go(folder):
    """As another process: a batch of three, each of which takes until the file `go` exists."""

    def slowly(machine, settings, output):
        print(settings.prompt, flush=True)
        while not Path(folder, "go").exists():
            yield Pause(0)
        yield from save_noise(machine, settings, output)

    panoramas.generate = slowly
    sys.exit(main(["generate", "--prompts", f"{folder}/p.txt", "-o", f"{folder}/all"], MachineSettings()))


@pytest.fixture(autouse=True)
def no_engine(monkeypatch):
    monkeypatch.setattr(panoramas, "generate", save_noise)


@pytest.fixture
def start_batch(cli):
    """Starts another process on p.txt, and returns it with the first prompt that it took."""
    Path("p.txt").write_text("one\ntwo\nthree\n")
    code = "import sys; from tests.cli.test_batch import run_until_let_go as run; run(sys.argv[1])"
    started = []

    def start():
        command = [sys.executable, "-c", code, Path.cwd()]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT))
        return started[-1], started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()


def prompts_made():
    return sorted(store.read_record(folder).origin.prompt for folder in Path("all").iterdir())


def test_two_batches_share_the_work(start_batch):
    (first, one), (second, two) = start_batch(), start_batch()
    Path("go").touch()
    rest = [each.stdout.read().split() for each in (first, second)]
    assert (first.wait(), second.wait()) == (0, 0)
    assert [one, two, *rest[0], *rest[1]] == ["one", "two", "three"]
    assert prompts_made() == ["one", "three", "two"]


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_killed_batchs_prompt_is_picked_up(cli, start_batch, monkeypatch, elsewhere):
    killed, _ = start_batch()
    killed.kill()
    killed.wait()
    if elsewhere:
        monkeypatch.setattr(locks, "_machine", lambda: b"another machine")
    monkeypatch.setattr(claims, "LEASE_SECONDS", 0.5 if elsewhere else 1e9)
    said = cli("generate", "--prompts", "p.txt", "-o", "all").err
    assert (said.count(" making all"), prompts_made()) == (3, ["one", "three", "two"])


def test_a_living_claim_holds_on_a_drive_without_locks(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "try_lock", lambda file: False)
    monkeypatch.setattr(claims, "RENEW_SECONDS", 0.01)
    # Every look is a whole lease after the last.
    monkeypatch.setattr(claims, "LEASE_SECONDS", 0)
    rival = claims.Claims()
    with claims.Claims().take(tmp_path / "a") as is_held:
        (claim,) = tmp_path.iterdir()
        for _ in range(3):
            with rival.take(tmp_path / "a") as is_taken:
                assert (is_held, is_taken) == (True, False)
            seen = claim.read_bytes()
            wait_until(lambda seen=seen: claim.read_bytes() != seen)
    assert not any(tmp_path.iterdir())


def test_many_takers_of_an_abandoned_claim_never_work_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "RETRY_SECONDS", 0)
    (tmp_path / ".a.claim0").write_bytes(locks._machine())
    made = []

    def make(index):
        if not made:
            yield Pause(time.monotonic() + 0.2)
            made.append(index)

    runs = [
        threading.Thread(target=Runner().run, args=[claims.share([tmp_path / "a"], make)]) for _ in "123456"
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        for run in runs:
            step(run)
    assert made == [0]


def test_a_folder_without_a_recipe_hash_is_judged_by_its_models_name(cli, tmp_path):
    cli(*ONE)
    (HALL / RECIPE_FILE).unlink()
    assert "already made" in cli(*ONE).err
    assert "already made" not in cli(*ONE, "--pano-folder", tmp_path).err


def test_another_model_makes_another_panorama_but_a_copy_of_it_does_not(cli):
    weights = Path("model/unet/weights.safetensors")
    weights.parent.mkdir(parents=True)
    weights.write_bytes(b"first")
    shutil.copytree("model", "mounted")
    assert "already made" not in cli(*ONE, "--pano-folder", "model").err
    assert "already made" in cli(*ONE, "--pano-folder", "mounted").err
    weights.write_bytes(b"tuned")
    assert "already made" not in cli(*ONE, "--pano-folder", "model").err
    assert "already made" in cli(*ONE, "--pano-folder", "model").err
    assert prompts_made() == ["a hall"] * 2


@pytest.mark.parametrize("damage", ["emptied", "cut short", "no depth"])
def test_a_damaged_panorama_is_made_again_and_nothing_in_it_is_deleted(cli, damage):
    cli(*ONE)
    for path in {"emptied": list(HALL.iterdir()), "no depth": [HALL / store.DEPTH]}.get(damage, []):
        path.unlink()
    if damage == "cut short":
        (HALL / store.COLOR).write_bytes((HALL / store.COLOR).read_bytes()[:-500])
    left = len(list(HALL.iterdir()))
    assert "already made" not in cli(*ONE).err
    assert store.load(HALL).color.shape == (32, 64, 3)
    assert len(list(Path("all").glob("*damaged*/*"))) == left


def test_a_world_follows_its_settings_and_its_panorama(cli):
    world = HALL.with_suffix(".glb")
    cli(*WORLD)
    assert "Wrote" not in cli(*WORLD).err
    cli(*WORLD, "--collision")
    assert any("ldm3d_collider" in node.get("extras", {}) for node in read_gltf(world)["nodes"])
    assert "Quest 2" in cli(*WORLD, "--collision", "--target", "quest2").err
    shutil.rmtree(HALL)
    assert "Wrote" in cli(*WORLD, "--collision", "--target", "quest2").err
    world.write_bytes(b"")
    cli(*WORLD)
    validate(world)


def test_a_world_that_the_artist_changed_is_never_rebuilt_unasked(cli):
    world = HALL.with_suffix(".glb")
    cli(*WORLD)
    glb = Glb.read(world)
    glb.all("nodes")[0]["name"] = "Mine"
    glb.write(world)
    assert "has been edited" in cli(*WORLD).err
    assert "--overwrite" in cli(*WORLD, "--collision", code=1).err
    assert read_gltf(world).node("Mine")
    assert "Wrote" in cli(*WORLD, "--overwrite").err


def test_rich_text_is_refused_by_name(tmp_path):
    (tmp_path / "p.txt").write_text("{\\rtf1\\ansi\\ansicpg1252\\cocoartf2761\n\\f0\\fs24 a hall\\\na barn}")
    with pytest.raises(UserError, match=r"RTF.*plain text"):
        read_prompts(tmp_path / "p.txt")


def test_a_place_that_would_be_ignored_is_refused(cli):
    assert "Add --glb" in cli(*ONE, "--place", "outdoor", code=1).err


@pytest.mark.parametrize("fails", [False, True])
def test_a_batch_finds_objects_as_a_single_world_does(cli, monkeypatch, data_folder, fails):
    def find(machine, source, output):
        yield Pause(0)
        if fails:
            raise UserError("Memory ran out.", "Close other programs.")
        store.save(replace(store.load(source), objects=np.ones((4, 8), np.uint16)), output)
        return output

    def generate(machine, settings, output):
        output = output or library.location(data_folder) / "new"
        yield from save_noise(machine, settings, output)
        return output

    monkeypatch.setattr(objects, "can_find_objects", lambda _: True)
    monkeypatch.setattr(objects, "find_objects", find)
    monkeypatch.setattr(panoramas, "generate", generate)
    for folder, arguments in ((HALL, ONE), (Path("one"), ("generate", "a hall", "-o", "one"))):
        assert ("No objects were found" in cli(*arguments).err) == fails
        assert store.load_objects(folder) is None if fails else store.load_objects(folder).all()
        assert store.read_record(folder).origin.prompt == "a hall" and not library.folders(data_folder)
    assert "already made" in cli(*ONE).err
