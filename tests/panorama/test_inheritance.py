"""What each kind of edit hands on, whatever its pipeline returns."""

from dataclasses import replace

import numpy as np
import pytest

from ldm3d_blender import edits
from ldm3d_blender.jobs.protocol import find
from ldm3d_blender.jobs.requests import ResultFolder
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.inheritance import inherited, inherited_shape
from ldm3d_blender.panorama.rgbd import Facts, Origin, Pose, Rgbd
from ldm3d_blender.panorama.shape.stored import StoredShape
from ldm3d_blender.panorama.source import Source
from ldm3d_blender.progress import SILENT
from ldm3d_blender.worker.editing import save_edited
from tests.panorama import rooms

EDITS = [each for each in vars(edits).values() if isinstance(each, edits.Edit)]
FACTS = Facts("a hall", False, (0, 0.25, 1, 0.5), "fast", Pose((1, 2, 3), 40, "Door"), (0.5, 0, 0))


@pytest.fixture
def source(tmp_path):
    color, distance = rooms.room().render(128)
    rgbd = replace(rooms.metric_rgbd(color, distance), origin=Origin("generate", "Hall"), facts=FACTS)
    rgbd = replace(rgbd, second_depth=0.5 / distance, objects=(distance < 2).astype(np.uint16))
    store.save(rgbd, tmp_path / "hall", StoredShape.of(rooms.distance_map(distance), rgbd.depth))
    return Source(tmp_path / "hall")


@pytest.mark.parametrize("edit", [*EDITS, replace(edits.REMIX, changes="color")], ids=lambda edit: edit.name)
def test_a_pipeline_that_remembers_nothing_loses_no_fact(source, edit, tmp_path):
    bare = Rgbd(source.rgbd.color, source.rgbd.depth, origin=Origin(title="Cave", prompt="a cave"))
    store.save(inherited(source, bare, edit), tmp_path / "made")
    made = store.load(tmp_path / "made")
    changed = {
        "size": {"upscaler": ""},
        "color": {"upscaler": "", "prompt": "a cave"},
        "depth": {"has_depth": True},
        "all": {"upscaler": "", "prompt": "a cave", "has_depth": True},
    }.get(edit.changes, {})
    assert made.facts == replace(FACTS, **changed)
    operation = "generate" if edit.changes == "objects" else edit.name
    assert (made.origin.operation, made.origin.parent) == (operation, "hall")
    assert made.origin.title == ("Cave" if "prompt" in changed else "Hall")
    assert (tmp_path / "made" / store.MASK).is_file()
    assert (made.second_depth is None) == (edit.changes in ("depth", "all"))


def test_finding_objects_leaves_a_captured_shape_as_it_is(source, tmp_path):
    captured = replace(source.stored, shape=replace(source.stored.shape, is_captured=True))
    store.save(source.rgbd, tmp_path / "capture", captured)
    source, edit = Source(tmp_path / "capture"), edits.FIND_OBJECTS
    assert inherited_shape(source, inherited(source, source.rgbd, edit), edit) is source.stored


def test_a_second_depth_follows_a_repainted_region_and_is_otherwise_kept(source, tmp_path):
    depth = source.rgbd.depth.copy()
    depth[24:34, 40:60] *= 0.5
    output = ResultFolder(tmp_path / "made", tmp_path)
    save_edited(source, replace(source.rgbd, depth=depth), edits.REPAINT, output, SILENT)
    before, after = source.rgbd.second_depth, store.load(output.path).second_depth
    assert np.array_equal(after[:, 64:], before[:, 64:])
    assert np.median(after[26:32, 44:56] / before[26:32, 44:56]) == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.name)
def test_every_pipeline_exists(edit):
    pytest.importorskip("torch")
    assert all(callable(find(name)) for name in (edit.pipeline, edit.fallback) if name)
