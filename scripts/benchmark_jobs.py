"""Whole jobs for benchmark.py, through the runner and a real worker. Prints their seconds by stage as JSON.

python scripts/benchmark_jobs.py MODEL_FOLDER FAST_FILE ONE_LAYER_FILE COLOR DEPTH DEVICE STEPS

It also runs on an older checkout, named in PYTHONPATH, for comparison.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from ldm3d_blender.api import panoramas
from ldm3d_blender.jobs import runner as running
from ldm3d_blender.jobs.runner import Runner, Steps, Task
from ldm3d_blender.settings import GenerateSettings, MachineSettings, ResolutionSettings, UpscaleSettings

RUNS = 5


def cpu_seconds() -> float:
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children())


def by_stage(runner: Runner, steps: Steps[Any]) -> dict[str, float]:
    """Seconds on the clock in each stage and in all, and the worker's CPU seconds."""
    seconds: Counter[Any] = Counter()
    stage, cpu, since = "Starting", cpu_seconds(), time.perf_counter()

    def watch(task: Task[Any]) -> None:
        nonlocal stage, since
        now = time.perf_counter()
        seconds.update({stage: now - since})
        stage, since = task.status.stage, now

    runner.run(steps, watch)
    return {**seconds, "All": seconds.total(), "CPU": cpu_seconds() - cpu}


def to_4k(machine: MachineSettings, settings: GenerateSettings) -> Steps[Path]:
    size = ResolutionSettings()
    if hasattr(panoramas, "generate_toward"):
        folder, has_size = yield from panoramas.generate_toward(machine, settings, size)
    else:
        folder, has_size = (yield from panoramas.generate(machine, settings)), False
    return folder if has_size else (yield from panoramas.enlarge(machine, folder, size))


def main() -> None:
    pano, fast, one_layer, color, depth, device, steps = sys.argv[1:]
    running.POLL_SECONDS = 0.01
    settings = GenerateSettings(prompt="a large bedroom", seed=1, steps=int(steps))
    upscale = UpscaleSettings(upscaler="fast")
    with tempfile.TemporaryDirectory() as data, closing(Runner()) as runner:
        machine = MachineSettings(data, device, True, sys.executable, pano_folder=pano, fast_file=fast)
        bare, picture = replace(machine, fast_file=one_layer), Path(data, "picture")
        build = ["build", color, depth, "-o", str(picture), "--data-folder", data]
        subprocess.run([sys.executable, "-P", "-m", "ldm3d_blender", *build], check=True, capture_output=True)

        def best(job: Callable[[], Steps[Path]], runs: int) -> dict[str, float]:
            return min((by_stage(runner, job()) for _ in range(runs)), key=lambda stages: stages["All"])

        # The self-test, which Set Up runs, and Python's compiling are no part of a start.
        runner.run(panoramas.upscale(bare, picture, upscale))
        runner.release_engine()
        runs = 1 if device == "cpu" else RUNS
        jobs = {
            "Start of a worker to its first panorama": best(lambda: panoramas.generate(machine, settings), 1),
            "Warm prompt to stored 4K": best(lambda: to_4k(machine, settings), runs),
            "Fast upscale to 4K": best(lambda: panoramas.upscale(machine, picture, upscale), runs),
            "The same with a network of one layer": best(
                lambda: panoramas.upscale(bare, picture, upscale), RUNS
            ),
        }
    print(json.dumps(jobs))


if __name__ == "__main__":
    main()
