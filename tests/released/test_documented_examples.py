"""The examples in the manuals of 0.1.0 (72ed01e) and 0.2.0 (06e8450), word for word, with tiny models."""

import shlex
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import bpy
import pytest

import ldm3d_blender.settings
from ldm3d_blender.cli.main import main
from ldm3d_blender.panorama import store
from ldm3d_blender.settings import GenerateSettings, MachineSettings
from tests.gltf import read_gltf
from tests.released.stored import FILES
from tests.scene import stage

OPERATORS_EXAMPLE = """
import bpy

bpy.ops.ldm3d.generate(prompt="a sunlit library", seed=7, quality="draft")
bpy.ops.ldm3d.upscale(scale=2)
bpy.ops.ldm3d.light_from_world()
bpy.ops.ldm3d.export(filepath="//library.glb", target="quest2")
"""
# As 0.2.0 has it.
SIZED_EXAMPLE = OPERATORS_EXAMPLE.replace('quality="draft"', 'quality="draft", resolution="1k"')
CORRECTING_EXAMPLE = """
bpy.ops.ldm3d.fit_room()
for vertex in bpy.context.object.data.vertices:
    if vertex.co.y > 0:
        vertex.co.y += 0.5
bpy.ops.ldm3d.follow_guides()
bpy.ops.ldm3d.flatten(look=(80, 8, 35))
"""
PYTHON_EXAMPLE = r"""
import sys
from pathlib import Path

from ldm3d_blender.api import panoramas, worlds
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.settings import ExportSettings, GenerateSettings, MachineSettings, MeshSettings

machine = MachineSettings(python=sys.executable)  # this Python has torch
runner = Runner()
folder = runner.run(panoramas.generate(machine, GenerateSettings(prompt="a sunlit library")))
runner.run(worlds.add(folder))
report = runner.run(worlds.export(Path("library.glb"), ExportSettings(target="quest2"), MeshSettings()))
print("\n".join(report.lines()))
runner.close()
"""
BATCH_EXAMPLE = "generate --prompts places.txt --variations 4 -o places --glb"

OPERATOR_ARGUMENTS = {
    "set_up release_model light_from_world restore_world add_shadow_catcher add_eye_camera": "",
    "add_vr_landmark use_true_colors load_example cancel": "",
    "remove_runtime": "models_too",
    "generate": "prompt negative_prompt seed quality steps guidance model resolution",
    "vary": "prompt negative_prompt seed quality steps guidance model variations",
    "import_panorama": "filepath depth_filepath directory files",
    "rebuild": "mesh triangles head_travel",
    "upscale": "scale seed steps model",
    "upscale_textures": "scale seed steps model color depth",
    "remix": "prompt strength keep_shape",
    "repaint": "prompt strength look use_mask",
    "estimate_depth": "model",
    "history_build history_swap history_reuse history_delete": "entry",
    "export export_usdz": "filepath target mesh collision selected_only",
    "export_web_folder save_hdri": "filepath",
    "preview": "network port",
    "copy_report show_all_stops fit_room use_as_guide follow_guides": "",
    "generate upscale upscale_textures": "upscaler",
    "fix_seam fix_floor fix_sky": "prompt seed",
    "solve_shape": "place",
    "flatten make_sky set_distance": "look use_mask",
    "scale_from_length": "start end length",
    "remove_correction": "guide index",
    "capture_scene generate_from_scene": "at width samples light",
    "add_viewpoint": "at inpaint",
    "make_stop show_stop set_start": "world",
    "add_link": "to way_back glide",
    "add_sound": "filepath ambient",
    "place_at_cursor": "enable",
    "export": "contact_shadows include_prompt",
    "render_stereo render_cube_map": "filepath width stop",
}
TASKS = {
    "panoramas": "generate vary upscale remix repaint estimate_depth solve import_pictures",
    "worlds": "add generate import_world swap edit rebuild export",
    "textures": "upscale",
    "setup": "set_up remove describe_device verify",
}
OUTPUT_FLAGS = (
    "output overwrite target mesh triangles head-travel collision place no-contact-shadows include-prompt"
)
FLAGS = {
    "generate": f"{OUTPUT_FLAGS} quality seed steps guidance negative-prompt "
    "resolution upscaler model reference",
    "build": f"{OUTPUT_FLAGS} estimate",
    "upscale": f"{OUTPUT_FLAGS} upscaler scale wrap max-size reference",
    "remix": f"{OUTPUT_FLAGS} strength keep-shape",
    "repaint": f"{OUTPUT_FLAGS} mask look",
    "fix-seam": f"{OUTPUT_FLAGS} prompt no-inpaint",
    "fix-floor": f"{OUTPUT_FLAGS} prompt across",
    "fix-sky": f"{OUTPUT_FLAGS} prompt across",
    "capture": f"{OUTPUT_FLAGS} at from prompt",
    "viewpoint": f"{OUTPUT_FLAGS} at",
    "render": "layout width stop",
    "example": OUTPUT_FLAGS,
    "view": "network web-folder",
    "history": "",
    "setup": "download runtime",
    "doctor": "verify report",
}


