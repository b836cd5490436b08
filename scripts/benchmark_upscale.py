"""Time the upscalers on a panorama. Random weights will do. See docs/upscaling.md.

fast   1K to 4K, as a whole command and as a warm job, against one plain float32 pass of the network
ldm3d  LDM3D-SR's time and peak memory at several sizes
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil
import torch
from benchmark_contenders import peak_ram
from benchmark_picture import example
from random_upscaler import PlainCompact, write_upscaler

from ldm3d_blender.api import panoramas
from ldm3d_blender.catalog import SR
from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.models.devices import choose
from ldm3d_blender.engine.pipelines.upscale.pictures import upscale
from ldm3d_blender.files import scratch_folder
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.panorama import store
from ldm3d_blender.progress import SILENT, Reporter
from ldm3d_blender.settings import MachineSettings, UpscaleSettings


class Stopwatch(Reporter):
    """Keeps the longest that Cancel would have had to wait, in CPU seconds."""

    def __init__(self) -> None:
        self.start = self.last = time.process_time()
        self.longest_wait = 0.0

    def check_cancelled(self) -> None:
        before, self.last = self.last, time.process_time()
        self.longest_wait = max(self.longest_wait, self.last - before)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU in this process and all that it starts."""
    spent: dict[psutil.Process, float] = {}

    def look() -> float:
        # A command kills its worker, whose time is then lost, so all are watched while they run.
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(psutil.Error):
                spent[process] = sum(process.cpu_times()[:2])
        return sum(spent.values())

    clock, cpu = time.monotonic(), look()
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(work)
        while not wait([done], timeout=0.1).done:
            look()
    done.result()
    return time.monotonic() - clock, look() - cpu


def time_fast(source: Path, runs: int) -> None:
    # Channels last, which is plain torch's quicker layout.
    picture = torch.from_numpy(store.load(source).color / np.float32(255))[None].permute(0, 3, 1, 2)
    plain = PlainCompact().requires_grad_(False)
    with scratch_folder() as scratch, closing(Runner()) as runner:
        file, data = str(write_upscaler(scratch / "random.pth")), str(scratch / "data")
        machine = MachineSettings(data_folder=data, device="cpu", python=sys.executable, fast_file=file)
        outputs = (scratch / str(number) for number in range(2 * runs + 1))

        def job() -> None:
            runner.run(panoramas.upscale(machine, source, UpscaleSettings(upscaler="fast"), next(outputs)))

        def command() -> None:
            flags = ["--upscaler", "fast", "--model", file, "--data-folder", data, "--device", "cpu"]
            line = [sys.executable, "-m", "ldm3d_blender", "upscale", str(source), "-o", str(next(outputs))]
            subprocess.run([*line, *flags], check=True, capture_output=True)

        job()
        contenders = {"Plain float32 pass": lambda: plain(picture), "Whole command": command, "Warm job": job}
        # In turns, so that a busy spell falls on all alike.
        best = np.min([[timed(work) for work in contenders.values()] for _ in range(runs)], axis=0)
        device = choose(machine)
    print(f"{device.name}, {device.precision}; best of {runs}\n{'':18} clock s  ratio  CPU s  ratio")
    for name, seconds in zip(contenders, best, strict=True):
        ratios = seconds / best[0]
        print(f"{name:18} {seconds[0]:7.1f} {ratios[0]:6.2f} {seconds[1]:6.1f} {ratios[1]:6.2f}")


def time_ldm3d(settings: UpscaleSettings, widths: list[int]) -> None:
    models = ModelCache(MachineSettings())
    models.load(SR, settings, SILENT)
    device = choose(models.machine)
    print(f"{device.name}, {device.precision}")
    print("width  CPU s  CPU s/Mpx  longest wait for Cancel  peak GB")
    # Smallest first, because the peak never falls.
    for width in sorted(widths):
        source = example(width // settings.scale)
        stopwatch = Stopwatch()
        pixels = upscale(source, settings, models, stopwatch).depth.size
        stopwatch.check_cancelled()
        seconds = stopwatch.last - stopwatch.start
        rate, peak = seconds / pixels * 1e6, peak_ram() / 1e9
        print(f"{width:5} {seconds:6.1f} {rate:10.2f} {stopwatch.longest_wait:24.1f} {peak:8.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="upscaler", required=True)
    fast, ldm3d = commands.add_parser("fast"), commands.add_parser("ldm3d")
    fast.add_argument("source", type=Path, help="a 1024×512 panorama folder")
    fast.add_argument("--runs", type=int, default=3)
    ldm3d.add_argument("model", help="an LDM3D-SR folder")
    ldm3d.add_argument("widths", type=int, nargs="+", help="of the results, which are ×4 their sources")
    ldm3d.add_argument("--steps", type=int, default=1, help="0 follows --quality")
    ldm3d.add_argument("--quality", default="standard")
    arguments = parser.parse_args()
    if arguments.upscaler == "fast":
        time_fast(arguments.source, arguments.runs)
    else:
        time_ldm3d(UpscaleSettings.from_values(vars(arguments) | {"seed": 0}), arguments.widths)


if __name__ == "__main__":
    main()
