import numpy as np
import segno
from PIL import Image

from ldm3d_blender.viewer.qr import write_qr


def test_the_picture_is_the_addresses_code_with_a_quiet_border(tmp_path):
    url, path = "https://192.168.100.200:8360/abcdefghjk/", tmp_path / "nëw" / "code.png"
    write_qr(url, path)
    with Image.open(path) as picture:
        dark = np.asarray(picture.convert("L"))[4::8, 4::8] < 128
    assert np.array_equal(dark, np.pad(np.array(segno.make_qr(url).matrix), 4))
