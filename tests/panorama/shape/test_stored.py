from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ldm3d_blender import edits
from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.inheritance import inherited, inherited_shape
from ldm3d_blender.panorama.rgbd import Rgbd
from ldm3d_blender.panorama.shape import updating
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE, Shape
from ldm3d_blender.panorama.shape.stored import StoredShape, on_grid
from ldm3d_blender.panorama.source import Source
from ldm3d_blender.panorama.sphere import direction, pixel_directions
from tests.panorama import rooms


def disc(longitude, degrees):
    return pixel_directions(128, 256) @ direction(longitude, 0.1) > np.cos(np.radians(degrees / 2))


def edited(source, made, operation):
    edit, output = getattr(edits, operation.upper()), source.with_name(operation)
    made = inherited(Source(source), made, edit)
    store.save(made, output, inherited_shape(Source(source), made, edit))
    return store.load_shape(output)


def test_a_folder_gives_back_its_shape(tmp_path):
    color, distance = rooms.park().render(256)
    rgbd = replace(rooms.metric_rgbd(color, distance), second_depth=rooms.disparity(distance))
    shape = Shape(rooms.distance_map(distance).distance, 1.25, rooms.tilted(3), 120)
    store.save(rgbd, tmp_path / "p", StoredShape.of(shape, rgbd.depth, "outdoor"))
    found, loaded = store.load_shape(tmp_path / "p"), store.load(tmp_path / "p")
    assert np.allclose(found.shape.distance, shape.distance, rtol=1.2e-4, atol=0)
    assert np.array_equal(found.shape.distance == SKY_DISTANCE, np.isinf(distance))
    assert (found.shape.eye_height, found.shape.far, found.place) == (1.25, 120, "outdoor")
    assert np.array_equal(found.shape.tilt, shape.tilt)
    assert np.allclose(loaded.second_depth, rgbd.second_depth, atol=1e-5)
    assert found.to_png() == (tmp_path / "p" / store.SHAPE).read_bytes()
    assert updating.up_to_date(found, loaded) is found

    (tmp_path / "p" / store.SHAPE).write_bytes((tmp_path / "p" / store.DEPTH).read_bytes())
    with pytest.raises(UserError, match=store.SHAPE):
        store.load_shape(tmp_path / "p")


@pytest.mark.parametrize(("seed", "longitude"), [(0, 0.3), (1, np.pi)])
def test_a_repaint_changes_the_shape_only_inside_and_joins_it(tmp_path, seed, longitude):
    empty, region = rooms.room(seed, furniture=0), disc(longitude, 60)
    ball = rooms.Ball(tuple(2 * direction(longitude, 0.1) + (0, 0, 1.6)), 0.4)
    (color, before), (new_color, after) = empty.render(256), rooms.Place((*empty.shapes, ball)).render(256)
    both = rooms.estimated(np.hstack([before, after]), seam=0)
    source = Rgbd(color, both[:, :256])
    # No solve would give this shape, which is a fifth too large.
    store.save(source, tmp_path / "p", StoredShape.of(Shape(1.2 * before), source.depth))
    old = store.load_shape(tmp_path / "p").shape.distance
    made = Rgbd(new_color, np.where(region, both[:, 256:] + 0.001, source.depth))
    new = edited(tmp_path / "p", made, "repaint").shape.distance
    assert np.array_equal(new[~region], old[~region])
    assert np.percentile(abs(new / old - 1)[region & ~disc(longitude, 54)], 90) < 0.02
    assert np.median((new / old)[after < before]) < 0.75


@pytest.mark.parametrize("amount", [-0.04, 0.04])
def test_soft_paint_on_a_wall_moves_it_there_and_nowhere_else(amount):
    color, distance = rooms.room(furniture=0).render(256)
    source = Rgbd(color, 0.1 + 0.9 * rooms.estimated(distance, seam=0))
    stored = StoredShape.of(Shape(distance), source.depth)
    dab = sum(disc(0.1, degrees) for degrees in range(8, 18, 2)).astype(np.float32) / 5
    change = (
        updating.up_to_date(stored, replace(source, depth=source.depth + amount * dab)).shape.distance
        / distance
    )
    assert (change[dab == 0] == 1).all()
    assert -np.sign(amount) * np.log(np.median(change[dab == 1])) > 0.08


def test_an_upscale_keeps_the_shape_and_a_remix_keeps_the_place(tmp_path):
    color, distance = rooms.room().render(256)
    source = rooms.metric_rgbd(color, distance)
    store.save(source, tmp_path / "p", StoredShape.of(Shape(1.2 * distance), source.depth, "indoor"))
    larger = rooms.metric_rgbd(*rooms.room().render(512))
    kept = edited(tmp_path / "p", larger, "upscale")
    assert np.array_equal(kept.shape.distance, store.load_shape(tmp_path / "p").shape.distance)
    assert not kept.outdated(store.load(tmp_path / "upscale").depth).any()
    remixed = edited(tmp_path / "p", source, "remix")
    assert remixed.place == "indoor"
    assert np.median(remixed.shape.distance / distance) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("step", range(1, 9))
def test_a_finer_map_gives_the_pixels_that_stored_shapes_were_made_with(step):
    plane = np.random.default_rng(step).random((24 * step, 48 * step), np.float32)
    assert np.array_equal(
        on_grid(plane, 24), Image.fromarray(plane).resize((48, 24), Image.Resampling.NEAREST)
    )
