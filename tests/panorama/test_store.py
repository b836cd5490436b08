import errno
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama import library, store
from ldm3d_blender.panorama.record import FORMAT_VERSION
from ldm3d_blender.panorama.rgbd import DepthMeaning, Origin, Rgbd
from ldm3d_blender.panorama.sphere import direction_uv, pixel_directions, uv_direction


def noise(seed=0):
    rng = np.random.default_rng(seed)
    height, channels = rng.integers(1, 40), rng.integers(3, 5)
    color = rng.integers(0, 256, (height, 2 * height, channels), np.uint8)
    origin = Origin("remix", "tïtle", "a <b> 世界\n", {"seed": seed}, "model", "revision", "parent")
    meaning, projection = (
        DepthMeaning("linear", "dark", 65.535, "sky"),
        "flat" if channels == 4 else "equirectangular",
    )
    return Rgbd(color, rng.random((7, 14), np.float32), meaning, origin, projection)


@pytest.mark.parametrize("seed", range(8))
def test_a_folder_gives_back_what_was_saved(tmp_path, seed):
    rgbd = noise(seed)
    store.save(rgbd, tmp_path / "ö new")
    loaded = store.load(tmp_path / "ö new")
    assert np.array_equal(loaded.color, rgbd.color)
    assert np.abs(loaded.depth - rgbd.depth).max() <= 0.51 / 65535
    assert (loaded.meaning, loaded.origin) == (rgbd.meaning, rgbd.origin)


def test_a_folder_is_never_replaced(tmp_path):
    store.save(noise(1), tmp_path / "p")
    with pytest.raises(UserError, match="Cannot write"):
        store.save(noise(2), tmp_path / "p")
    assert store.read_record(tmp_path / "p").origin.settings == {"seed": 1}
    assert [each.name for each in tmp_path.iterdir()] == ["p"]


def test_a_full_disk_leaves_nothing(tmp_path, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Image.Image, "thumbnail", full)
    with pytest.raises(UserError, match="is full"):
        store.save(noise(), tmp_path / "p")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", [store.COLOR, store.DEPTH, store.RECORD])
@pytest.mark.parametrize("kept", [0, 60])
def test_a_damaged_file_is_named(tmp_path, name, kept):
    store.save(noise(), tmp_path / "p")
    (tmp_path / "p" / name).write_bytes((tmp_path / "p" / name).read_bytes()[:kept])
    with pytest.raises(UserError, match=name):
        store.load(tmp_path / "p")
    with pytest.raises(UserError, match=name):
        store.copy(tmp_path / "p", tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


@pytest.mark.parametrize("name", [store.COLOR, store.DEPTH])
def test_a_missing_file_is_named_before_any_work(tmp_path, name):
    store.save(replace(noise(), projection="equirectangular"), tmp_path / "p")
    (tmp_path / "p" / name).unlink()
    with pytest.raises(UserError, match=name):
        store.read_panorama_record(tmp_path / "p")


@pytest.mark.parametrize("mode", ["RGBA", "P", "L"])
def test_a_panorama_saved_again_by_an_image_editor_is_rgb(tmp_path, mode):
    store.save(replace(noise(), projection="equirectangular"), tmp_path / "p")
    Image.new("RGB", (8, 4), (51, 51, 51)).convert(mode).save(tmp_path / "p" / store.COLOR)
    assert np.array_equal(store.load(tmp_path / "p").color, np.full((4, 8, 3), 51))


@pytest.mark.parametrize(
    ("given", "name"),
    [("/home/ann/secret/pano", "pano"), ("D:\\secret\\pano", "pano"), ("Intel/ldm3d", "Intel/ldm3d")],
)
def test_a_record_names_the_model_without_its_path(tmp_path, given, name):
    store.save(
        replace(noise(), origin=Origin("generate", settings={"model": given}, model=name)), tmp_path / "p"
    )
    assert store.read_record(tmp_path / "p").origin.settings == {"model": name}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": FORMAT_VERSION + 1}, "newer"),
        ({"meaning": {"kind": "banana"}}, "damaged"),
        ({"meaning": {"metres": "far"}}, "damaged"),
        ({"origin": {"title": 5}}, "damaged"),
        ({"origin": {"settings": None}}, "damaged"),
        ({"width": "wide"}, "damaged"),
    ],
)
def test_a_record_that_makes_no_sense_is_refused(tmp_path, change, words):
    store.save(noise(), tmp_path / "p")
    path = tmp_path / "p" / store.RECORD
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(UserError, match=words):
        store.read_record(tmp_path / "p")


@pytest.mark.parametrize("text", ["../../etc", "a/b\\c:*?", "", " . ", "世" * 300, "CON", "x\0y"])
def test_any_prompt_makes_one_harmless_folder_name(tmp_path, text):
    folder = library.location(tmp_path) / library.new_name(text)
    folder.mkdir(parents=True)
    assert library.folders(tmp_path) == [folder]
    assert (tmp_path / library.safe_name(text)).resolve().parent == tmp_path.resolve()


def test_the_centre_is_ahead_and_right_is_right():
    directions = pixel_directions(9, 19)
    assert np.allclose(directions[4, 9], (0, 1, 0), atol=1e-6)
    assert directions[4, 12, 0] > 0
    assert directions[0, 0, 2] > 0.9
    assert np.allclose(uv_direction(direction_uv(3 * directions)), directions, atol=1e-5)
