from dataclasses import replace

import cv2
import numpy as np
import pytest

from ldm3d_blender.errors import UserError
from ldm3d_blender.imaging.filters import dilate
from ldm3d_blender.panorama.corrections.description import RoomPlan
from ldm3d_blender.panorama.corrections.room_plan import squared
from ldm3d_blender.panorama.objects.lifting import lifted
from ldm3d_blender.panorama.objects.relief import Relief
from ldm3d_blender.panorama.objects.removal import removed
from ldm3d_blender.panorama.objects.room import Room
from ldm3d_blender.panorama.objects.views import WideView
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE, Shape
from ldm3d_blender.panorama.shape.solve import solve_shape
from ldm3d_blender.panorama.sphere import pixel_directions
from ldm3d_blender.progress import SILENT
from tests.panorama import rooms
from tests.panorama.furnished import furnished, labels


def psnr(picture, truth, region):
    return 10 * np.log10(255**2 / np.mean((picture[region].astype(float) - truth[region]) ** 2))


# At 200°, the cabinet lies across the seam.
@pytest.mark.parametrize(("name", "kept", "yaw"), [("cabinet", "table", 200), ("table", "cabinet", 35)])
def test_removing_gives_the_room_as_it_is_without_the_thing(name, kept, yaw):
    room, truth = furnished(yaw=yaw), furnished([kept], yaw=yaw)
    rgbd, region = replace(room.rgbd, objects=labels(room)), room.masks[name]
    shape = solve_shape(rgbd)
    made = removed(rgbd, shape, region, SILENT)

    for distance in (made.distance, made.depth * 10):
        assert (abs(distance / truth.distance - 1)[region] < 0.03).mean() > 0.95
    plain = cv2.inpaint(rgbd.color, region.astype(np.uint8), 3, cv2.INPAINT_TELEA)
    assert psnr(made.color, truth.rgbd.color, region) > psnr(plain, truth.rgbd.color, region) + 3
    shadow = ~region & (truth.rgbd.color[..., 0] > rgbd.color[..., 0] + 12.0)
    assert psnr(made.color, truth.rgbd.color, shadow) > psnr(rgbd.color, truth.rgbd.color, shadow) + 2

    far = ~dilate(region, 25)
    assert np.array_equal(made.color[far], rgbd.color[far])
    assert np.array_equal(made.distance[~dilate(region, 6)], shape.distance[~dilate(region, 6)])
    assert np.array_equal(made.objects > 0, room.masks[kept])


def test_outdoors_the_ground_and_the_sky_go_on_behind():
    rays = pixel_directions(128, 256)
    ground = np.where(rays[..., 2] < -0.02, -1.6 / rays[..., 2], SKY_DISTANCE).astype(np.float32)
    color = np.where(rays[..., 2:] < -0.02, (60, 120, 40), (130, 170, 240)).astype(np.uint8)
    post = np.zeros(ground.shape, bool)
    post[45:80, 100:108] = True
    distance = np.where(post, np.float32(4), ground)
    rgbd = replace(
        furnished(rows=8).rgbd, color=np.where(post[..., None], 0, color), depth=distance.clip(0, 10) / 10
    )
    made = removed(rgbd, Shape(distance), post, SILENT)
    clear = post & (abs(rays[..., 2]) > 0.1)
    assert np.allclose(made.distance[clear], ground[clear], rtol=0.03)
    assert abs(made.color[clear].astype(int) - color[clear]).max() < 12


@pytest.mark.parametrize("value", [False, True])
def test_nothing_and_everything_are_refused(value):
    room = furnished(rows=64)
    with pytest.raises(UserError, match="region"):
        removed(room.rgbd, Shape(room.distance), np.full((32, 64), value), SILENT)


def test_a_lifted_cabinet_is_closed_and_has_its_size_and_place():
    room = furnished(yaw=0)
    prop = lifted(room.rgbd.color, solve_shape(room.rgbd), room.masks["cabinet"])
    assert np.allclose(prop.foot, (0.8, 2.5, 0), atol=0.15)
    assert np.allclose(np.ptp(prop.points, axis=0), (1, 0.65, 1), atol=0.25)
    edges = np.stack([prop.quads, np.roll(prop.quads, 1, axis=1)], axis=-1).reshape(-1, 2)
    assert (np.unique(np.sort(edges), axis=0, return_counts=True)[1] == 2).mean() > 0.99
    a, b, c, _ = np.moveaxis(prop.points[prop.quads], 1, 0)
    assert np.einsum("ij,ij", a, np.cross(b, c)) > 0


@pytest.mark.parametrize("seed", range(5))
def test_a_view_around_some_rays_holds_them_and_finds_them_again(seed):
    random, rays = np.random.default_rng(seed), pixel_directions(64, 128).reshape(-1, 3)
    rays = rays[rays @ rays[random.integers(len(rays))] > random.uniform(0, 0.98)]
    view = WideView.around(rays, spare=1.1, narrowest=4)
    assert abs(view.places(rays) - 0.5).max() < 0.5
    assert np.allclose(view.places(view.rays(4))[1, 2], (2.5 / 4, 1.5 / 4), atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_square_corners_restores_a_skewed_l_shaped_room(seed):
    random = np.random.default_rng(seed)
    true = np.array([-2 - 2j, -2 + 3j, 1 + 3j, 1 + 1j, 3 + 1j, 3 - 2j]) * np.exp(1j * random.uniform(0, 7))
    # With a needless corner in the middle of one wall.
    rough = np.append(true, (true[-1] + true[0]) / 2) + random.uniform(-0.1, 0.1, (7, 2)) @ (1, 1j)
    plan = squared(RoomPlan(np.stack([rough.real, rough.imag], axis=1).tolist(), 2.5))
    corners = np.array(plan.corners) @ (1, 1j)
    sides = np.roll(corners, -1) - corners
    assert np.allclose((sides * np.roll(sides, 1).conj()).real, 0, atol=1e-9)
    assert abs(corners - true).max() < 0.25


@pytest.mark.parametrize("seed", range(2))
def test_without_a_roof_furniture_and_a_tree_stand_out_and_the_walls_do_not(seed):
    floor, _, *rest = rooms.room(seed).shapes
    color, distance = rooms.Place((floor, *rest, rooms.Ball((-1, 0, 4), 0.6))).render(256)
    is_thing = distance < 0.8 * rooms.Place((floor, *rest[:4])).render(256)[1]
    is_wall = distance < 0.8 * rooms.Place((floor,)).render(256)[1]
    found = Relief.of(rooms.metric_rgbd(color, distance), rooms.distance_map(distance), 128).stands_out
    assert found[is_thing].mean() > 0.9 and found[is_wall & ~dilate(is_thing, 2)].mean() < 0.1


def test_scattered_trees_and_houses_enclose_no_room():
    assert not Room.enclosing(rooms.distance_map(rooms.park(1).render(256)[1])).has_walls
