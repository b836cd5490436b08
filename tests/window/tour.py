"""Builds a branded tour by clicks in a real Blender window, and sets it beside the page. Run by hand:

    python -m tests.window.tour --profile PROFILE --folder SCRATCH FIRST SECOND THIRD

PROFILE is a BLENDER_USER_RESOURCES folder in which the extension is enabled, and the last three are panorama
folders. It needs what click_through.py needs, and Chromium. Look at the pictures that it leaves in SCRATCH.
"""

import argparse
import os
import shutil
import subprocess
import time
import wave
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from tests.gltf import VALIDATOR, read_gltf, validate
from tests.viewer.browser import launch
from tests.viewer.serving import hosting
from tests.waiting import wait_until
from tests.window.driver import Window
from tests.window.steps import HEIGHT, save_in_browser

WIDTH = 900
NAMES = ("Lounge", "Bedroom", "Cafe")
IN_VIEW = """
main = bpy.context.window_manager.windows[0]
area = next(each for each in main.screen.areas if each.type == 'VIEW_3D')
regions, space = {each.type: each for each in area.regions}, area.spaces.active
"""
PROCEDURAL = """
cube = bpy.context.view_layer.objects.active; cube.name = 'Crate'
cube.scale, cube.location, cube.rotation_euler.z = (0.25,) * 3, (0, 2, 0.25), 0.5
look = bpy.data.materials.new('Bricks'); look.use_nodes = True; cube.data.materials.append(look)
nodes, join = look.node_tree.nodes, look.node_tree.links.new
shader, cells, bump = nodes['Principled BSDF'], nodes.new('ShaderNodeTexVoronoi'), nodes.new('ShaderNodeBump')
join(cells.outputs['Color'], shader.inputs['Base Color']); join(cells.outputs[0], bump.inputs['Height'])
join(bump.outputs[0], shader.inputs['Normal']); bump.inputs['Distance'].default_value = 0.05
"""
ANIMATED = """
monkey = bpy.context.view_layer.objects.active; monkey.name = 'Monkey'
monkey.scale, monkey.location = (0.3,) * 3, (0.6, 3, 0.3)
for frame, turn in (1, 0), (250, 6.283):
    monkey.rotation_euler.z = turn; monkey.keyframe_insert('rotation_euler', frame=frame)
"""


def box_of(window, region):
    """Left, top, right and bottom on the screen."""
    code = f"r = regions[{region!r}]; result = main.x + r.x, main.y + r.y, r.width, r.height"
    x, y, width, height = window.python(IN_VIEW + code)
    return x, HEIGHT - y - height, x + width, HEIGHT - y


def click(window, label, nth=0):
    left, top, right, bottom = box_of(window, "UI")
    window.click(label, (left, top, right - 22, bottom), nth)


def press(window, *keys):
    window.point(300, 400)
    for key in keys:
        window.xdotool("key", key)


def click_in_row(window, row, across):
    """A button in the list of stops, whose names may be too dim to read."""
    left, top, right, bottom = box_of(window, "UI")
    (_, y), *_ = wait_until(lambda: window.find("Tour", (left, top, right - 22, bottom)), "the tour")
    window.click_at(left + across, y + 31 + 20 * row)


def click_eye(window, name):
    click_in_row(window, NAMES.index(name), 26)


def fill_in(window, label, words):
    """The field to the right of its label."""
    left, top, right, bottom = box_of(window, "UI")
    (_, y), *_ = wait_until(lambda: window.find(label, (left, top, right - 150, bottom)), label)
    window.click_at(right - 90, y)
    window.type(words)


def open_the_tab(window, given):
    window.python(
        "own = bpy.context.preferences; own.system.viewport_aa, own.view.show_tooltips = 'OFF', False\n"
        "bpy.context.scene.eevee.taa_samples = 1; bpy.context.scene.ldm3d.export.target = 'quest2'"
    )
    # Under any exposure the view stays Solid until there are props, which software draws ten times faster.
    window.python(
        "bpy.data.batch_remove(bpy.data.objects[:]); view = bpy.context.scene.view_settings\n"
        "view.view_transform, view.exposure = 'Standard', 1e-3"
    )
    press(window, "Escape", "ctrl+space", "n")
    window.python(IN_VIEW + "regions['UI'].active_panel_category = 'LDM3D'")


def import_three(window, given):
    for name, folder in zip(NAMES, given.panoramas, strict=True):
        click(window, "Import")
        save_in_browser(window, folder.absolute() / "panorama.json")
        window.wait_for_task()
        window.python(f"bpy.context.view_layer.objects.active.name = {name!r}")
    click(window, "Tour")


def make_stops(window, given):
    for _ in NAMES:
        click(window, "Make Stop")
    for order in (["Lounge", "Cafe", "Bedroom"], list(NAMES)):
        click_in_row(window, 2, 220)
        assert (
            window.python("result = [each.name for each in bpy.context.scene['ldm3d_order'].values()]")
            == order
        )


def add_props(window, given):
    click_eye(window, "Bedroom")
    for words, arrange in (("Cube", PROCEDURAL), ("Monkey", ANIMATED)):
        press(window, "shift+a")
        window.xdotool("type", "--delay", 100, words)
        window.xdotool("key", "Return")
        window.python(arrange)
    for label, nth in (("Scene", 1), ("Add Shadow Catcher", 0), ("Scene", 1)):
        click(window, label, nth)


