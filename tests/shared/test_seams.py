"""Fix Seam with no model, on LDM3D's own pictures."""

import numpy as np
from PIL import Image

from ldm3d_blender.panorama.repairs.seam_blend import blend_seam, has_seam
from tests.panorama.repairs.seams import assert_no_seam


def test_the_seam_becomes_an_ordinary_column(shared):
    files = [
        *(shared / "panoramas/ldm3d_color_only").glob("*.png"),
        shared / "panoramas/ldm3d_bedroom/color.png",
    ]
    for file in files:
        color = np.asarray(Image.open(file).convert("RGB"))
        assert has_seam(color)
        assert_no_seam(blend_seam(color))
