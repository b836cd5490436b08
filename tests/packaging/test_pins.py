"""The versions in pyproject.toml, the runtime's pins, the bundled wheels and the manifest agree."""

import re
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from uv import find_uv_bin

from ldm3d_blender.runtime import builds, venv
from tests.packaging.installs import PYPROJECT, ROOT, run, slow

PINS = [Requirement(line) for line in venv.REQUIREMENTS.read_text().splitlines() if not line.startswith("#")]
BUNDLED = tomllib.loads((ROOT / "wheels" / "pinned.toml").read_text())
GPU_LIBRARY = re.compile("nvidia-|cuda-|triton")


def pinned_versions(name):
    return {str(pin.specifier).removeprefix("==") for pin in PINS if pin.name == name.replace("_", "-")}


def test_the_runtime_has_every_dependency_but_bpy():
    for wanted in map(Requirement, PYPROJECT["project"]["dependencies"]):
        versions = pinned_versions(wanted.name)
        if wanted.name == "bpy":
            assert not versions
        else:
            in_step = versions and all(version in wanted.specifier for version in versions)
            assert in_step, f"{wanted}: run scripts/pin_requirements.py"


def test_pins_are_exact_and_leave_gpu_libraries_to_torch():
    for pin in PINS:
        assert [each.operator for each in pin.specifier] == ["=="]
        assert not GPU_LIBRARY.match(pin.name)


@pytest.mark.parametrize("platform", ["windows-x64", "macos-arm64", "linux-x64"])
def test_bundled_wheels_are_the_tested_versions_for_both_pythons(platform):
    wheels = [name.split("-") for name in BUNDLED[platform]]
    for name, version, *_ in wheels:
        tested = f"{name}=={version}" in PYPROJECT["dependency-groups"]["dev"]
        assert tested or {version} == pinned_versions(name), f"{name}: run scripts/fetch_wheels.py --repin"
    for abi in ("cp311", "cp313"):
        usable = sorted(name for name, _, _, tag, _ in wheels if tag in (abi, "abi3", "none"))
        assert usable == sorted(
            [
                "cffi",
                "cryptography",
                "filelock",
                "opencv_python_headless",
                "openimageio",
                "pillow",
                "pycparser",
                "pypatchmatch",
                "segno",
                "uv",
            ]
        )


def test_the_manifest_has_the_projects_version():
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text("utf-8"))
    assert manifest["version"] == PYPROJECT["project"]["version"]


@slow
@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize(
    "platform", ["x86_64-manylinux_2_28", "x86_64-pc-windows-msvc", "aarch64-apple-darwin"]
)
def test_pins_are_the_whole_tree_and_have_wheels(platform, python, tmp_path):
    lock = tmp_path / "pylock.toml"
    options = ["--no-build", "--python-platform", platform, "--python-version", python, "-o", lock]
    run(find_uv_bin(), "pip", "compile", venv.REQUIREMENTS, *options, MACOSX_DEPLOYMENT_TARGET="14.0")
    packages = tomllib.loads(lock.read_text())["packages"]
    for package in packages:
        assert GPU_LIBRARY.match(package["name"]) or package["version"] in pinned_versions(package["name"])
    if sys.platform == "linux" and "linux" in platform:
        size = sum(package["wheels"][0]["size"] for package in packages)
        assert builds.download_bytes(builds.STANDARD) == pytest.approx(size, rel=0.1)
