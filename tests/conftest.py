import json
import os
import subprocess
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    """Keeps every test, and every process it starts, out of the user's own data folder."""
    folder = tmp_path_factory.mktemp("data földer")
    monkeypatch.setenv("LDM3D_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    """Reference outputs and other people's panoramas, which cannot be redistributed."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("no reference material beside the checkout")
    return folder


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
