import json
import subprocess
import sys

import bpy

from ldm3d_blender.addon import properties
from tests.conftest import ROOT

ENABLE = """
import json, os, sys, bpy, addon_utils
sys.path.insert(0, os.getcwd())
before = set(sys.modules)
for _ in range(2):
    assert addon_utils.enable("ldm3d_blender", default_set=True)
    addon_utils.disable("ldm3d_blender", default_set=True)
print(json.dumps([sorted(set(sys.modules) - before), dir(bpy.ops.ldm3d)]), flush=True)
os._exit(0)
"""


def test_enabling_imports_nothing_heavy_and_disabling_leaves_nothing():
    done = subprocess.run([sys.executable, "-c", ENABLE], cwd=ROOT, check=True, capture_output=True)
    # Blender may print after that line, as the process ends.
    imported, operators = json.loads(next(line for line in done.stdout.splitlines() if line[:2] == b"[["))
    heavy = ("numpy", "PIL", "torch", "ldm3d_blender.jobs", "ldm3d_blender.scene")
    assert "ldm3d_blender.addon.registration" in imported
    assert not [name for name in imported if name.startswith(heavy)]
    assert not operators


def test_every_control_has_a_tooltip():
    groups = [cls.bl_rna for cls in properties.CLASSES]
    controls = [
        each for group in groups for each in group.properties if each.is_runtime and each.type != "POINTER"
    ]
    assert len(controls) > 20
    assert [each.identifier for each in controls if not each.description] == []
    operators = [getattr(bpy.ops.ldm3d, name).get_rna_type() for name in dir(bpy.ops.ldm3d)]
    assert [each.identifier for each in operators if len(each.description) < 10] == []
