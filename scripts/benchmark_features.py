"""Time each feature through the command line and through its operator, and print a Markdown table.

The inputs are the example at each width, with soft depth of no stated meaning, as a model gives it.
A feature that needs a model is timed only if the model is named. Stall is the longest that Blender's
own thread is held.
"""

import argparse
import contextlib
import functools
import io
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import bpy
import psutil
from benchmark_picture import write_pair

from ldm3d_blender.addon import session
from ldm3d_blender.addon.preferences import preferences

ROOT = Path(__file__).parents[1]
DRAFT = {"prompt": "a garden", "quality": "draft"}
FIRST_FRAME = """
const { chromium } = await import("playwright-core");
const args = ["--enable-unsafe-swiftshader", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
const browser = await chromium.launch({ executablePath: process.argv[1], args });
const page = await browser.newPage({ viewport: { width: 640, height: 400 } });
await page.goto(process.argv[2]);
await page.waitForSelector("body[data-state=ready]", { state: "attached", timeout: 120000 });
console.log(await page.evaluate(() => new Promise(requestAnimationFrame).then(() => performance.now())));
await browser.close();
"""


@dataclass(frozen=True)
class Feature:
    """A command line, if there is one for it, and an operator that acts on what earlier ones left."""

    name: str
    command: str
    operator: str
    arguments: dict[str, Any] = field(default_factory=dict)


def features(width: int, given: argparse.Namespace) -> Iterator[Feature]:
    files = {"filepath": "color.png", "depth_filepath": "depth.png"}
    yield Feature("Import, with its solve", "build color.png depth.png -o folder", "import_panorama", files)
    yield Feature("Solve again", "build folder --place indoor -o solved", "solve_shape")
    yield Feature("Export", "build folder -o world.glb", "export", {"filepath": "first.glb"})
    yield Feature("Export again", "", "export", {"filepath": "second.glb"})
    yield Feature("Web folder", "view world.glb --web-folder web", "export_web_folder", {"filepath": "site"})
    yield Feature("Rebuild as layered", "", "rebuild", {"mesh": "layered"})
    if given.pano:
        command = "repaint garden folder --quality draft --look 0 0 60 -o repainted"
        yield Feature("Repaint, Draft", command, "repaint", DRAFT | {"look": (0, 0, 60)})
        yield Feature("Remix, Draft", "remix garden folder --quality draft -o remixed", "remix", DRAFT)
    if given.sr and width <= 1024:
        command = "upscale folder --scale 2 --quality draft -o sr"
        yield Feature("LDM3D-SR ×2, Draft", command, "upscale", {"scale": 2, "quality": "draft"})
    if given.fast and width <= 1024:
        arguments = {"upscaler": "fast", "scale": 4}
        yield Feature("Fast upscale ×4", "upscale folder --upscaler fast -o fast", "upscale", arguments)
    if given.pano and width <= 1024:
        yield Feature("Generate, Draft", "generate garden --quality draft -o made.glb", "generate", DRAFT)
    if width <= 1024:
        yield Feature("Example", "example -o example.glb", "load_example")


def time_command(arguments: list[str]) -> tuple[float, int]:
    """Seconds, and peak bytes of the command and its workers together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "ldm3d_blender", *arguments], stderr=subprocess.PIPE)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        sys.exit(process.stderr.read().decode())
    return time.perf_counter() - start, peak


def time_operator(feature: Feature) -> tuple[float, float]:
    """Seconds in all, and of the longest stall, when it is started by a button and advanced by the timer."""
    operators: Any = bpy.ops
    arguments = {
        name: str(Path(value).absolute()) if name.endswith("filepath") else value
        for name, value in feature.arguments.items()
    }
    start = time.perf_counter()
    getattr(operators.ldm3d, feature.operator)(in_background=True, **arguments)
    stall = time.perf_counter() - start
    while session.runner.tasks:
        time.sleep(session.seconds_to_next_tick())
        before = time.perf_counter()
        session.advance()
        stall = max(stall, time.perf_counter() - before)
    if errors := [message.text for message in session.messages if message.is_error]:
        sys.exit(errors[0])
    return time.perf_counter() - start, stall


def time_first_frame(chromium: str) -> float:
    handler = functools.partial(SimpleHTTPRequestHandler, directory="web")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        command = ["node", "--input-type=module", "--eval", FIRST_FRAME, chromium, address]
        milliseconds = subprocess.check_output(command, cwd=ROOT)
        server.shutdown()
    return float(milliseconds) / 1000


def rows(width: int, given: argparse.Namespace) -> Iterator[str]:
    models = {"pano_folder": given.pano, "sr_folder": given.sr, "fast_file": given.fast}
    for name, value in (models | {"python": sys.executable}).items():
        setattr(preferences(), name, value)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in models.items() if value]
    write_pair(width, Path())
    bpy.ops.wm.read_homefile(use_empty=True)
    for feature in features(width, given):
        by_command = "– | –"
        if feature.command:
            seconds, peak = time_command([*feature.command.split(), *flags, "--offline"])
            by_command = f"{seconds:.1f} s | {peak / 1e9:.2f} GB"
        seconds, stall = time_operator(feature)
        yield f"| {feature.name} | {width} | {by_command} | {seconds:.1f} s | {stall:.2f} s |"
    if chromium := shutil.which("chromium"):
        yield f"| The page's first frame | {width} | {time_first_frame(chromium):.1f} s | – | – | – |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--widths", type=int, nargs="+", default=[1024, 8192])
    for name, what in (("pano", "LDM3D-pano's folder"), ("sr", "LDM3D-SR's folder"), ("fast", "a .pth file")):
        parser.add_argument(
            f"--{name}", type=lambda path: path and str(Path(path).absolute()), default="", help=what
        )
    given = parser.parse_args()
    bpy.ops.preferences.addon_enable(module="ldm3d_blender")
    table = ["| Feature | Width | Command | Its peak RAM | Operator | Stall |", "|---" * 6 + "|"]
    for width in given.widths:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.environ["LDM3D_HOME"] = folder
            with contextlib.redirect_stdout(io.StringIO()):
                table += rows(width, given)
    session.close()
    print("\n".join(table), flush=True)
    # bpy can hang while it unloads.
    os._exit(0)


if __name__ == "__main__":
    main()
