"""What holds for any input."""

from collections import Counter

import numpy as np
import pytest

from ldm3d_blender.errors import Cancelled
from ldm3d_blender.imaging.filters import blur
from ldm3d_blender.panorama.mesh.layered.build import layered_mesh
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE, Shape
from ldm3d_blender.panorama.sphere import direction_uv
from ldm3d_blender.progress import SILENT, Reporter
from ldm3d_blender.settings import MeshSettings
from tests.panorama.mesh.layered.looking import Viewer, build, random_rays
from tests.panorama.rooms import distance_map, park, room, tilted


def painted(distance):
    """A picture whose edges are the map's."""
    shade = (255 / (1 + distance / 3)).astype(np.uint8)
    return np.stack([shade, 255 - shade, shade // 2], axis=-1), distance.astype(np.float32)


def soft_room():
    color, distance = room(2).render(512)
    return color, 1 / blur(1 / distance, 3)


def noise(height, block=1):
    distance = np.exp(np.random.default_rng(5).uniform(-1, 5, (height, 2 * height)))
    return painted(distance.repeat(block, 0).repeat(block, 1))


PLACES = {
    "room": lambda: room(1).render(512),
    "park": lambda: park(1).render(512),
    "soft": soft_room,
    "odd sizes": lambda: (park(2).render(700)[0][:333], park(2).render(410)[1]),
}
PANORAMAS = PLACES | {
    "constant": lambda: painted(np.full((128, 256), 3.0)),
    "sky": lambda: painted(np.full((128, 256), SKY_DISTANCE)),
    "closer than the head": lambda: painted(np.full((128, 256), 0.3)),
    "noise": lambda: noise(256),
    "blocks": lambda: noise(24, block=11),
    "tiny": lambda: noise(1),
}


@pytest.fixture(scope="module", params=PANORAMAS)
def panorama(request):
    return PANORAMAS[request.param]()


@pytest.fixture(scope="module")
def viewer(panorama):
    return Viewer(build(*panorama, triangles=20_000))


@pytest.mark.parametrize("budget", [5_000, 31_000, 2_000_000])
def test_the_mesh_is_valid_and_within_its_budget(panorama, budget):
    mesh = build(*panorama, triangles=budget)
    assert 0 < mesh.triangle_count <= budget
    assert np.array_equal(np.unique(mesh.corners), np.arange(len(mesh.distances)))
    assert len(mesh.uv) == len(mesh.corners) == 3 * len(mesh.is_fill)
    assert np.allclose(np.linalg.norm(mesh.directions, axis=1), 1, atol=1e-5)
    assert ((mesh.distances > 0) & (mesh.distances <= SKY_DISTANCE)).all()
    assert np.isfinite(mesh.uv).all()
    assert {mesh.uv.dtype, mesh.directions.dtype, mesh.distances.dtype} == {np.dtype(np.float32)}


def test_every_face_looks_toward_the_eye(viewer):
    assert (np.linalg.det(viewer.mesh.directions[viewer.faces].astype(float)) < 0).all()


def test_the_first_faces_close_around_the_eye_without_a_crack(viewer):
    unmatched = Counter()
    for count, face in enumerate(viewer.faces.tolist(), 1):
        for start, end in zip(face, face[1:] + face[:1], strict=True):
            if unmatched.pop((end, start), None) is None:
                unmatched[start, end] += 1
        if not unmatched:
            a, b, c = viewer.mesh.directions[viewer.faces[:count]].astype(float).transpose(1, 0, 2)
            dots = (a * b + b * c + c * a).sum(axis=1)
            solid_angle = 2 * np.arctan2(-(a * np.cross(b, c)).sum(axis=1), 1 + dots).sum()
            assert solid_angle == pytest.approx(4 * np.pi, rel=1e-4)
            return
    pytest.fail("no closed layer")


@pytest.mark.parametrize("travel", [0.05, 0.5, 2.0])
def test_no_hole_shows_from_anywhere_within_the_head_travel(panorama, travel):
    viewer, rng = Viewer(build(*panorama, triangles=5_000, head_travel=travel)), np.random.default_rng(1)
    for head in random_rays(rng, 8) * travel:
        assert np.isfinite(viewer.look(head, random_rays(rng, 150)).distance).all()


def test_the_panorama_never_sinks_behind_the_closed_layer(viewer):
    for ray in random_rays(np.random.default_rng(2), 1000):
        faces = [face for _, face in viewer.hits(np.zeros(3), ray)]
        assert viewer.mesh.is_fill[faces[np.argmin(faces) + 1 :]].all()


@pytest.mark.parametrize("name", PLACES)
def test_fill_is_behind_the_panorama(name):
    viewer = Viewer(build(*PLACES[name]()))
    for ray in random_rays(np.random.default_rng(2), 1500):
        shows_fill = [viewer.mesh.is_fill[face] for _, face in viewer.hits(np.zeros(3), ray)]
        assert shows_fill == sorted(shows_fill)


def test_no_two_faces_lie_in_each_other_at_the_far_distance(viewer):
    is_far = (viewer.mesh.distances[viewer.faces] >= viewer.mesh.far).all(axis=1)
    for centre in viewer.vertices[viewer.faces[is_far]].mean(axis=1)[::20]:
        assert len(viewer.tree.find_nearest_range(centre, 1e-3)) == 1


def test_the_picture_lies_where_it_was_seen_even_at_the_poles():
    viewer = Viewer(build(*painted(np.full((512, 1024), 4.0)), triangles=50_000))
    centres = viewer.vertices[viewer.faces].mean(axis=1)
    true, shown = direction_uv(centres), viewer.mesh.uv.reshape(-1, 3, 2).mean(axis=1)
    across = ((shown[:, 0] - true[:, 0] + 0.5) % 1 - 0.5) * np.sin(np.pi * true[:, 1]) * 1024
    assert np.hypot(across, (shown[:, 1] - true[:, 1]) * 512).max() < 0.5


def test_the_tilt_turns_the_mesh_and_nothing_else():
    color, distance = room(1).render(256)
    level, turned = (
        layered_mesh(color, Shape(distance, 1.2, tilt, 50.0), MeshSettings(), SILENT)
        for tilt in (tilted(0), tilted(7))
    )
    assert np.allclose(turned.directions, level.directions @ tilted(7).T, atol=1e-6)
    assert np.array_equal(turned.uv, level.uv)
    assert (turned.eye_height, turned.far) == (1.2, 50.0)


def test_the_fill_stays_small_for_a_large_picture_with_no_fine_grain():
    color, distance = room(1).render(512)
    assert build(color.repeat(8, 0).repeat(8, 1), distance).fill.shape == (2048, 2048, 3)


def test_the_inputs_are_left_alone():
    color, distance = soft_room()
    distances = distance_map(distance)
    color.flags.writeable = distances.distance.flags.writeable = False
    assert layered_mesh(color, distances, MeshSettings(), SILENT).is_fill.any()


@pytest.mark.parametrize("stage", range(6))
def test_every_stage_can_be_cancelled(stage):
    class Impatient(Reporter):
        def progress(self, _, done=0, total=0, unit="steps"):
            if done == stage:
                raise Cancelled

    color, distance = PANORAMAS["constant"]()
    with pytest.raises(Cancelled):
        layered_mesh(color, distance_map(distance), MeshSettings(), Impatient())
