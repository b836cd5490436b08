"""The Fast upscaler through the command line."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.api import panoramas
from ldm3d_blender.api.panoramas.upscaling import can_enlarge, intended_size
from ldm3d_blender.jobs import upscale_times
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.rgbd import Origin, Rgbd
from ldm3d_blender.settings import MachineSettings, ResolutionSettings, UpscaleSettings
from scripts.random_upscaler import write_upscaler
from tests.panorama import rooms


@pytest.fixture(scope="module")
def fast_file(tmp_path_factory):
    return write_upscaler(tmp_path_factory.mktemp("fäst") / "tiny.pth", 1, 8)


def test_a_fast_upscale_keeps_the_shape_and_records_its_pace(cli, room, fast_file, data_folder):
    settings = UpscaleSettings(upscaler="fast")
    assert upscale_times.expected(data_folder, settings, 4096 * 2048) == "4 s on a CPU"
    cli("build", *room, "-o", "small")
    cli("upscale", "small", "-o", "large", "--upscaler", "fast", "--model", fast_file, "--scale", 8)
    large = store.load(Path("large"))
    assert (large.color.shape, large.depth.shape) == ((1024, 2048, 3), (1024, 2048))
    before, after = (store.load_shape(Path(name)) for name in ("small", "large"))
    assert np.array_equal(before.shape.distance, after.shape.distance)
    assert not after.outdated(large.depth).any()
    assert "CPU" not in upscale_times.expected(data_folder, settings, 4096 * 2048)


def test_a_tileable_picture_twice_as_wide_as_tall_stays_flat(cli, fast_file):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 128, 3), np.uint8)).save("tile.png")
    cli("upscale", "tile.png", "-o", "large", "--wrap", "xy", "--upscaler", "fast", "--fast-file", fast_file)
    large = store.load(Path("large"))
    assert (large.projection, large.color.shape) == ("flat", (256, 512, 3))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--model", "a.pth"), "Set Upscaler to fast"),
        (("--scale", 8), "four times at most"),
        (("--upscaler", "fast", "--reference"), "not the Fast upscaler"),
    ],
)
def test_settings_that_do_not_suit_the_upscaler_are_refused(cli, room, flags, words):
    assert words in cli("upscale", *room, "-o", "large", *flags, code=1).err


def test_upscaling_and_generating_import_no_slow_library_but_torch():
    code = (
        "import sys, ldm3d_blender.worker.upscaling, ldm3d_blender.engine.pipelines.upscale.pictures, "
        "ldm3d_blender.engine.pipelines.repair; "
        "assert not {'diffusers', 'transformers', 'huggingface_hub'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize(
    ("named", "at_hand", "is_reference", "expected"),
    [
        ({}, {"sr_folder": "sr"}, False, ("4k", "fast")),
        ({}, {}, True, ("1k", "fast")),
        ({"resolution": "2k"}, {"sr_folder": "sr"}, False, ("2k", "ldm3d")),
        ({"resolution": "2k"}, {"sr_folder": "sr", "fast_file": "a.pth"}, False, ("2k", "fast")),
        ({"resolution": "2k", "upscaler": "fast"}, {"sr_folder": "sr"}, False, ("2k", "fast")),
        ({"resolution": "4k"}, {}, True, ("4k", "fast")),
    ],
)
def test_only_a_size_asked_for_by_name_falls_back_on_ldm3d_sr(named, at_hand, is_reference, expected):
    machine = MachineSettings(python=sys.executable, **at_hand)
    size = intended_size(machine, ResolutionSettings(**named), named, is_reference)
    assert (size.resolution, size.upscaler) == expected


def test_a_download_that_fails_is_only_a_notice():
    runner, notices = Runner(), []
    with closing(runner):
        steps = can_enlarge(MachineSettings(python=sys.executable), ResolutionSettings())
        assert not runner.run(steps, lambda task: notices.extend(task.notices))
    assert "stays at 1K" in notices[-1]
    assert "went wrong" not in notices[-1]


def test_a_batch_stays_at_1k_until_the_fast_upscaler_is_there(cli, fast_file, monkeypatch):
    def generate(machine, settings, output):
        origin = Origin("generate", settings=settings.with_seed().values(), model="Intel/ldm3d-pano")
        color, distance = rooms.room().render(64)
        store.save(Rgbd(color, rooms.estimated(distance), origin=origin), output)
        yield from ()
        return output

    monkeypatch.setattr(panoramas, "generate", generate)
    batch = "generate", "a hall", "--variations", 2, "-o", "all"
    assert cli(*batch).err.count("stays at 1K") == 1
    assert cli(*batch, "--fast-file", fast_file).err.count("already made") == 2
    assert [store.read_record(each).width for each in Path("all").glob("*-4k")] == [256, 256]
    assert cli(*batch, "--fast-file", fast_file).err.count("already made") == 4
