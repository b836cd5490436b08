"""Run by a Python that has bpy and nothing else: use_extension.py ZIP MODEL WHEELS, in an empty folder."""

import importlib
import importlib.util
import os
import sys
from pathlib import Path

import bpy

MODULE = "bl_ext.user_default.ldm3d_blender"
archive, model, wheels = sys.argv[1:]


def meshes():
    return {each.data.name for each in bpy.context.scene.objects if each.type == "MESH"}


for name in ("ldm3d_blender", "PIL", "segno", "cryptography", "uv", "torch"):
    assert importlib.util.find_spec(name) is None, f"{name} is installed already"

bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
assert MODULE in bpy.context.preferences.addons
for name in ("PIL._imaging", "segno", "cryptography.x509", "_cffi_backend"):
    assert Path(importlib.import_module(name).__file__).is_relative_to(os.environ["BLENDER_USER_RESOURCES"])

assert bpy.ops.ldm3d.load_example() == {"FINISHED"}
assert bpy.ops.ldm3d.export(filepath=str(Path("example.glb").absolute())) == {"FINISHED"}

before = meshes()
assert bpy.ops.ldm3d.generate(prompt="a quiet café", model=model, steps=2) == {"FINISHED"}
assert meshes() - before
assert bpy.ops.ldm3d.export(filepath=str(Path("generated.glb").absolute())) == {"FINISHED"}
assert "torch" not in sys.modules

# Set-up, with the uv in the zip and the real pins.
runtime = importlib.import_module(f"{MODULE}.jobs.runtime")
silent = importlib.import_module(f"{MODULE}.progress").SILENT
runtime.install(Path("data"), silent, Path(wheels), offline=True)
assert runtime.state(Path("data")) == "ready"
assert any(Path("data").glob("runtime/cache/bin/uv*"))

bpy.ops.preferences.addon_disable(module=MODULE)
assert not dir(bpy.ops.ldm3d)
print("The extension works.", flush=True)
# bpy as a module can crash or hang while it shuts down.
os._exit(0)
