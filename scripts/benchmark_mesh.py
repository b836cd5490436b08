"""Time `ldm3d-blender build` from a pair of pictures to a GLB, and print a Markdown table.

The pairs are the example, enlarged. Soft depth, as a model gives it, takes the slower path.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import psutil
from PIL import Image

from ldm3d_blender.api import worlds
from ldm3d_blender.api.panoramas import EXAMPLE
from ldm3d_blender.imaging.filters import blur
from ldm3d_blender.jobs.runner import ApplyStep, Runner, Steps
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.mesh.layered.build import layered_mesh
from ldm3d_blender.panorama.reading.readers import read_panorama
from ldm3d_blender.panorama.shape.solve import solve_shape
from ldm3d_blender.progress import SILENT
from ldm3d_blender.scene.world import arrival
from ldm3d_blender.settings import ImportSettings, MachineSettings, MeshSettings

T = TypeVar("T")


def write_pair(folder: Path, width: int, is_soft: bool) -> tuple[Path, Path]:
    """A colour PNG and 16-bit disparity, both `width` wide."""
    rgbd, size = store.load(EXAMPLE), (width, width // 2)
    nearness = np.reciprocal(solve_shape(rgbd).distance)
    levels = Image.fromarray((blur(nearness, 5) if is_soft else nearness) * (65535 / nearness.max()))
    color, depth = folder / "color.png", folder / "depth.png"
    Image.fromarray(rgbd.color).resize(size).save(color, compress_level=1)
    Image.fromarray(np.array(levels.resize(size, Image.Resampling.NEAREST)).astype(np.uint16)).save(depth)
    return color, depth


def time_mesh(color: Path, depth: Path) -> float:
    rgbd = read_panorama(color, depth, ImportSettings()).rgbd
    distances, start = solve_shape(rgbd), time.process_time()
    layered_mesh(rgbd.color, distances, MeshSettings(), SILENT)
    return time.process_time() - start


def longest_stall(color: Path, depth: Path, data_folder: str) -> float:
    """The longest that Blender's own thread is held while a world is imported and switched to layered."""
    arrival.start_file(empty=True)
    runner, pauses = Runner(), [0.0]

    def timed(step: Callable[[], T]) -> T:
        start = time.perf_counter()
        result = step()
        pauses.append(time.perf_counter() - start)
        return result

    def finish(steps: Steps[T]) -> T:
        task = timed(lambda: runner.start("", steps))
        while not task.is_over:
            timed(task.resume if isinstance(task.waiting_for, ApplyStep) else runner.tick)
            time.sleep(0.05)
        return task.result

    world = finish(worlds.import_world(MachineSettings(data_folder), color, depth, ImportSettings()))
    finish(worlds.rebuild(world, MeshSettings()))
    return max(pauses)


def time_command(*arguments: str | Path) -> tuple[float, float, int]:
    """Seconds on the clock, seconds of processor time and peak bytes, of the command and its workers."""
    start, peak = time.perf_counter(), 0
    busy: dict[int, float] = {}
    command = [sys.executable, "-m", "ldm3d_blender", *arguments]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
            busy |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, sum(busy.values()), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--widths", type=int, nargs="+", default=[2048, 8192])
    widths = parser.parse_args().widths
    print("| Width | Depth | Meshing alone | Whole command | Its CPU time | Peak memory | GLB | Stall |")
    print("|---" * 8 + "|")
    for width in widths:
        for kind in "sharp", "soft":
            with tempfile.TemporaryDirectory() as folder:
                pair, world = write_pair(Path(folder), width, kind == "soft"), Path(folder, "world.glb")
                clock, busy, peak = time_command("build", *pair, "-o", world, "--data-folder", folder)
                seconds = " | ".join(f"{each:.1f} s" for each in (time_mesh(*pair), clock, busy))
                sizes = f"{peak / 1e9:.2f} GB | {world.stat().st_size / 1e6:.1f} MB"
                print(f"| {width} | {kind} | {seconds} | {sizes} | {longest_stall(*pair, folder):.2f} s |")


if __name__ == "__main__":
    main()