@pytest.fixture(autouse=True)
def empty_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)


@pytest.fixture
def preferences():
    bpy.ops.preferences.addon_enable(module="ldm3d_blender")
    yield bpy.context.preferences.addons["ldm3d_blender"].preferences
    bpy.ops.preferences.addon_disable(module="ldm3d_blender")


def is_world(path):
    return "KHR_materials_unlit" in read_gltf(Path(path))["materials"][0]["extensions"]


@pytest.mark.parametrize("example", [OPERATORS_EXAMPLE, SIZED_EXAMPLE], ids=["0.1.0", "0.2.0"])
def test_the_operators_example(example, preferences, tiny_models, tmp_path):
    preferences.python, preferences.device = sys.executable, "cpu"
    preferences.pano_folder, preferences.sr_folder = tiny_models.pano, tiny_models.sr
    panel = bpy.context.scene.ldm3d
    panel.generate.steps = panel.upscale.steps = 1
    panel.mesh.mesh = "sphere"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    exec(example, {})
    assert is_world("library.glb")
    assert 2048 in [image.size[0] for image in bpy.data.images]


def test_the_correcting_example(preferences, tmp_path):
    stage.activate(world := stage.add_place(bpy.context.scene, tmp_path / "room"))
    ahead = stage.evaluated(world)[:, 1].max()
    exec(CORRECTING_EXAMPLE, {"bpy": bpy})
    assert stage.evaluated(world)[:, 1].max() == pytest.approx(ahead + 0.5, abs=0.1)


def test_the_python_example(tiny_models, monkeypatch, capfd):
    machine = partial(MachineSettings, pano_folder=tiny_models.pano, device="cpu")
    monkeypatch.setattr(ldm3d_blender.settings, "MachineSettings", machine)
    monkeypatch.setattr(ldm3d_blender.settings, "GenerateSettings", partial(GenerateSettings, steps=1))
    exec(PYTHON_EXAMPLE, {})
    assert is_world("library.glb")
    assert "triangles" in capfd.readouterr().out.lower()


def test_the_batch_example(tiny_models):
    Path("places.txt").write_text("# Interiors\n\na sunlit library\n", encoding="utf-8")
    machine = MachineSettings(python=sys.executable, device="cpu", pano_folder=tiny_models.pano)
    cheaply = ["--steps", "1", "--mesh", "sphere", "--triangles", "5000"]
    assert main([*shlex.split(BATCH_EXAMPLE), *cheaply], machine) == 0
    made = list(Path("places").glob("*.glb"))
    assert len(made) == 4
    assert all(
        is_world(path) and store.load(path.with_suffix("")).color.shape == (512, 1024, 3) for path in made
    )


def test_a_released_folder_stands_for_color_and_depth():
    assert (
        main(["build", str(FILES / "terrace"), "-o", "a.glb", "--triangles", "5000"], MachineSettings()) == 0
    )
    assert is_world("a.glb")


def test_the_documented_operators_and_tasks_exist(preferences):
    for operators, arguments in OPERATOR_ARGUMENTS.items():
        for name in operators.split():
            assert set(arguments.split()) <= set(
                getattr(bpy.ops.ldm3d, name).get_rna_type().properties.keys()
            ), name
    for module, tasks in TASKS.items():
        assert all(
            callable(getattr(import_module(f"ldm3d_blender.api.{module}"), name)) for name in tasks.split()
        )


@pytest.mark.parametrize("command", FLAGS)
def test_the_documented_flags_exist(command, capfd):
    with pytest.raises(SystemExit):
        main([command, "--help"], MachineSettings())
    words = capfd.readouterr().out.replace(",", " ").split()
    assert {f"--{flag}" for flag in f"{FLAGS[command]} data-folder device offline".split()} <= set(words)
