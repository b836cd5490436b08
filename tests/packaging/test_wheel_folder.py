"""A studio fills a folder on a connected computer, and sets up from it on one that is not."""

import sys

import pytest

from ldm3d_blender.progress import SILENT
from ldm3d_blender.runtime import venv
from tests.packaging.installs import script
from tests.runtime.package_index import serving

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="torch for Windows is on another index")


@pytest.fixture
def index(tiny_wheels, tmp_path, monkeypatch):
    with serving(tiny_wheels, monkeypatch) as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
        yield index


def test_a_filled_folder_is_enough_to_set_up(index, tmp_path, data_folder):
    folder = tmp_path / "our whéels"
    script("fill_wheel_folder.py", folder, "--python", PYTHON)
    index.is_down = True
    venv.install(data_folder, SILENT, folder, offline=True)
    assert venv.state(data_folder) == "ready"


def test_filling_again_fetches_only_what_is_damaged(index, tmp_path):
    script("fill_wheel_folder.py", tmp_path / "wheels", "--python", PYTHON)
    (damaged,) = (tmp_path / "wheels").glob("torch-*")
    damaged.write_text("cut short")
    index.fetched.clear()
    script("fill_wheel_folder.py", tmp_path / "wheels", "--python", PYTHON)
    assert [path for path in index.fetched if path.endswith(".whl")] == [f"/{damaged.name}"]
    assert damaged.read_bytes() == (index.wheels / damaged.name).read_bytes()


def test_the_folder_is_for_the_platform_and_python_asked_for(index, tmp_path):
    for python in ("3.11", "3.13"):
        script("fill_wheel_folder.py", tmp_path / python, "--python", python, "--platform", "macos-arm64")
    old, new = ({path.name for path in (tmp_path / python).glob("numpy-*")} for python in ("3.11", "3.13"))
    assert len(old) == len(new) == 1
    assert old != new
