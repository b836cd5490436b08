"""Writes `files/0.2.0`. Run it in a checkout of commit 06e8450, never with today's code:

HOME=/ PYTHONPATH=. python -P <today's checkout>/tests/released/write_0_2_0.py
"""

import os
import shutil
import sys
import tempfile
import wave
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector
from PIL import Image

from ldm3d_blender.cli.main import main
from ldm3d_blender.panorama import store
from ldm3d_blender.settings import MachineSettings
from scripts.random_upscaler import write_upscaler
from tests.engine.checkpoints import tiny_pano
from tests.panorama import rooms
from tests.panorama.reading.test_forms import gpano

FILES = Path(__file__).absolute().parent / "files" / "0.2.0"
assert store.FORMAT_VERSION == 2
shutil.rmtree(FILES, ignore_errors=True)
FILES.mkdir()
work = Path(tempfile.gettempdir()) / "ldm3d-0.2.0"
shutil.rmtree(work, ignore_errors=True)
work.mkdir()
os.chdir(work)
os.environ["LDM3D_HOME"] = str(work / "data")
tiny_pano(work / "pano")
write_upscaler(work / "fast.pth", 1, 8)
machine = MachineSettings(python=sys.executable, device="cpu", fast_file=str(work / "fast.pth"))


def cli(*words):
    assert main(list(map(str, words)), machine) == 0


color, distance = rooms.room().render(128)
store.save(rooms.metric_rgbd(color, distance), work / "room")
Image.fromarray(color[::2, ::2]).save("photo.png")
Image.fromarray(color[32:96]).save("partial.jpg", xmp=gpano(0, 32, 256, 64))
cli("build", "partial.jpg", "-o", FILES / "partial")
cli("upscale", "photo.png", "--upscaler", "fast", "--scale", 2, "-o", FILES / "upscaled-photo")
cli("fix-floor", "room", "--model", "pano", "--steps", 1, "--seed", 3, "-o", FILES / "fixed-floor")
cli("viewpoint", "room", "--at", 0.5, 0.25, "-o", FILES / "viewpoint")
bpy.ops.wm.read_homefile(use_factory_startup=True)
bpy.ops.wm.save_as_mainfile(filepath=str(work / "cube.blend"))
cli("capture", "cube.blend", "--at", 3, 1, 2, "--width", 64, "--samples", 1, "-o", FILES / "capture")

bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
bpy.ops.preferences.addon_enable(module="ldm3d_blender")
from ldm3d_blender.api import worlds  # noqa: E402
from ldm3d_blender.jobs.runner import Runner  # noqa: E402
from ldm3d_blender.scene.tour import links, sounds, stops  # noqa: E402
from ldm3d_blender.settings import ExportSettings, MeshSettings  # noqa: E402

scene, ldm3d = bpy.context.scene, bpy.ops.ldm3d
scene.ldm3d.upscale.upscaler, scene.ldm3d.mesh.triangles = "ldm3d", 5000
garden = Runner().run(worlds.add(FILES / "viewpoint", MeshSettings("sphere", 5000), prepare=False))
garden.name, garden.location.x = "Garden", 50
hall = Runner().run(worlds.add(work / "room", MeshSettings("sphere", 5000), prepare=False))
hall.name = "Hall"
ldm3d.flatten(look=(80, 8, 35))
ldm3d.fit_room()
guide = bpy.context.object
north = max(vertex.co.y for vertex in guide.data.vertices)
for vertex in guide.data.vertices:
    vertex.co.y += 0.5 * (vertex.co.y > north - 0.3)
ldm3d.follow_guides()
for world in (hall, garden):
    stops.make_stop(scene, world)
links.add_link(scene, hall, garden, hall.location + Vector((0, 2, 1.5)))
links.add_link(scene, garden, hall, glide=True)
with wave.open("hum.wav", "wb") as sound:
    sound.setparams((1, 2, 8000, 0, "NONE", ""))
    sound.writeframes((3000 * np.sin(np.arange(800) / 5)).astype("<i2").tobytes())
sounds.add_sound(scene, hall, work / "hum.wav", Vector((1, 1, 1)), False)
ldm3d.set_start(world="Garden")
bpy.ops.file.pack_all()
# Blender may write the file's own path into it, as it does HOME.
bpy.ops.wm.save_as_mainfile(filepath=str(work / "tour.blend"), compress=True, relative_remap=False)
shutil.move(work / "tour.blend", FILES)
Runner().run(worlds.export(FILES / "tour.glb", ExportSettings(), None))

bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
Runner().run(worlds.add(work / "room", MeshSettings("sphere", 5000), prepare=False)).name = "Hall"
ldm3d.fit_room()
bpy.ops.object.empty_add()
bpy.context.object.parent = bpy.data.objects["Hall"]
bpy.context.object.hide_set(True)
Runner().run(worlds.add(work / "room", MeshSettings("sphere", 5000), prepare=False)).name = "Lobby"
ldm3d.add_viewpoint(at=(0.6, -0.8, 0))
bpy.context.object.name = "Corner"
for world in ("Hall", "Lobby", "Corner"):
    Runner().run(worlds.rebuild(bpy.data.objects[world], MeshSettings("layered", 5000)))
bpy.ops.wm.save_as_mainfile(filepath=str(work / "hidden.blend"), compress=True, relative_remap=False)
shutil.move(work / "hidden.blend", FILES)
os._exit(0)
