"""Running the extension's background tasks, as its timer would."""

import bpy

from ldm3d_blender.addon import session
from ldm3d_blender.scene.world import state
from tests.pictures import write_room
from tests.waiting import wait_until

ldm3d = bpy.ops.ldm3d


def advance_until(condition):
    return wait_until(lambda: session.advance() or condition())


def finish():
    advance_until(lambda: not session.runner.tasks)
    assert not [message for message in session.messages if message.is_error]


def start_import(folder):
    color, depth = write_room(folder)
    ldm3d.import_panorama(filepath=str(color), depth_filepath=str(depth), in_background=True)
    return session.runner.tasks[-1]


def worlds():
    return state.worlds(bpy.context.scene)
