"""Worlds built from real pictures with no flags, judged by the independent tool's own lines and marks."""

import json
import os
import subprocess
import sys

import pytest
from uv import find_uv_bin

from ldm3d_blender.cli.main import main
from ldm3d_blender.settings import MachineSettings

EXACT = {
    "structured3d_over_bed": ("color.png", "depth.png"),
    "3d60_three_views": ("1_color_0_Left_Down_0.0.png", "1_depth_0_Left_Down_mm.png"),
}


@pytest.fixture
def realism(shared):
    python = os.environ.get("WALKTHROUGH_PYTHON")
    command = [python] if python else [find_uv_bin(), "run", "--quiet", "--script"]

    def run(*arguments):
        line = map(str, [*command, shared / "tools" / "realism.py", *arguments])
        return json.loads(subprocess.check_output(list(line)) or "null")

    return run


def built(color, depth, folder, *flags):
    arguments = "build", color, depth, "-o", folder / "world.glb", *flags
    assert main(list(map(str, arguments)), MachineSettings()) == 0
    return folder / "world.glb"


def test_the_ldm3d_bedroom_has_straight_lines_flat_walls_and_a_level_bed(realism, shared, tmp_path):
    folder = shared / "panoramas" / "ldm3d_bedroom"
    world = built(folder / "color.png", folder / "depth_aligned.png", tmp_path)
    assert realism("lines", folder / "color.png", world)["bent"] <= 2
    marks = realism("marks", folder / "marks.json", world)
    assert marks["walls"] <= 4
    assert marks["flat"] <= 0.05
    assert marks["tops"] <= 0.1


def test_a_networks_bent_walls_are_straightened(realism, shared, tmp_path):
    color, depth = (shared / "panoramas" / "joint360_magma" / f"Matterport{end}.png" for end in ("", "_disp"))
    assert realism("lines", color, built(color, depth, tmp_path))["bent"] <= 5.2


@pytest.mark.parametrize(("name", "misplaced"), [("structured3d_over_bed", 18), ("3d60_three_views", 14)])
def test_a_real_room_with_ldm3ds_errors_is_put_back(realism, shared, tmp_path, name, misplaced):
    color, exact = (shared / "panoramas" / name / each for each in EXACT[name])
    realism("spoil", color, exact, 4, tmp_path)
    world = built(tmp_path / "color.png", tmp_path / "depth.png", tmp_path)
    assert realism("lines", color, world)["bent"] <= 3
    truth = realism("truth", exact, world)
    assert truth["misplaced"] <= misplaced
    assert truth["furniture"] <= 35


def test_with_its_objects_the_bedrooms_furniture_stands_on_its_feet(
    realism, shared, segment_anything, tmp_path
):
    folder = shared / "panoramas" / "ldm3d_bedroom"
    flags = "--find-objects", "--objects-folder", segment_anything, "--python", sys.executable
    world = built(folder / "color.png", folder / "depth_aligned.png", tmp_path, *flags)
    marks = realism("marks", folder / "marks.json", world)
    assert realism("lines", folder / "color.png", world)["bent"] <= 2
    assert marks["fronts"] <= 9
    assert marks["walls"] <= 4
    assert marks["flat"] <= 0.1
    assert marks["tops"] <= 0.1
