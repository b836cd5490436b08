"""Download everything that set-up installs, for computers with no network."""

import argparse
from pathlib import Path

from wheel_index import PLATFORMS, PYTHONS, download, errors_as_messages, resolve, this_platform

from ldm3d_blender.runtime.venv import REQUIREMENTS

# The default index has CUDA on Linux and Metal on macOS, but only the CPU on Windows.
DEFAULT_BACKENDS = {"windows-x64": "cu130"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", choices=PYTHONS, required=True, help="Blender 4 has 3.11; 5.1 on, 3.13")
    parser.add_argument("--platform", choices=PLATFORMS, help="default: this computer's")
    parser.add_argument(
        "--torch-backend",
        help="cpu, cu126 (GTX 10 or older), rocm7.2, xpu... (default: CUDA 13, or Metal on macOS)",
    )
    arguments = parser.parse_args()
    target = arguments.platform or this_platform()
    backend = arguments.torch_backend or DEFAULT_BACKENDS.get(target)
    options = [f"--torch-backend={backend}"] if backend else []
    wheels = resolve(REQUIREMENTS.read_text("utf-8").splitlines(), target, arguments.python, options)
    for wheel in wheels:
        download(wheel, arguments.folder)
    size = sum((arguments.folder / wheel.name).stat().st_size for wheel in wheels)
    print(f"{len(wheels)} wheels ({size / 1e9:.2f} GB) for {target} are in {arguments.folder}")


if __name__ == "__main__":
    with errors_as_messages():
        main()
