import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.imaging.arrays import PANORAMA
from ldm3d_blender.imaging.color import quantise
from ldm3d_blender.imaging.resample import resize
from ldm3d_blender.panorama.repairs.seam_blend import blend_seam, has_seam
from tests.panorama.repairs.seams import assert_no_seam, steps


def clouds(seed):
    """Seamless, with detail at every scale."""
    random = np.random.default_rng(seed)
    octaves = [random.normal(size=(3, rows, 2 * rows)).astype(np.float32) for rows in (4, 16, 64, 256)]
    planes = [
        sum(resize(each[n], (512, 1024), PANORAMA) / len(each[n]) ** 0.5 for each in octaves)
        for n in range(3)
    ]
    return quantise(0.5 + 0.15 * np.dstack(planes))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("scale", [1, 3])
def test_unrelated_edges_join_also_after_enlarging_and_the_far_side_stays(seed, scale):
    color = np.hstack([clouds(seed)[:, :512], clouds(seed + 9)[:, 512:]])
    wide = Image.fromarray(np.tile(color, (1, 2, 1))).resize(
        (2048 * scale, 512 * scale), Image.Resampling.LANCZOS
    )
    color = np.roll(np.asarray(wide)[:, 512 * scale : 1536 * scale], 512 * scale, axis=1)
    assert steps(color).max() > 3 * np.median(steps(color))
    assert_no_seam(blended := blend_seam(color))
    assert np.array_equal(blended[:, 143 * scale : -143 * scale], color[:, 143 * scale : -143 * scale])


@pytest.mark.parametrize("seed", range(3))
def test_a_seam_is_found_even_in_the_sky_alone_and_only_where_there_is_one(seed):
    color = clouds(seed)
    assert not has_seam(color)
    color[:150, :100] //= 2
    assert has_seam(color) and not has_seam(blend_seam(color))


def test_a_line_that_just_misses_itself_is_joined_and_stays_dark():
    color = np.full((512, 1024, 3), 200, np.uint8)
    color[300:303, :512] = color[305:308, 512:] = 30
    near = np.roll(blend_seam(color), 40, axis=1)[:, :80, 0]
    assert near.min(axis=0).max() < 50 and abs(np.diff(near.argmin(axis=0))).max() <= 2


def test_a_thing_that_ends_at_the_seam_casts_no_halo():
    color = np.full((512, 1024, 3), 160, np.uint8)
    color[200:260, -40:] = 5
    change = abs(blend_seam(color).astype(int) - color)
    assert change[:, 10:-10].max() <= 1


@pytest.mark.parametrize("size", [(2, 4), (9, 17), (101, 203)])
def test_any_size_will_do(size):
    assert (blend_seam(np.full((*size, 3), 77, np.uint8)) == 77).all()
