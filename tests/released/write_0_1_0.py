"""Writes `files/terrace` and `files/worlds.blend`. Run it with commit 72ed01e, never with today's code:

HOME=/ PYTHONPATH=<a checkout of 72ed01e> python -P tests/released/write_0_1_0.py
"""

import os
import shutil
import tempfile
from pathlib import Path

import bpy
import numpy as np
from PIL import Image

from ldm3d_blender.api import panoramas, worlds
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.rgbd import Origin, Rgbd
from ldm3d_blender.panorama.sphere import latitudes
from ldm3d_blender.settings import GenerateSettings, MeshSettings

FILES = Path(__file__).parent / "files"
assert store.FORMAT_VERSION == 1
shutil.rmtree(FILES / "terrace", ignore_errors=True)

# The example's own picture, with depth in the form that the model gives it.
example = store.load(panoramas.EXAMPLE)
color = np.asarray(Image.fromarray(example.color).resize((256, 128), Image.Resampling.BOX))
metres = example.depth[4::8, 4::8] * 65.535
depth = np.arctan2(1.6, np.where(metres > 0, metres, np.inf) * np.cos(latitudes(128))[:, None]) / (np.pi / 2)
settings = GenerateSettings(prompt="a terrace", seed=7, steps=20, model="/studio/secret-project/pano")
origin = Origin("generate", "a terrace", "a terrace", settings.values(), "pano")
store.save(Rgbd(color, depth.astype(np.float32), origin=origin), FILES / "terrace")

bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
bpy.ops.preferences.addon_enable(module="ldm3d_blender")
panel = bpy.context.scene.ldm3d
panel.generate.prompt, panel.generate.quality, panel.export.target = "a terrace", "draft", "quest2"
panel.mesh.mesh, panel.mesh.triangles = "sphere", 5000
runner = Runner()
for place, (name, mesh) in enumerate({"Sphere": "sphere", "Layered": "layered", "Edited": "sphere"}.items()):
    world = runner.run(worlds.add(FILES / "terrace", MeshSettings(mesh, 5000), prepare=False))
    world.name, world.location.x = name, 200 * (place + 1)
    bpy.context.view_layer.update()
world.data.vertices[700].co.z += 0.25
# Blender may write the file's own path into it, as it does HOME.
saved = Path(tempfile.gettempdir()) / "worlds.blend"
bpy.ops.wm.save_as_mainfile(filepath=str(saved), compress=True, relative_remap=False)
shutil.move(saved, FILES / saved.name)
os._exit(0)
