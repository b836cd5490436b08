"""The command line, installed outside the checkout."""

import sys
import zipfile

import pytest
from uv import find_uv_bin

from tests.gltf import validate
from tests.packaging.installs import ROOT, new_environment, run, slow

pytestmark = slow


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built through the source archive, so that both are complete."""
    folder = tmp_path_factory.mktemp("built")
    run(find_uv_bin(), "build", ROOT, "--out-dir", folder)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture
def git_url():
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


def test_the_wheel_holds_every_file_of_the_package(wheel):
    package = ROOT / "ldm3d_blender"
    files = {path.relative_to(ROOT) for path in package.rglob("*") if path.is_file()}
    wanted = {path.as_posix() for path in files if not {"__pycache__", "vendor", ".DS_Store"} & {*path.parts}}
    with zipfile.ZipFile(wheel) as content:
        assert wanted - {*content.namelist()} == set()


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_a_prompt_becomes_a_glb(source, request, tiny_model, tmp_path, monkeypatch):
    monkeypatch.delenv("LDM3D_PYTHON", raising=False)
    programs = new_environment(tmp_path / "env", sys.executable, request.getfixturevalue(source))
    options = ["--model", tiny_model, "--steps", "2", "--seed", "1", "-o", "world.glb"]
    run(programs / "ldm3d-blender", "generate", "a quiet café", *options, cwd=tmp_path)
    validate(tmp_path / "world.glb")
