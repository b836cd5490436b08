"""Rewrite the runtime's pins from pyproject.toml: uv run scripts/pin_requirements.py [--upgrade]"""

import argparse
import re
import subprocess
import tempfile
import tomllib
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).parents[1]
REQUIREMENTS = ROOT / "ldm3d_blender" / "jobs" / "requirements.txt"
HEADER = """\
# Written by `uv run scripts/pin_requirements.py`.
# GPU libraries are left out: each build of torch (CUDA, ROCm, XPU) names the ones that it needs.
"""
GPU_LIBRARY = re.compile(r"nvidia-|cuda-|triton")


def resolve(upgrade: bool) -> list[str]:
    """Pins, with markers, for every platform and Python. Without `upgrade`, those that still fit stay."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = [each for each in project["dependencies"] if not each.startswith("bpy")]
    with tempfile.TemporaryDirectory() as scratch:
        pins = Path(scratch) / "pins.txt"
        if not upgrade:
            pins.write_bytes(REQUIREMENTS.read_bytes())
        options = ["--universal", "--python-version=3.11", "--no-header", "--no-annotate", "--quiet"]
        command = [find_uv_bin(), "pip", "compile", "-", *options, "--output-file", str(pins)]
        subprocess.run(command, input="\n".join(wanted), text=True, check=True)
        return [line for line in pins.read_text("utf-8").splitlines() if not GPU_LIBRARY.match(line)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--upgrade", action="store_true", help="take the newest versions that fit")
    pins = resolve(parser.parse_args().upgrade)
    REQUIREMENTS.write_text(HEADER + "\n".join(pins) + "\n", "utf-8", newline="\n")


if __name__ == "__main__":
    main()
