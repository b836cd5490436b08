"""The picture that the benchmarks upscale. Noise would have depth edges everywhere, and never compress."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ldm3d_blender.api.panoramas import EXAMPLE
from ldm3d_blender.imaging.arrays import PANORAMA
from ldm3d_blender.imaging.color import quantise
from ldm3d_blender.imaging.filters import blur
from ldm3d_blender.imaging.png import write_png
from ldm3d_blender.imaging.resample import BILINEAR, resize
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.rgbd import Rgbd
from ldm3d_blender.panorama.shape.solve import solve_shape


def example(width: int) -> Rgbd:
    """The example panorama, with soft depth of no stated meaning, as a model gives it."""
    rgbd = store.load(EXAMPLE)
    disparity = blur(np.reciprocal(solve_shape(rgbd).distance), 5)
    color = np.asarray(Image.fromarray(rgbd.color).resize((width, width // 2)))
    return Rgbd(color, resize(disparity / disparity.max(), color.shape[:2], PANORAMA, BILINEAR))


def write_pair(width: int, folder: Path) -> tuple[Path, Path]:
    rgbd, files = example(width), (folder / "color.png", folder / "depth.png")
    write_png(rgbd.color, files[0])
    write_png(quantise(rgbd.depth, np.uint16), files[1])
    return files


def middle(side: int) -> Rgbd:
    """A flat square from straight ahead."""
    whole, square = example(8 * side), np.s_[3 * side // 2 : 5 * side // 2, 7 * side // 2 : 9 * side // 2]
    return replace(whole, color=whole.color[square], depth=whole.depth[square], projection="flat")
