"""Run by a Python that has bpy and nothing else: use_extension.py ZIP MODEL WHEELS, in an empty folder."""

import importlib
import importlib.util
import os
import shutil
import sys
from pathlib import Path
from urllib.request import urlopen

import bpy

MODULE = "bl_ext.user_default.ldm3d_blender"
archive, model, wheels = sys.argv[1:]


def meshes():
    return {each.data.name for each in bpy.context.scene.objects if each.type == "MESH"}


for name in ("ldm3d_blender", "PIL", "segno", "cryptography", "uv", "torch"):
    assert importlib.util.find_spec(name) is None, f"{name} is installed already"

bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
assert MODULE in bpy.context.preferences.addons
assert Path(importlib.import_module("PIL._imaging").__file__).is_relative_to(
    os.environ["BLENDER_USER_RESOURCES"]
)
# The worker's libraries stay out of Blender's path, where they could clash with another add-on's.
for name in ("cv2", "segno", "cryptography", "filelock"):
    assert importlib.util.find_spec(name) is None, name

assert bpy.ops.ldm3d.load_example() == {"FINISHED"}
assert bpy.ops.ldm3d.export(filepath=str(Path("example.glb").absolute())) == {"FINISHED"}

before = meshes()
assert bpy.ops.ldm3d.generate(prompt="a quiet café", model=model, steps=2) == {"FINISHED"}
assert meshes() - before
assert bpy.ops.ldm3d.export(filepath=str(Path("generated.glb").absolute())) == {"FINISHED"}
assert "torch" not in sys.modules

# Another add-on's Pillow, ahead of ours on the path, must not hide the preview's libraries from the worker.
sys.path.insert(
    0, str(shutil.copytree(Path(sys.modules["PIL"].__file__).parents[1], Path("other").absolute()))
)
sys.modules["PIL"].__spec__.origin = str(Path("other/PIL/__init__.py").absolute())
api, settings = (importlib.import_module(f"{MODULE}.{name}") for name in ("api.preview", "settings"))
runner = importlib.import_module(f"{MODULE}.jobs.runner").Runner()
task = runner.start(
    "", api.serve(settings.MachineSettings(), Path("example.glb"), settings.PreviewSettings(port=0))
)
while not (task.listening or task.is_over):
    runner.tick()
assert task.listening, task.error
with urlopen(task.listening.url) as page:
    assert b"<html" in page.read()
runner.close()

# Set-up, with the uv in the zip and the real pins.
del os.environ["LDM3D_PYTHON"]
machine = settings.MachineSettings(data_folder=str(Path("data").absolute()), wheels=wheels, offline=True)
runner.run(importlib.import_module(f"{MODULE}.api.setup").set_up(machine))
assert importlib.import_module(f"{MODULE}.runtime.venv").state(Path("data")) == "ready"
assert any(Path("data").glob("runtime/cache/bin/uv*"))

bpy.ops.preferences.addon_disable(module=MODULE)
assert not dir(bpy.ops.ldm3d)
print("The extension works.", flush=True)
# bpy as a module can crash or hang while it shuts down.
os._exit(0)
