"""Download the wheels that go inside the extension, as pinned in wheels/pinned.toml."""

import argparse
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from wheel_index import PLATFORMS, PYTHONS, Wheel, download, errors_as_messages, is_intact, resolve

from ldm3d_blender.errors import UserError
from ldm3d_blender.runtime.venv import REQUIREMENTS

FOLDER = Path(__file__).parents[1] / "wheels"
PINNED = FOLDER / "pinned.toml"
# What the extension imports under Blender's own Python, which has numpy already.
IMPORTED = (
    "cryptography",
    "filelock",
    "opencv-python-headless",
    "openimageio",
    "pillow",
    "pypatchmatch",
    "segno",
)
# Only for the signed copy of Microsoft's C++ library that it carries. See runtime/visual_cpp.py.
VISUAL_CPP_WHEEL = "numpy-2.6.0-cp313-cp313-win_amd64.whl"
VISUAL_CPP_SHA256 = "7fb5108428ca11eee17d8323ffaa75a9e3b27dcf5a24d59195eaecbbc7a7a6a3"


def fetch(target: str) -> list[Path]:
    """The wheels for the platform `target`, checked against their hashes. Downloads only what is missing."""
    return _fetched(tomllib.loads(PINNED.read_text("utf-8"))[target], target)


def fetch_visual_cpp() -> Path:
    return _fetched({VISUAL_CPP_WHEEL: VISUAL_CPP_SHA256}, "windows-x64", ["3.13"])[0]


def _fetched(hashes: dict[str, str], target: str, pythons: Sequence[str] = PYTHONS) -> list[Path]:
    if missing := [name for name, sha256 in hashes.items() if not is_intact(FOLDER / name, sha256)]:
        offered = _offered(["==".join(name.split("-")[:2]) for name in hashes], target, pythons)
        for name in missing:
            if name not in offered:
                raise UserError(f"The index no longer offers {name}.", "Run fetch_wheels.py --repin.")
            download(replace(offered[name], sha256=hashes[name]), FOLDER)
    return [FOLDER / name for name in hashes]


def repin() -> None:
    """Pin the versions that the runtime and the tests use."""
    wanted = [*IMPORTED, f"uv=={version('uv')}"]
    lines = ["# File names and SHA-256 hashes. Written by `uv run scripts/fetch_wheels.py --repin`."]
    for target in PLATFORMS:
        offered = _offered(wanted, target, PYTHONS, f"--constraints={REQUIREMENTS.as_uri()}")
        names = sorted(name for name in offered if not name.startswith("numpy-"))
        lines += ["", f"[{target}]", *(f'"{name}" = "{offered[name].sha256}"' for name in names)]
    PINNED.write_text("\n".join(lines) + "\n", "utf-8", newline="\n")


def _offered(requirements: list[str], target: str, pythons: Sequence[str], *options: str) -> dict[str, Wheel]:
    wheels = (each for python in pythons for each in resolve(requirements, target, python, options))
    return {each.name: each for each in wheels}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repin", action="store_true", help="first rewrite the list from the project's pins")
    if parser.parse_args().repin:
        repin()
    for target in PLATFORMS:
        print(f"{target}: {len(fetch(target))} wheels")


if __name__ == "__main__":
    with errors_as_messages():
        main()
