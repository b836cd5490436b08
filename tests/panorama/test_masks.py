import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.masks import feathered, read_mask, view_mask
from ldm3d_blender.panorama.sphere import direction, pixel_directions

REGION = np.zeros((32, 64), bool)
REGION[8:16, 16:40] = True
PHOTO = np.random.default_rng(0).integers(0, 256, (32, 64, 3))


def painted(inside, outside):
    return Image.fromarray(np.where(REGION[..., None], inside, outside).astype(np.uint8))


@pytest.mark.parametrize("forward", [direction(0, 0), direction(np.pi, 0.3), direction(1, 1.5)])
def test_a_view_and_its_feather_are_round_on_the_sphere(forward):
    angles = np.degrees(np.arccos((pixel_directions(512, 1024) @ forward).clip(-1, 1)))
    mask = view_mask(3 * forward, 40)
    assert mask[angles < 19.9].all()
    assert not mask[angles > 20.1].any()
    inside = ((30 - angles) / 10).clip(0, 1)
    assert np.abs(feathered(mask, 10) - inside**2 * (3 - 2 * inside)).max() < 0.07


def test_the_narrowest_view_is_not_empty():
    assert view_mask(direction(0.3, 0.2), 0.01).any()


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("white on black.png", painted([255] * 3, [0] * 3)),
        ("red on black.png", painted([255, 0, 0, 255], [0, 0, 0, 255])),
        ("one bit.png", Image.fromarray(REGION)),
        ("palette.png", painted([255] * 3, [0] * 3).convert("P")),
        ("sixteen bits.png", Image.fromarray(REGION.astype(np.uint16) * 65535)),
        ("lossy.jpg", painted([255] * 3, [0] * 3)),
        ("white on clear.png", painted([255] * 4, [255, 255, 255, 0])),
        ("black on clear.png", painted([0, 0, 0, 255], [0] * 4)),
        ("erased.png", painted([0] * 4, np.dstack([PHOTO, np.full((32, 64), 255)]))),
    ],
)
def test_masks_are_read_however_they_were_painted(tmp_path, name, picture):
    picture.save(tmp_path / name)
    mask = read_mask(tmp_path / name)
    assert mask.dtype == np.float32
    assert np.array_equal(mask, REGION)


def test_an_unreadable_mask_is_named(tmp_path):
    (tmp_path / "mask.png").write_text("not a picture")
    for path in (tmp_path / "mask.png", tmp_path / "absent.png"):
        with pytest.raises(UserError, match=path.name):
            read_mask(path)
