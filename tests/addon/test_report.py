import bpy

from ldm3d_blender.addon import session
from ldm3d_blender.addon.operators.running import report_text


def test_copy_report_has_the_errors_without_any_scenes_prompts(scene):
    scene.ldm3d.generate.prompt = "a secret castle"
    bpy.data.scenes.new("Other").ldm3d.repaint.prompt = "the client's logo"
    session.say("The model left out: turrets")
    session.say("Both a secret castle and the client's logo failed.", is_error=True)
    report = report_text()
    assert f"Blender: {bpy.app.version_string}" in report
    assert report.endswith("Error: Both … and … failed.\n")
    assert "turrets" not in report
    assert bpy.ops.ldm3d.copy_report() == {"FINISHED"}
