import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.imaging.png import write_png


@pytest.mark.parametrize(
    ("shape", "kind", "mode"),
    [((5, 7, 3), np.uint8, "RGB"), ((5, 7, 4), np.uint8, "RGBA"), ((5, 7), np.uint16, "I;16")],
)
def test_another_library_reads_the_same_levels(tmp_path, shape, kind, mode):
    levels = np.random.default_rng(0).integers(0, np.iinfo(kind).max, shape, kind)[::-1, 1:]
    write_png(levels, tmp_path / "café.png")
    with Image.open(tmp_path / "café.png") as picture:
        assert picture.mode == mode
        assert np.array_equal(picture, levels)
