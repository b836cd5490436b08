"""The built zip, in a Blender that has nothing else and cannot see the checkout."""

import hashlib
import json
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from scripts.wheel_index import this_platform
from tests.gltf import validate
from tests.packaging.installs import BLENDERS, ROOT, new_environment, run, script, slow

pytestmark = [slow, pytest.mark.skipif(not shutil.which("npm"), reason="building the zips needs npm")]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dïst folder")
    script("build_extension.py", "-o", folder)
    return folder


@pytest.fixture
def archive(repository):
    (built,) = repository.glob(f"*{this_platform().replace('-', '_')}.zip")
    return built


def test_the_repository_offers_each_platform_its_own_zip(repository):
    pinned = tomllib.loads((ROOT / "wheels" / "pinned.toml").read_text())
    listed = json.loads((repository / "index.json").read_text("utf-8"))["data"]
    assert sorted(entry["platforms"] for entry in listed) == [[platform] for platform in sorted(pinned)]
    for entry in listed:
        path = repository / entry["archive_url"]
        assert entry["archive_hash"] == f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"
        assert entry["python_versions"] == ["3.11", "3.13"]
        with zipfile.ZipFile(path) as content:
            names = set(content.namelist())
            wheels = {name: content.read(name) for name in names if name.endswith(".whl")}
        digests = {hashlib.sha256(wheel).hexdigest() for wheel in wheels.values()}
        for name, digest in pinned[entry["platforms"][0]].items():
            if name.startswith(("pillow", "uv")):
                assert digest in digests
                continue
            with zipfile.ZipFile(ROOT / "wheels" / name) as wheel:
                folder = name.split("-")[3].replace("abi3", "none")
                assert {f"libraries/{folder}/{each}" for each in wheel.namelist() if each[-1] != "/"} <= names
        assert len(digests) == 3
        assert ("libraries/visual_cpp/msvcp140.dll" in names) == (entry["platforms"] == ["windows-x64"])
        assert path.stat().st_size < 120e6
        # Blender 4.2.0 installs the last by name, whatever its Python.
        assert "cp311" in max(name for name in wheels if "pillow" in name)
        assert {"LICENSE", "viewer/vendor/LICENSE", "viewer/vendor/build/three.module.js"} <= names
        assert not [name for name in names if "__pycache__" in name]


@pytest.mark.parametrize(("python", "bpy"), BLENDERS)
def test_the_zip_installs_and_works(python, bpy, archive, tiny_model, tiny_wheels, tmp_path):
    programs = new_environment(tmp_path / "blender", python, bpy)
    profile = tmp_path / "prófile folder"
    profile.mkdir()
    output = run(
        *(programs / "python", "-I", Path(__file__).with_name("use_extension.py")),
        *(archive, tiny_model, "--wheels", tiny_wheels),
        cwd=tmp_path,
        BLENDER_USER_RESOURCES=profile,
        LDM3D_PYTHON=sys.executable,
    )
    assert "The extension works." in output
    assert "Traceback" not in output
    assert "policy violation" not in output.lower()
    validate(tmp_path / "example.glb")
    validate(tmp_path / "generated.glb")
