"""Time and peak memory of upscaling a panorama, at several sizes. See docs/upscaling.md."""

import argparse
import sys
import time

import numpy as np
import psutil

from ldm3d_blender.catalog import SR
from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.models.devices import choose
from ldm3d_blender.engine.pipelines.upscale.pictures import upscale
from ldm3d_blender.panorama.rgbd import Rgbd
from ldm3d_blender.panorama.sphere import pixel_directions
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


def peak_memory() -> int:
    """Bytes, over the life of this process."""
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def waves(width: int) -> Rgbd:
    pattern = 0.5 + 0.4 * np.sin(20 * pixel_directions(width // 2, width))
    return Rgbd((pattern * 255).astype(np.uint8), pattern.mean(axis=-1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an LDM3D-SR folder; random weights will do")
    parser.add_argument("widths", type=int, nargs="+", help="of the results, which are ×4 their sources")
    parser.add_argument("--steps", type=int, default=1)
    arguments = parser.parse_args()
    settings = UpscaleSettings(seed=0, steps=arguments.steps, model=arguments.model)
    models = ModelCache(MachineSettings())
    models.load(SR, settings, SILENT)
    device = choose(models.machine)
    print(f"{device.name}, {device.precision}")
    print("width  CPU s  CPU s/Mpx  longest wait for Cancel  peak GB")
    # Smallest first, because the peak never falls.
    for width in sorted(arguments.widths):
        source = waves(width // settings.scale)
        stopwatch = Stopwatch()
        pixels = upscale(source, settings, models, stopwatch).depth.size
        stopwatch.check_cancelled()
        seconds = stopwatch.last - stopwatch.start
        rate, peak = seconds / pixels * 1e6, peak_memory() / 1e9
        print(f"{width:5} {seconds:6.1f} {rate:10.2f} {stopwatch.longest_wait:24.1f} {peak:8.2f}", flush=True)


if __name__ == "__main__":
    main()
