"""Random sequences of what an artist does to a tour. After each step its order, its start and its links must
be as the artist left them, in the panel and in the export, and each viewpoint must stand in its room.

LDM3D_SEQUENCES=20 tries more of them.
"""

import os
import random
from copy import deepcopy
from dataclasses import dataclass, field

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector

from ldm3d_blender.scene.export.contents import gather
from ldm3d_blender.scene.tour import links, stops
from ldm3d_blender.scene.world import embedded, modifier, placement, state
from ldm3d_blender.settings import ExportSettings
from tests.scene import stage

ldm3d = bpy.ops.ldm3d


@dataclass
class Expected:
    """Worlds go by numbers, which outlast their names."""

    order: list = field(default_factory=list)
    starred: int | None = None
    links: set = field(default_factory=set)
    drawn_from: dict = field(default_factory=dict)


def number(world):
    return world["number"]


def world(wanted):
    (only,) = (each for each in state.worlds(bpy.context.scene) if number(each) == wanted)
    return only


class Artist:
    """Each step is given one of the worlds, and notes what must then be true."""

    def __init__(self, seed, folder):
        self.random, self.folder = random.Random(seed), folder
        self.expected, self.earlier, self.count = Expected(), [], 0
        self.add_world(), self.add_world()
        bpy.ops.ed.undo_push(message="Start")

    def take(self, step):
        before = deepcopy(self.expected)
        step(self, world(self.random.choice(self.expected.order)))
        bpy.context.view_layer.update()
        if step not in (Artist.undo, Artist.reopen):
            self.earlier.append(before)
            bpy.ops.ed.undo_push(message=step.__name__)

    def welcome(self, new):
        new["number"] = self.count = self.count + 1
        self.expected.order.append(self.count)

    def add_world(self, _=None):
        self.welcome(new := stage.add_place(bpy.context.scene, self.folder / f"{self.count}"))
        new.location.x = 30 * self.count

    def add_viewpoint(self, chosen):
        ldm3d.show_stop(world=chosen.name)
        spot = placement.floor_frame(chosen) @ Vector((0.6, self.random.uniform(-1, -0.6), 0))
        if number(chosen) not in self.expected.drawn_from:
            ldm3d.add_viewpoint(at=spot)
            self.welcome(bpy.context.object)
            self.expected.drawn_from[self.count] = number(chosen)
            self.expected.links |= {(number(chosen), self.count), (self.count, number(chosen))}

    def make_stop(self, chosen):
        ldm3d.make_stop(world=chosen.name, with_selected=False)

    def show_all(self, _):
        ldm3d.show_all_stops()

    def link(self, chosen):
        there = self.random.choice([each for each in self.expected.order if each != number(chosen)])
        ldm3d.show_stop(world=chosen.name)
        ldm3d.add_link(to=world(there).name, way_back=False)
        self.expected.links.add((number(chosen), there))

    def reorder(self, chosen):
        ldm3d.move_stop(world=chosen.name, steps=(steps := self.random.choice([-1, 1])))
        place = (order := self.expected.order).index(number(chosen))
        order.insert(max(place + steps, 0), order.pop(place))

    def star(self, chosen):
        ldm3d.set_start(world=chosen.name)
        self.expected.starred = number(chosen)

    def rename(self, chosen):
        stop = stops.stop_of(bpy.context.scene, chosen)
        self.random.choice([chosen, stop or chosen]).name = f"Rööm {self.random.randrange(99)}"

    def turn_and_scale(self, chosen):
        modifier.set_control(chosen, modifier.ROTATION, self.random.uniform(-3, 3))
        modifier.set_control(chosen, modifier.SCALE, self.random.uniform(0.7, 1.4))

    def move(self, chosen):
        chosen.location.y += self.random.uniform(-2, 2)
        chosen.rotation_euler.z += 1

    def delete(self, chosen):
        if len((expected := self.expected).order) > 2:
            gone, stop = number(chosen), stops.stop_of(bpy.context.scene, chosen)
            has_hierarchy = stop and self.random.random() < 0.5
            bpy.data.batch_remove([stop, *stop.objects] if has_hierarchy else [chosen])
            expected.order.remove(gone)
            expected.links = {each for each in expected.links if gone not in each}
            expected.drawn_from = dict(each for each in expected.drawn_from.items() if gone not in each)

    def undo(self, _):
        if self.earlier:
            bpy.ops.ed.undo()
            self.expected = self.earlier.pop()

    def reopen(self, _):
        stage.reopen(self.folder / "work.blend")
        self.earlier.clear()
        bpy.ops.ed.undo_push(message="Opened")

    def check(self):
        scene, expected = bpy.context.scene, self.expected
        assert [number(each) for each in stops.in_order(scene)] == expected.order
        exported = gather(scene, ExportSettings()).stops
        numbers = [number(stop.worlds[0].world) for stop in exported]
        assert numbers == sorted(expected.order, key=lambda each: each != expected.starred)
        ways = {
            (here, number(stops.world_of(links.target_of(link))))
            for here, stop in zip(numbers, exported, strict=True)
            for link in filter(links.is_link, stop.props)
        }
        assert ways == expected.links
        for view, source in (map(world, pair) for pair in expected.drawn_from.items()):
            spot = Matrix.Translation(embedded.record(view).facts.offset)
            assert np.allclose(placement.floor_frame(view), placement.floor_frame(source) @ spot, atol=1e-3)


STEPS = [
    *(Artist.add_world, Artist.add_viewpoint, Artist.make_stop, Artist.show_all, Artist.link, Artist.reorder),
    *(Artist.star, Artist.rename, Artist.turn_and_scale, Artist.move, Artist.delete, Artist.undo),
    Artist.reopen,
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("LDM3D_SEQUENCES", 2))))
def test_any_sequence_of_steps(seed, scene, tmp_path):
    bpy.data.batch_remove(list(scene.objects))
    artist = Artist(seed, tmp_path)
    for step in artist.random.sample(2 * STEPS, 2 * len(STEPS)):
        print(step.__name__)
        artist.take(step)
        artist.check()
