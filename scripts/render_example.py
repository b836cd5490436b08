"""Render the panorama behind Load Example with Cycles, from the scene in example_scene/."""

import argparse
from pathlib import Path

import numpy as np
from example_scene.cameras import place_panorama_camera, render_distance, render_seamless_color
from example_scene.terrace import build_scene
from PIL import Image

from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.rgbd import DepthMeaning, Origin, Rgbd
from ldm3d_blender.panorama.sphere import EYE_HEIGHT

EXAMPLE = Path(__file__).parents[1] / "ldm3d_blender" / "example"
# One level of the 16-bit depth picture is then a millimetre.
FARTHEST = 65.535


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=EXAMPLE, help="a folder that is not there yet")
    parser.add_argument("--width", type=int, default=2048)
    parser.add_argument("--samples", type=int, default=40)
    arguments = parser.parse_args()
    if arguments.output.exists():
        parser.error(f"{arguments.output} exists: remove it, or choose another with -o")

    scene = build_scene()
    place_panorama_camera(scene, (0, 0, EYE_HEIGHT), arguments.width)
    color, metres = render_seamless_color(scene, arguments.samples), render_distance(scene)
    depth = np.where(metres < FARTHEST, metres / FARTHEST, 0).astype(np.float32)
    meaning = DepthMeaning(kind="linear", near_is="dark", metres=FARTHEST, zero="sky")
    store.save(Rgbd(color, depth, meaning, Origin(title="Example")), arguments.output)
    # These two ship in every download, so they are worth the slowest compression.
    for name in (store.COLOR, store.DEPTH):
        with Image.open(arguments.output / name) as picture:
            picture.copy().save(arguments.output / name, optimize=True)


if __name__ == "__main__":
    main()
