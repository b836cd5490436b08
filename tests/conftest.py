import atexit
import importlib.util
import json
import logging
import os
import random
import secrets
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from uv import find_uv_bin

from ldm3d_blender.jobs import client
from tests.launchers import launcher_with

ROOT = Path(__file__).parents[1]


def pytest_sessionfinish(session):
    """bpy can hang while it unloads from a process that has done much else."""

    def leave():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(session.exitstatus)

    if "bpy" in sys.modules:
        atexit.register(leave)


@pytest.fixture(scope="session", autouse=True)
def same_on_every_run(tmp_path_factory):
    """For every process that is started, by a module's fixtures too."""
    seeded = "import random, secrets; secrets.randbelow = random.Random(0).randrange"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "_LAUNCHER", launcher_with(seeded, tmp_path_factory.mktemp("seeded")))
        patch.setenv("LDM3D_HOME", str(tmp_path_factory.mktemp("data of fixtures")))
        # A scheme that is refused before any socket opens, so that no test downloads the Fast upscaler.
        patch.setenv("LDM3D_FAST_URL", "nowhere://")
        yield


@pytest.fixture(autouse=True)
def same_random_seeds(monkeypatch):
    """Where no seed is given, the same ones are picked on every run, here as in a worker."""
    monkeypatch.setattr(secrets, "randbelow", random.Random(1).randrange)


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    """Keeps every test, and every process it starts, out of the user's own data folder."""
    folder = tmp_path_factory.mktemp("data földer")
    monkeypatch.setenv("LDM3D_HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def forget_gltf_handlers():
    """A glTF export that fails leaves its log attached to that test's output, which is then closed."""
    yield
    for name in ("glTFImporter", "glTFImporter_errors"):
        logging.getLogger(name).handlers.clear()


@pytest.fixture(scope="session")
def shared():
    """Reference outputs and other people's panoramas, which cannot be redistributed."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("no reference material beside the checkout")
    return folder


@pytest.fixture(scope="session")
def node_modules():
    if not (ROOT / "node_modules" / "three").is_dir():
        pytest.skip("needs `npm install`")
    return ROOT / "node_modules"


@pytest.fixture(scope="session")
def walkthrough(shared):
    """Runs the independent scoring tool and returns the JSON that it prints, if any."""
    script = shared / "tools" / "walkthrough.py"
    python = os.environ.get("WALKTHROUGH_PYTHON")
    command = [python, script] if python else [find_uv_bin(), "run", "--quiet", "--script", script]

    def run(*arguments):
        done = subprocess.run([*command, *map(str, arguments)], check=True, stdout=subprocess.PIPE)
        return json.loads(done.stdout) if done.stdout else None

    return run


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """Folders with tiny random checkpoints, made in another process so that this one need not load torch."""
    if not importlib.util.find_spec("torch"):
        pytest.skip("this Python has no torch")
    folder = tmp_path_factory.mktemp("tiny mödels")
    code = (
        "import pathlib, sys; from tests.engine.checkpoints import tiny_pano, tiny_sr; "
        "root = pathlib.Path(sys.argv[1]); tiny_pano(root / 'pano'); tiny_sr(root / 'sr')"
    )
    subprocess.run([sys.executable, "-c", code, folder], check=True, cwd=ROOT, capture_output=True)
    return SimpleNamespace(pano=str(folder / "pano"), sr=str(folder / "sr"))


@pytest.fixture(scope="session")
def segment_anything():
    """The folder of the trained model, where the hub serves it or its cache has it."""
    hub = pytest.importorskip("huggingface_hub")
    from ldm3d_blender.catalog import OBJECTS

    try:
        return Path(
            hub.snapshot_download(
                OBJECTS.repo, revision=OBJECTS.revision, allow_patterns=["config.json", "*.safetensors"]
            )
        )
    except OSError as error:
        pytest.skip(f"Segment Anything is not served here: {error}")