def add_a_sound(window, given):
    with wave.open(str(window.folder / "hum.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes((3000 * np.sin(np.arange(8000) * np.pi / 20)).astype("<i2").tobytes())
    click(window, "Add Sound")
    save_in_browser(window, window.folder / "hum.wav")
    window.wait(lambda state: "hum" in state["objects"], "the speaker")


def link_the_stops(window, given):
    for here, there in pairwise(NAMES):
        click_eye(window, here)
        press(window, "KP_6", "KP_6")
        click(window, "Add Link")
        window.screenshot(f"link from {here}")
        window.xdotool("key", "Return")
        window.wait(lambda state, there=there: f"To {there}" in state["objects"], "the link")
    click_eye(window, "Bedroom")
    press(window, *["KP_4"] * 5, "KP_8")
    click(window, "Set Arrival View")
    window.screenshot("arrival")
    window.xdotool("key", "Return")
    assert window.python("result = 'ldm3d_arrival' in bpy.data.objects['Bedroom']")


def add_notes(window, given):
    for stop, title, spot in ((NAMES[0], "Oak floor", (150, 850)), ("Bedroom", "King-size bed", (420, 640))):
        click_eye(window, stop)
        click(window, "Add Note")
        window.click_at(*spot)
        for label, words in (("Title", title), ("Text", "Included in the sale."), ("Address", "example.com")):
            fill_in(window, label, words)
        assert title in window.state()["objects"]
        window.screenshot(f"note in {stop}")
    click(window, "Choose Picture")
    save_in_browser(window, given.panoramas[1].absolute() / "thumbnail.jpg")


def brand(window, given):
    logo = Image.new("RGBA", (96, 96))
    ImageDraw.Draw(logo).polygon([(48, 4), (92, 44), (80, 92), (16, 92), (4, 44)], "#e8603c")
    logo.save(window.folder / "logo.png")
    click_eye(window, NAMES[0])
    click(window, "Branding")
    fill_in(window, "Title", "12 Harbour Street")
    fill_in(window, "Description", "A bright flat above a cafe, two minutes from the water.")
    fill_in(window, "Contact", "Viewings: 020 7946 0000 or sales@example.com")
    window.python("bpy.context.scene.ldm3d_tour_fields.accent = 0.91, 0.38, 0.24")
    click(window, "Choose Logo")
    save_in_browser(window, window.folder / "logo.png")
    click(window, "Measuring")
    window.screenshot("branding")
    click(window, "Branding")


def export(window, given):
    click(window, "Export for VR")
    save_in_browser(window, path := window.folder / "tour.glb")
    window.wait(lambda state: path.exists() and not state["tasks"], "the export", 600)
    validate(path)
    gltf = read_gltf(path)
    extras = [key for node in gltf["nodes"] for key in node.get("extras", {})]
    assert [extras.count(f"ldm3d_{key}") for key in ("stop", "link", "sound", "note")] == [3, 4, 1, 2]
    assert len(gltf["animations"]) == 1 and any("normalTexture" in each for each in gltf["materials"])


def compare_with_the_page(window, given):
    window.python(f"bpy.ops.ldm3d.export_web_folder(filepath={str(window.folder / 'site')!r})")
    with (
        hosting(window.folder / "site") as host,
        launch(shutil.which("node"), shutil.which("chromium"), VALIDATOR.parent) as browser,
    ):
        for name in NAMES:
            click_eye(window, name)
            time.sleep(3)
            seen = Image.open(window.screenshot()).convert("RGB").crop(box_of(window, "WINDOW"))
            browser.open(f"{host.url}#{name.lower()}", *seen.size)
            browser.arrive(name.lower())
            Image.fromarray(np.hstack([seen, browser.screenshot()])).save(window.folder / f"both {name}.png")
            assert not browser("log")["errors"]


ALL = (open_the_tab, import_three, make_stops, link_the_stops, add_notes, brand, add_a_sound, add_props)
ALL += (export, compare_with_the_page)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("panoramas", type=Path, nargs=3)
    parser.add_argument("--blender", nargs="+", default=["blender"], help="the command that starts it")
    parser.add_argument("--profile", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True, help="a new folder to work in")
    parser.add_argument("--display", default=":57")
    given = parser.parse_args()
    (folder := given.folder.absolute()).mkdir(parents=True)
    os.environ.update(DISPLAY=given.display, BLENDER_USER_RESOURCES=str(given.profile.absolute()))
    os.environ.update(LDM3D_HOME=str(folder / "data"), LDM3D_PROBE=str(folder))
    screen = ["Xvfb", given.display, "-screen", "0", f"{WIDTH}x{HEIGHT}x24"]
    with ExitStack() as stack, (folder / "blender.log").open("w") as log:
        for command in (
            screen,
            ["openbox"],
            [*given.blender, "--python", Path(__file__).with_name("probe.py")],
        ):
            stack.callback(subprocess.Popen(command, stdout=log, stderr=log).kill)
            time.sleep(2)
        window = Window(folder)
        for step in ALL:
            try:
                step(window, given)
            finally:
                window.screenshot(step.__name__)
                window.python(
                    f"bpy.ops.wm.save_as_mainfile(filepath={str(folder / 'tour.blend')!r}, copy=True)"
                )
    assert "Traceback" not in (folder / "blender.log").read_text()


if __name__ == "__main__":
    main()
