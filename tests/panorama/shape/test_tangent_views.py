import numpy as np
import pytest

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.shape.tangent_views import VIEWS, Sighting, View, merge
from ldm3d_blender.panorama.sphere import EYE_HEIGHT, pixel_directions
from tests.panorama import rooms


def estimates(place, seed, side=96, warp=0.0):
    """Each view's exact disparity with its own scale and shift, and up to `warp` of error across it."""
    rng = np.random.default_rng(seed)
    for view in VIEWS:
        lengths = np.linalg.norm(view.rays(side), axis=-1)
        disparity = lengths / place.trace((0, 0, EYE_HEIGHT), view.rays(side) / lengths[..., None])[1]
        disparity *= 1 + warp * np.sin(view.rays(side) @ rng.normal(0, 2, 3))
        shifted = disparity * rng.uniform(0.1, 30) + rng.uniform(-5, 5)
        yield np.where(disparity > 0, shifted, 0).astype(np.float32)


def error(place, disparity):
    truth = place.render(2 * len(disparity))[1]
    return np.abs(1 / np.maximum(disparity, 1 / 90) / truth - 1)[truth < 30].mean()


@pytest.mark.parametrize(
    "place", [rooms.room(0), rooms.room(1), rooms.room(2, furniture=0, size=(0.9, 1.3)), rooms.park(0)]
)
def test_exact_views_give_back_the_place_in_metres(place):
    assert error(place, merge(list(estimates(place, seed=1)), 96)) < 0.03


def test_views_that_are_wrong_in_their_own_ways_do_not_ruin_the_whole():
    assert error(rooms.room(), merge(list(estimates(rooms.room(), seed=2, warp=0.1)), 96)) < 0.1


def like_depth_anything(place, seed, sky_noise):
    """Views that are wrong by a smooth 10%, with a gap in disparity between the far ground and the sky."""
    rng = np.random.default_rng(seed)
    for view in VIEWS:
        lengths = np.linalg.norm(view.rays(96), axis=-1)
        disparity = lengths / place.trace((0, 0, EYE_HEIGHT), view.rays(96) / lengths[..., None])[1]
        disparity *= 1 + 0.1 * np.sin(view.rays(96) @ rng.normal(0, 2, 3))
        surface = disparity / (disparity.max() or 1) + rng.uniform(0.05, 0.3)
        sky = rng.normal(sky_noise, sky_noise, disparity.shape).clip(0)
        yield (np.where(disparity > 0, surface, sky) * rng.uniform(2, 10)).astype(np.float32)


@pytest.mark.parametrize("sky_noise", [0, 0.004])
@pytest.mark.parametrize("place", [rooms.park(8), rooms.park(9, trees=1, houses=0), rooms.park(10, 0, 12)])
def test_wrong_views_outdoors_stay_within_their_own_error(place, sky_noise):
    assert error(place, merge(list(like_depth_anything(place, 4, sky_noise)), 96)) < 0.08


def test_the_sky_stays_at_zero():
    sky = np.isinf(rooms.park().render(192)[1])
    assert (merge(list(estimates(rooms.park(), seed=3)), 96)[sky] == 0).mean() > 0.97


def test_views_of_nothing_but_sky_are_refused():
    with pytest.raises(UserError, match="no ground"):
        merge([np.zeros((8, 8), np.float32)] * len(VIEWS), 16)


def test_every_direction_is_well_inside_one_view_and_nearly_all_inside_another():
    directions = pixel_directions(90, 180).reshape(-1, 3)
    trust = np.zeros((len(VIEWS), len(directions)))
    for row, view in zip(trust, VIEWS, strict=True):
        sighting = Sighting.of(view, np.ones((2, 2), np.float32), directions)
        row[sighting.seen] = sighting.trust
    assert trust.max(axis=0).min() > 0.4
    assert ((trust > 0).sum(axis=0) >= 2).mean() > 0.9


@pytest.mark.parametrize("view", [View(0, 0), View(180, 0), View(102, 50), View(0, -90)])
def test_a_photo_shows_what_its_rays_meet(view):
    panorama = np.rint((pixel_directions(64, 128) + 1) * 127.5).astype(np.uint8)
    rays = view.rays(32)
    assert (
        np.abs(view.photo(panorama, 32) * 2 - 1 - rays / np.linalg.norm(rays, axis=-1)[..., None]).max()
        < 0.03
    )


def test_photos_are_upright_and_not_mirrored():
    top_right = View(0, 0).rays(8)[0, -1]
    assert (top_right > 0).all()
