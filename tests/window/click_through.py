"""Goes through the extension by clicks in a real Blender window, as a new user would. Run by hand:

    python -m tests.window.click_through --zip dist/….zip --wheels WHEEL_FOLDER --folder SCRATCH

It needs Linux with Blender, Xvfb, openbox, xdotool, ImageMagick and tesseract. The models are tiny random
ones, so the generated worlds are noise. Each step leaves a screenshot in SCRATCH; look at them.
"""

import argparse
import os
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from tests.engine.checkpoints import tiny_pano, tiny_sr
from tests.window import steps
from tests.window.driver import Window


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--blender", default="blender")
    parser.add_argument("--zip", type=Path, required=True, help="from scripts/build_extension.py")
    parser.add_argument("--wheels", type=Path, required=True, help="from scripts/fill_wheel_folder.py")
    parser.add_argument("--folder", type=Path, required=True, help="a new folder to work in")
    parser.add_argument("--display", default=":56")
    parser.add_argument(
        "--texture", type=Path, nargs=2, metavar=("COLOR", "HEIGHT"), help="a pair to upscale"
    )
    given = parser.parse_args()
    folder = given.folder.absolute()
    (folder / "blender").mkdir(parents=True)
    tiny_pano(folder / "pano")
    tiny_sr(folder / "sr")
    os.environ |= {
        "DISPLAY": given.display,
        "BLENDER_USER_RESOURCES": str(folder / "blender"),
        "LDM3D_HOME": str(folder / "my dätä"),
        "LDM3D_PROBE": str(folder),
    }
    install = ["-c", "extension", "install-file", "-r", "user_default", "-e", given.zip.absolute()]
    subprocess.run([given.blender, *install], check=True)
    with ExitStack() as stack:
        log = stack.enter_context((folder / "blender.log").open("w"))
        for command in (
            ["Xvfb", given.display, "-screen", "0", f"{steps.WIDTH}x{steps.HEIGHT}x24"],
            ["openbox"],
            [given.blender, "--offline-mode", "--python", Path(__file__).with_name("probe.py")],
        ):
            stack.callback(subprocess.Popen(command, stdout=log, stderr=log).kill)
            time.sleep(2)
        window = Window(folder)
        for number, step in enumerate(steps.ALL, 1):
            print(f"{number}. {step.__name__}", flush=True)
            try:
                step(window, given)
            finally:
                window.screenshot(f"{number:02d} {step.__name__}")
        assert not window.state()["has_torch"]
    assert "Traceback" not in (folder / "blender.log").read_text()
    print("Every step passed.")


if __name__ == "__main__":
    main()
