"""The same places, written in random forms, come back the same; or else reading says that it is in doubt.

Set LDM3D_FORMS to try more seeds than the suite does.
"""

import os
from functools import cache

import numpy as np
from PIL import Image

from ldm3d_blender.panorama.shape.solve import solve_shape
from ldm3d_blender.panorama.sphere import latitudes
from tests.panorama import rooms
from tests.panorama.reading.files import photo, read, write

WIDTH = 384
KERNELS = [Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS]


@cache
def place(seed):
    """Colour and distances of a park, or a room of any size, most with a bed or table under the camera."""
    rng = np.random.default_rng(seed)
    near = rng.uniform(2.2, 5)
    room = rooms.room(seed, size=(near, 1.6 * near), ceiling=rng.uniform(2.4, 3.4))
    shapes = (rooms.park(seed) if seed % 4 == 3 else room).shapes
    if seed % 3:
        (west, east, south, north), top = rng.uniform(0.4, 1.1, 4), rng.uniform(0.4, 0.78)
        shapes += (rooms.Block((-west, -south, 0), (east, north, top)),)
    color, distance = rooms.Place(shapes).render(WIDTH)
    return photo(color), distance


def written(distance, rng, folder):
    """Returns a depth file in a random form, and that form in words."""
    kind, bits = rng.choice(["unit", "linear", "disparity"]), rng.choice(["8", "jpeg", "16", "float"])
    is_sky, white = np.isinf(distance), 65535 if bits in ("16", "float") else 255
    is_inverted = kind != "unit" and rng.random() < 0.3
    if kind == "unit":
        units = {"16": [1000, 512, 4000, 256], "float": [1, 100, 1000]}.get(
            bits, [250 / distance[~is_sky].max().clip(0, 25)]
        )
        values = np.where(is_sky, 0, distance) * (per_metre := rng.choice(units))
        is_sky = is_sky | ((values >= white) & (bits != "float"))
        kind = f"{per_metre:.0f} a metre"
    else:
        values = rooms.disparity(distance) if kind == "disparity" else rooms.stretched(distance.clip(0, 25))
        values = (1 - values if is_inverted else values) * white
    marker = None
    if "metre" in kind:
        marker = rng.choice([0, np.nan, -1, 1e10] if bits == "float" else [0, white])
        is_gap = is_sky.copy()
        if not is_sky.any() and rng.random() < 0.7:
            # A scanner's blind poles, and a few things that it missed.
            is_gap |= (abs(np.degrees(latitudes(len(distance)))) > rng.uniform(62, 80))[:, None]
            for row, column in rng.integers(40, 150, (5, 2)) * [1, 2]:
                is_gap[row : row + 6, column : column + 9] = True
        values = np.where(is_gap, marker, values)
    values, scale = values.astype(np.float32), rng.choice([1, 1, 0.7, 1.5, 2.5])
    # Blending with 1e10 or NaN leaves no surface to save.
    kernel = Image.Resampling.NEAREST if bits == "float" and marker else KERNELS[rng.integers(3)]
    height = round(len(values) * scale)
    values = np.asarray(Image.fromarray(values).resize((2 * height, height), kernel))
    if bits != "float":
        values = values.round().clip(0, white).astype(np.uint16 if bits == "16" else np.uint8)
    path = write(folder / f"d.{ {'jpeg': 'jpg', 'float': 'npy'}.get(bits, 'png') }", values)
    return path, f"{kind}, {bits}, inverted {is_inverted}, gaps {marker}, ×{scale} by {kernel.name}"


def outcome(seed, folder):
    """Returns "same", "doubted" or "wrong", and the details."""
    color, distance = place(seed // 4)
    depth, form = written(distance, np.random.default_rng(seed), folder)
    reading = read(write(folder / "c.png", color, compress_level=0), depth)
    found = solve_shape(reading.rgbd).distance
    false_near = np.mean(found < min(0.8, 0.9 * distance.min()))
    found = np.asarray(Image.fromarray(found).resize(distance.shape[::-1], Image.Resampling.NEAREST))
    # The forms that clip do so at 25 m.
    misplaced = rooms.misplaced(np.minimum(found, 25), np.minimum(distance, 25))
    verdict = "same" if misplaced < 0.05 and not false_near else "doubted" if reading.doubts else "wrong"
    return (
        verdict,
        f"{seed}: {form}: {misplaced:.1%} off, {false_near:.3%} near. {reading.summary} {reading.doubts}",
    )


def test_random_forms(tmp_path):
    outcomes = [outcome(seed, tmp_path) for seed in range(int(os.environ.get("LDM3D_FORMS", 40)))]
    assert [details for verdict, details in outcomes if verdict == "wrong"] == []
    assert np.mean([verdict == "same" for verdict, _ in outcomes]) >= 0.95
