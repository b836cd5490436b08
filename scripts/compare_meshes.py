"""Compare the sphere and the layered mesh of the example with Cycles renders of the scene that it shows.

Prints a Markdown table, and draws the picture in docs/layered-mesh.md.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from example_scene.cameras import place_panorama_camera, render_color, render_distance
from example_scene.terrace import build_scene
from PIL import Image, ImageDraw, ImageFont

from ldm3d_blender.imaging.arrays import Bytes, Floats
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.mesh.layered.build import layered_mesh
from ldm3d_blender.panorama.mesh.uv_sphere import uv_sphere
from ldm3d_blender.panorama.shape.solve import solve_shape
from ldm3d_blender.panorama.sphere import EYE_HEIGHT, latitudes
from ldm3d_blender.progress import SILENT
from ldm3d_blender.scene.world.lifecycle import add_world
from ldm3d_blender.settings import MeshSettings
from ldm3d_blender.worker.building import for_blender

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "ldm3d_blender" / "example"
# The eye, and four heads half a metre from it.
HEADS = [(0, 0, 0), (0.5, 0, 0), (-0.4, 0, 0.3), (0, 0.4, -0.3), (0, -0.5, 0)]
# The head and the degrees turned to the right, for each row of the picture.
CLOSE_UPS = [((0.5, 0, 0), 0), ((0, -0.4, 0.3), 115)]
CLOSE_UP_SIZE = 560, 400
PANORAMA_WIDTH = 768
SAMPLES = 12
# All that is beyond this many metres counts as equally far.
FAR = 30


@dataclass(frozen=True)
class Views:
    colors: list[Bytes]
    distances: list[Floats]
    close_ups: list[Bytes]


def look_around(scene: Any) -> Views:
    views = Views([], [], [])
    for x, y, z in HEADS:
        place_panorama_camera(scene, (x, y, z + EYE_HEIGHT), PANORAMA_WIDTH)
        views.colors.append(render_color(scene, SAMPLES))
        metres = render_distance(scene)
        views.distances.append(np.where(metres > 0, np.minimum(metres, FAR), FAR))
    scene.camera.data.type, scene.camera.data.lens = "PERSP", 28
    scene.render.resolution_x, scene.render.resolution_y = CLOSE_UP_SIZE
    for (x, y, z), turn in CLOSE_UPS:
        scene.camera.location = x, y, z + EYE_HEIGHT
        scene.camera.rotation_euler = np.radians([94, 0, -turn])
        views.close_ups.append(render_color(scene, SAMPLES))
    return views


def figures(views: Views, truth: Views, heads: slice) -> str:
    """The share of the view that is over 10% too near or far, and the colour's PSNR."""
    area = np.cos(latitudes(PANORAMA_WIDTH // 2))[:, None]
    area /= area.mean()
    is_misplaced = abs(np.array(views.distances[heads]) / truth.distances[heads] - 1) > 0.1
    squares = ((np.array(views.colors[heads], float) - truth.colors[heads]) / 255) ** 2
    psnr = -10 * np.log10((squares.mean(axis=-1) * area).mean())
    return f"{(is_misplaced * area).mean():.1%} | {psnr:.1f} dB"


def draw(columns: dict[str, Views], path: Path) -> None:
    picture = Image.fromarray(np.hstack([np.vstack(views.close_ups) for views in columns.values()]))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(24)
    for column, label in enumerate(columns):
        corner = column * CLOSE_UP_SIZE[0] + 12, CLOSE_UP_SIZE[1] - 40
        pen.text(corner, label, "white", font, stroke_width=2, stroke_fill="black")
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, quality=85)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs" / "images" / "layered.jpg")
    output = parser.parse_args().output

    truth = look_around(build_scene())
    rgbd = store.load(EXAMPLE)
    distances = solve_shape(rgbd)
    meshes = {
        "Sphere": uv_sphere(distances, 262_144),
        "Layered": layered_mesh(rgbd.color, distances, MeshSettings(), SILENT),
        "Layered, Quest 2": layered_mesh(rgbd.color, distances, MeshSettings(triangles=100_000), SILENT),
    }
    seen = {}
    for name, mesh in meshes.items():
        scene: Any = bpy.data.scenes.new(name)
        manager: Any = bpy.context.window_manager
        manager.windows[0].scene = scene
        scene.view_settings.view_transform = "Standard"
        add_world(scene, EXAMPLE, for_blender(mesh), MeshSettings())
        seen[name] = look_around(scene)

    print("| Mesh | Triangles | Misplaced, still | PSNR, still | Misplaced, moved | PSNR, moved |")
    print("|---|---|---|---|---|---|")
    for name, views in seen.items():
        still, moved = (figures(views, truth, heads) for heads in (slice(1), slice(1, None)))
        print(f"| {name} | {meshes[name].triangle_count:,} | {still} | {moved} |")
    draw({"Sphere": seen["Sphere"], "Layered": seen["Layered"], "The real scene": truth}, output)


if __name__ == "__main__":
    main()
