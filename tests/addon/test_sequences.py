"""Random sequences of what an artist does to a world. After each step its facts must hold, what belongs to
it must be with it, and its export must have the shape that the viewport shows.

LDM3D_SEQUENCES=20 tries more of them.
"""

import os
import random
from dataclasses import dataclass, replace

import bpy
import numpy as np
import pytest
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ldm3d_blender.addon import session
from ldm3d_blender.api import worlds
from ldm3d_blender.gltf import geometry
from ldm3d_blender.gltf.glb import Glb
from ldm3d_blender.panorama.rgbd import Facts, Pose
from ldm3d_blender.panorama.sphere import pixel_directions
from ldm3d_blender.scene.guides import corrections, objects
from ldm3d_blender.scene.world import children, embedded, modifier, placement, state
from ldm3d_blender.scene.world.lifecycle import add_world
from ldm3d_blender.settings import ExportSettings, MeshSettings
from tests.scene import stage

ldm3d = bpy.ops.ldm3d
SPHERE = MeshSettings("sphere", 20_000)
RAYS = pixel_directions(13, 27).reshape(-1, 3)
PIN = Vector((1, 2, 1.2))


@dataclass(frozen=True)
class Expected:
    facts: Facts
    width: int = 256
    regions: int = 0
    guides: int = 0
    has_pin: bool = True


class Artist:
    """Each step acts on the one world, and returns what must then be true of it."""

    def __init__(self, seed, folder):
        self.random, self.folder = random.Random(seed), folder
        facts = Facts("a hall", seed % 2 == 0, (0, 0.1, 1, 0.8), pose=Pose((1, 2, 3), 30))
        scene, self.expected, self.earlier = bpy.context.scene, Expected(facts), []
        world = add_world(scene, stage.save_place(folder / "hall", facts=facts), stage.sphere(), SPHERE)
        scene.collection.objects.link(pin := bpy.data.objects.new("Pin", None))
        pin.location = PIN
        children.attach(pin, world)
        ldm3d.rebuild()
        ldm3d.add_eye_camera()
        bpy.ops.ed.undo_push(message="Start")

    @property
    def world(self):
        (only,) = state.worlds(bpy.context.scene)
        return only

    def take(self, step):
        stage.activate(self.world)
        before, self.expected = self.expected, step(self) or self.expected
        if step not in (Artist.undo, Artist.reopen):
            self.earlier.append(before)
            bpy.context.view_layer.update()
            bpy.ops.ed.undo_push(message=step.__name__)

    def with_facts(self, **changes):
        return replace(self.expected, facts=replace(self.expected.facts, **changes))

    def look(self):
        return self.random.uniform(-180, 180), self.random.uniform(-20, 20), 30

    def restyle(self):
        ldm3d.remix(prompt=(prompt := f"style {self.random.randrange(99)}"), keep_shape=True, strength=0.1)
        width = max(self.expected.width, 1024)
        return replace(self.with_facts(prompt=prompt, upscaler="fast" * (width > 1024)), width=width)

    def repaint(self):
        ldm3d.repaint(prompt="a piano", look=self.look())

    def repair(self):
        self.random.choice([ldm3d.fix_floor, ldm3d.fix_sky, lambda: ldm3d.fix_seam(inpaint=False)])()

    def upscale(self):
        if self.expected.width <= 1024:
            ldm3d.upscale(scale=2, upscaler="fast")
            return replace(self.with_facts(upscaler="fast"), width=2 * self.expected.width)
        return None

    def flatten(self):
        ldm3d.flatten(look=self.look())
        return replace(self.expected, regions=self.expected.regions + 1)

    def move_a_wall(self):
        if not self.expected.guides:
            ldm3d.fit_room()
        (guide,) = objects.guides_of(self.world)
        for vertex in guide.data.vertices:
            vertex.co.y += 0.3 * (vertex.co.y > 0)
        guide.data.update()
        ldm3d.follow_guides()
        return replace(self.expected, guides=1)

    def turn_and_scale(self):
        modifier.set_control(self.world, modifier.ROTATION, self.random.uniform(-3, 3))
        ldm3d.scale_from_length(start=(0, 0, 0), end=(0, 0, 1), length=self.random.uniform(0.8, 1.3))

    def rename(self):
        self.world.name = f"Wörld {self.random.randrange(99)}"

    def duplicate_and_delete(self):
        original = self.world
        bpy.ops.object.duplicate(linked=self.random.random() < 0.5)
        bpy.context.view_layer.update()
        bpy.data.batch_remove([original, *original.children])
        return replace(self.expected, has_pin=False)

    def undo(self):
        if self.earlier:
            bpy.ops.ed.undo()
            return self.earlier.pop()
        return None

    def reopen(self):
        stage.reopen(self.folder / "work.blend")
        self.earlier.clear()
        bpy.ops.ed.undo_push(message="Opened")

    def check(self):
        bpy.context.view_layer.update()
        world, record, scene = self.world, embedded.record(self.world), bpy.context.scene
        found = len(corrections.regions_of(world)), len(objects.guides_of(world)), "Pin" in scene.objects
        assert Expected(record.facts, record.width, *found) == self.expected
        assert np.allclose(scene.camera.matrix_world, placement.looking_ahead(world), atol=1e-3)
        if pin := scene.objects.get("Pin"):
            assert (pin.matrix_world.translation - placement.floor_frame(world) @ PIN).length < 1e-3
        shown = BVHTree.FromObject(world, bpy.context.evaluated_depsgraph_get())
        eye = placement.eye(world)
        error = abs(distances(self.exported(), eye) / distances(shown, eye) - 1)
        # The export has more triangles, and so sharper outlines. A wall is an eighth of the rays.
        assert np.median(error) < 0.002 and np.mean(error > 0.03) < 0.04

    def exported(self):
        session.run(worlds.export(path := self.folder / "world.glb", ExportSettings(check=False), SPHERE))
        x, y, z = geometry.textured_triangles(Glb.read(path), "LDM3D Panorama")[0].reshape(-1, 3).T
        return BVHTree.FromPolygons(np.c_[x, -z, y].tolist(), np.arange(len(x)).reshape(-1, 3).tolist())


STEPS = [
    *(Artist.restyle, Artist.repaint, Artist.repair, Artist.upscale, Artist.flatten, Artist.move_a_wall),
    *(Artist.turn_and_scale, Artist.rename, Artist.duplicate_and_delete, Artist.undo, Artist.reopen),
]


def distances(tree, eye):
    return np.array([tree.ray_cast(eye, Vector(ray))[3] or np.nan for ray in RAYS])


@pytest.mark.parametrize("seed", range(int(os.environ.get("LDM3D_SEQUENCES", 2))))
def test_any_sequence_of_steps(seed, scene, models, fast, tmp_path):
    scene.ldm3d.generate.guidance, scene.ldm3d.mesh.triangles = 1, SPHERE.triangles
    bpy.data.batch_remove(list(scene.objects))
    artist = Artist(seed, tmp_path)
    for step in artist.random.sample([*STEPS, Artist.undo, Artist.turn_and_scale], len(STEPS) + 2):
        print(step.__name__)
        artist.take(step)
        artist.check()
