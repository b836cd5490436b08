import pytest

from ldm3d_blender.scene.capture.sketching import prompt_of


@pytest.mark.parametrize(
    "name",
    ["Cube", "Cube.012", "Icosphere", "Plane.001", "BézierCurve", "NurbsPath", "Object_14", "pCube3", "12"],
)
def test_a_default_name_is_no_prompt(name):
    assert prompt_of(name) == ""


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("Bed.001", "bed"),
        ("SM_OakTable_02", "oak table"),
        ("old armchair L", "old armchair"),
        ("Bücherregal", "bücherregal"),
    ],
)
def test_a_name_is_read_as_words(name, prompt):
    assert prompt_of(name) == prompt
