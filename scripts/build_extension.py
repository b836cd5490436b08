"""Build the extension's zip for each platform, and the index.json that makes their folder a repository."""

import argparse
import fnmatch
import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from fetch_wheels import fetch, fetch_visual_cpp
from wheel_index import PLATFORMS, errors_as_messages, this_platform

from ldm3d_blender.errors import UserError
from ldm3d_blender.files import staged
from ldm3d_blender.runtime import visual_cpp
from ldm3d_blender.viewer.three import vendor_three

ROOT = Path(__file__).parents[1]
MANIFEST = ROOT / "blender_manifest.toml"


def build(targets: list[str], output: Path) -> list[Path]:
    """Returns the zips. The index lists only these: Blender allows one version of an extension in it."""
    with tempfile.TemporaryDirectory() as scratch:
        node_modules, repository = _install_three(Path(scratch)), Path(scratch) / "repository"
        repository.mkdir()
        for target in targets:
            _stage_package(package := Path(scratch) / target, node_modules)
            _stage_wheels(package, target)
            if target.startswith("windows"):
                _stage_visual_cpp(package / visual_cpp.BUNDLED.relative_to(visual_cpp.BUNDLED.parents[1]))
            _blender_ext(
                "build", "--split-platforms", f"--source-dir={package}", f"--output-dir={repository}"
            )
        _blender_ext("server-generate", f"--repo-dir={repository}")
        zips = sorted(repository.glob("*.zip"))
        for built in [*zips, repository / "index.json"]:
            with staged(output / built.name) as partial:
                shutil.copyfile(built, partial)
    return [output / built.name for built in zips]


def _install_three(folder: Path) -> Path:
    """Returns a node_modules of its own: leaving out the test tools would delete them from the checkout's."""
    npm = shutil.which("npm")
    if npm is None:
        raise UserError("npm is needed to bring in three.js for the headset preview.", "Install Node.js.")
    shutil.copy(ROOT / "package.json", folder)
    options = ["--no-package-lock", "--omit=dev", "--ignore-scripts", "--no-audit", "--prefer-offline"]
    _run([npm, "install", *options], folder)
    return folder / "node_modules"


def _stage_package(package: Path, node_modules: Path) -> None:
    ignored = shutil.ignore_patterns("__pycache__", ".*", "vendor")
    shutil.copytree(ROOT / "ldm3d_blender", package, ignore=ignored)
    vendor_three(node_modules, package / "viewer" / "vendor")
    shutil.copy(ROOT / "LICENSE", package)


def _stage_wheels(package: Path, target: str) -> None:
    """Blender installs listed wheels on one path for all add-ons, so the worker's are unpacked apart."""
    (package / "wheels").mkdir()
    for wheel in fetch(target):
        name, _, _, abi, _ = wheel.name.split("-")
        if name in ("pillow", "uv"):
            shutil.copy(wheel, package / "wheels" / _bundled_name(wheel))
        else:
            shutil.unpack_archive(wheel, package / "libraries" / abi.replace("abi3", "none"), "zip")
    listed = json.dumps(sorted(f"./wheels/{each.name}" for each in (package / "wheels").iterdir()), indent=2)
    added = f"platforms = {json.dumps([target])}\nwheels = {listed}\n"
    (package / MANIFEST.name).write_text(added + MANIFEST.read_text("utf-8"), "utf-8")


def _stage_visual_cpp(folder: Path) -> None:
    """With numpy's list of licences, which has Microsoft's terms for it."""
    folder.mkdir()
    wanted = {
        visual_cpp.LIBRARY: "numpy.libs/msvcp140*.dll",
        "LICENSE.txt": "*.dist-info/licenses/LICENSE.txt",
    }
    with zipfile.ZipFile(fetch_visual_cpp()) as wheel:
        for name, pattern in wanted.items():
            (member,) = fnmatch.filter(wheel.namelist(), pattern)
            (folder / name).write_bytes(wheel.read(member))


def _bundled_name(wheel: Path) -> str:
    """Early Blender 4.2 ignores a wheel's Python and takes the name that sorts last: make that 3.11's."""
    return wheel.name.replace("-cp311-cp311-", "-2-cp311-cp311-").replace("-cp313-cp313-", "-1-cp313-cp313-")


def _blender_ext(*arguments: str) -> None:
    """Blender's own extension tool, which ships inside the bpy package and runs without it."""
    bpy = importlib.util.find_spec("bpy")
    if bpy is None or bpy.origin is None:
        raise UserError("The bpy package is needed to build the zips.", "Run this with `uv run`.")
    (tool,) = Path(bpy.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py")
    _run([sys.executable, str(tool), *arguments], ROOT)


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        raise UserError(done.stdout.decode(errors="replace"), "The zips were not built.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--this-platform", action="store_true", help="build only this computer's zip")
    only.add_argument("--platform", choices=PLATFORMS, help="build only this one")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", help="default: dist/")
    arguments = parser.parse_args()
    target = this_platform() if arguments.this_platform else arguments.platform
    for built in build([target] if target else list(PLATFORMS), arguments.output):
        print(f"{built} ({built.stat().st_size / 1e6:.0f} MB)")


if __name__ == "__main__":
    with errors_as_messages():
        main()
