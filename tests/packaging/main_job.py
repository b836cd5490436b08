"""Take one platform's zip through the main job, as a new user whose name has accents. Run by hand:

    python -m tests.packaging.main_job FOLDER --platform windows-x64 --python WINDOWS_PYTHON

It builds the zip, installs it in a bare bpy, sets up from a folder of the real wheels, generates at 4K,
previews and exports, and gives every GLB to Khronos's validator. All of it happens in FOLDER, and a rerun
reuses the downloads.
"""

import argparse
import json
import re
import shutil
import sys
from pathlib import Path

from uv import find_uv_bin

from ldm3d_blender.runtime.venv import REQUIREMENTS
from scripts.random_upscaler import write_upscaler
from scripts.wheel_index import PLATFORMS, download, resolve, this_platform
from tests.gltf import validate
from tests.packaging.installs import BLENDERS, run, script

USER = "José Müller"
# Run by the target's Python, as only that can spell its own system's paths.
AS_USER = """
import json, os, subprocess, sys
paths, command = json.load(open("launch.json"))
variables = {name: os.path.abspath(path) for name, path in paths.items()}
kept = {name: value for name, value in os.environ.items() if not name.startswith("LDM3D_")}
sys.exit(subprocess.call([os.path.abspath(command[0]), *command[1:]], env=kept | variables))
"""


def parse():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=lambda path: Path(path).absolute())
    parser.add_argument("--platform", choices=PLATFORMS, default=this_platform())
    text = "that platform's Python 3.11 or 3.13, or a program that runs it under Wine"
    parser.add_argument(
        "--python", type=lambda path: Path(path).absolute(), default=sys.executable, help=text
    )
    parser.add_argument("--model", type=Path, help="default: a tiny one with random weights")
    parser.add_argument(
        "--pictures", type=Path, nargs=2, default=[], help="a colour and a depth to build too"
    )
    parser.add_argument("--fast", type=Path, help="the Fast upscaler; default: a tiny random one")
    parser.add_argument("--objects", type=Path, help="Segment Anything's folder; default: none")
    parser.add_argument("--steps", default="2")
    parser.add_argument("--prompt", default="a quiet café")
    parser.add_argument("--engine-python", type=Path, help="a Python with torch, in place of Set Up")
    text = "for the runtime, in place of its pin. Wine lacks crealf, which numpy 2 calls: give 1.26.4"
    parser.add_argument("--numpy", metavar="VERSION", help=text)
    return parser.parse_args()


def main():
    arguments = parse()
    folder, platform = arguments.folder, arguments.platform
    folder.mkdir(parents=True, exist_ok=True)

    def python(*words):
        return run(arguments.python, *words, cwd=folder, LC_ALL="C.UTF-8", seconds=3600)

    version = python("-c", "import sys; print('%d.%d' % sys.version_info[:2])").split()[-1]
    print(script("build_extension.py", "--platform", platform, "-o", folder / "dist"), end="", flush=True)
    (archive,) = folder.glob("dist/*.zip")

    # The base Python may have packages that would hide one missing from the zip.
    python("-m", "venv", "--without-pip", "blender")
    is_windows = platform.startswith("windows")
    packages = folder / "blender" / ("Lib" if is_windows else f"lib/python{version}") / "site-packages"
    target = f"--python-platform={PLATFORMS[platform]}", f"--python-version={version}"
    run(find_uv_bin(), "pip", "install", "--target", packages, *target, dict(BLENDERS)[version])

    home = Path("users", USER)
    shutil.rmtree(folder / home, ignore_errors=True)
    (folder / home / "temp").mkdir(parents=True)
    paths = dict.fromkeys(("BLENDER_USER_RESOURCES", "LOCALAPPDATA", "XDG_DATA_HOME", "HOME"), str(home))
    paths |= dict.fromkeys(("TEMP", "TMP", "TMPDIR"), str(home / "temp"))

    if not (model := arguments.model and arguments.model.absolute()):
        from tests.engine.checkpoints import tiny_pano

        model = tiny_pano(folder / home / "model")
    steps = shutil.copy(Path(__file__).with_name("use_extension.py"), folder)
    command = [
        "blender/Scripts/python.exe" if is_windows else "blender/bin/python",
        "-I",
        steps,
        archive,
        model,
    ]
    fast = arguments.fast or write_upscaler(folder / home / "fast.pth", 1, 8)
    command += [
        "--output",
        home,
        "--fast",
        fast.absolute(),
        "--steps",
        arguments.steps,
        "--prompt",
        arguments.prompt,
    ]
    command += ["--objects", arguments.objects.absolute()] if arguments.objects else []
    if arguments.engine_python:
        paths["LDM3D_PYTHON"] = str(arguments.engine_python.absolute())
    else:
        pins = REQUIREMENTS.read_text("utf-8")
        if arguments.numpy:
            pins = re.sub(r"(?m)^numpy==\S+", f"numpy=={arguments.numpy}", pins)
            (folder / "pins.txt").write_text(pins, "utf-8")
            command += ["--pins", folder / "pins.txt"]
        for wheel in resolve(pins.splitlines(), platform, version):
            download(wheel, folder / "wheels")
        command += ["--wheels", folder / "wheels"]
    if arguments.pictures:
        command += ["--pictures", *(shutil.copy(each, folder / home) for each in arguments.pictures)]

    (folder / "launch.json").write_text(json.dumps([paths, command], default=str))
    print(said := python("-c", AS_USER))
    assert "The extension works." in said and "Traceback" not in said
    for world in sorted((folder / home).glob("*.glb")):
        print(f"{world}: valid, {validate(world)['info']['totalTriangleCount']} triangles")


if __name__ == "__main__":
    main()
