"""What a GPU's generate job does after the model: the solve beside the upscale."""

import numpy as np
import pytest

from ldm3d_blender import edits
from ldm3d_blender.errors import Cancelled
from ldm3d_blender.jobs.requests import ResultFolder
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.corrections.description import UNCORRECTED
from ldm3d_blender.panorama.rgbd import Origin, Rgbd
from ldm3d_blender.settings import MachineSettings, UpscaleSettings
from ldm3d_blender.worker import editing
from ldm3d_blender.worker.generating import save_at_both_sizes
from scripts.random_upscaler import write_upscaler
from tests.engine.rig import Listener
from tests.panorama import rooms


@pytest.fixture(scope="module")
def made():
    color, distance = rooms.room().render(256)
    return Rgbd(color, rooms.estimated(distance), origin=Origin("generate", "a hall", "a hall", {"seed": 5}))


@pytest.fixture
def machine(tmp_path):
    return MachineSettings(device="cpu", fast_file=str(write_upscaler(tmp_path / "fast.pth", 1, 8)))


@pytest.fixture
def outputs(tmp_path):
    return [ResultFolder(tmp_path / name, tmp_path) for name in ("small", "large", "again")]


def test_one_job_stores_what_two_would(made, machine, outputs):
    small, large, again = outputs
    assert save_at_both_sizes(made, small, 4, large, machine, Listener())
    settings = UpscaleSettings(upscaler="fast", scale=4)
    editing.run(Listener(), machine, edits.UPSCALE, small.path, settings, None, UNCORRECTED, again)
    ours, theirs = store.load(large.path), store.load(again.path)
    assert (ours.origin, ours.facts, ours.color.shape) == (theirs.origin, theirs.facts, (512, 1024, 3))
    assert np.array_equal(ours.color, theirs.color)
    # The stored depth has been rounded to 16 bits.
    assert np.quantile(abs(ours.depth - theirs.depth), 0.999) < 1e-4
    shapes = [store.load_shape(each.path) for each in outputs]
    assert all(np.array_equal(each.shape.distance, shapes[0].shape.distance) for each in shapes)
    assert not shapes[1].outdated(ours.depth).any()


def test_the_small_one_survives_a_bad_upscaler(made, machine, outputs, tmp_path):
    (tmp_path / "fast.pth").write_text("not weights")
    assert not save_at_both_sizes(made, outputs[0], 4, outputs[1], machine, Listener())
    assert store.load_shape(outputs[0].path) and not outputs[1].path.exists()


def test_the_small_one_survives_a_cancel(made, machine, outputs):
    with pytest.raises(Cancelled):
        save_at_both_sizes(made, outputs[0], 4, outputs[1], machine, Listener(lambda _: True))
    assert store.load_shape(outputs[0].path) and not outputs[1].path.exists()
