"""Objects, from the command line."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ldm3d_blender.panorama import store
from tests.panorama.furnished import furnished, labels, look_at

ROOM = furnished(rows=128)


def test_a_stored_object_or_a_mask_is_removed_with_no_model(cli):
    store.save(replace(ROOM.rgbd, objects=labels(ROOM)), Path("both"))
    cli("remove", "both", "--look", *look_at(ROOM.masks["cabinet"]), "-o", "one")
    Image.fromarray(ROOM.masks["table"]).resize((512, 256)).save("table.png")
    cli("remove", "one", "--mask", "table.png", "-o", "none")
    assert np.array_equal(store.load_objects(Path("one")) > 0, ROOM.masks["table"])
    assert not store.load_objects(Path("none")).any()
    empty = furnished([], rows=128).distance
    assert np.allclose(store.load_shape(Path("none")).shape.distance, empty, rtol=0.03)


def test_a_look_out_of_range_and_an_empty_mask_are_refused(cli):
    store.save(ROOM.rgbd, Path("room"))
    assert "out of range" in cli("remove", "room", "--look", 0, 120, "-o", "out", code=1).err
    Image.new("L", (64, 32)).save("black.png")
    assert "empty" in cli("remove", "room", "--mask", "black.png", "-o", "out", code=1).err
    assert not Path("out").exists()
