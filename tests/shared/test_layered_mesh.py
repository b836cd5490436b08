"""Exported layered worlds, scored by the independent tool against the plain sphere."""

import subprocess
import sys

import pytest


@pytest.fixture
def score(walkthrough, tmp_path):
    def build_and_score(kind, seed, depth, *flags):
        if not (tmp_path / "color.png").exists():
            walkthrough("make", kind, seed, tmp_path)
        world = tmp_path / "world.glb"
        arguments = [tmp_path / "color.png", tmp_path / depth, "-o", world, "--overwrite", *flags]
        subprocess.run([sys.executable, "-m", "ldm3d_blender", "build", *arguments], check=True)
        return walkthrough("score", kind, seed, world) | {"bytes": world.stat().st_size}

    return build_and_score


@pytest.mark.parametrize(
    ("kind", "depth", "target", "budget"),
    [
        ("room", "depth_mm.png", "quest3", 200_000),
        ("street", "depth_mm.png", "quest2", 100_000),
        ("grove", "estimated.png", "quest3", 200_000),
    ],
)
def test_layers_beat_the_sphere_once_the_head_moves(score, kind, depth, target, budget):
    layered = score(kind, 8, depth, "--target", target)
    sphere = score(kind, 8, depth, "--mesh", "sphere", "--target", "desktop")
    assert layered["triangles"] <= budget
    assert layered["bytes"] <= 10e6
    assert layered["moved"]["holes"] <= 0.05
    assert layered["moved"]["misplaced"] <= sphere["moved"]["misplaced"] / (3 if "mm" in depth else 2)
    assert layered["moved"]["psnr"] >= sphere["moved"]["psnr"] + 3
    assert layered["still"]["psnr"] >= sphere["still"]["psnr"] - 2
