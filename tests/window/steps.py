"""The steps of click_through.py, in order. Each starts from what the one before left."""

import time
import urllib.request

from ldm3d_blender.api.panoramas import EXAMPLE
from tests.gltf import read_gltf, validate
from tests.waiting import wait_until

WIDTH, HEIGHT = 1600, 1000
SIDEBAR, TAB, VIEW = (1040, 100, 1298, 900), (1308, 270), (560, 520)
SUB_PANELS = (1040, 370, 1298, 900)
SCREEN = (0, 0, WIDTH, HEIGHT)
# Where a dialog opens when a button in the sidebar is pressed.
DIALOG = (700, 100, 1450, 950)


def press(window, *keys):
    window.point(*VIEW)
    for key in keys:
        window.xdotool("key", key)


def fill(window, label_below, text):
    """A placeholder is too dim to read, so a field is found by the label under it."""
    x, y = wait_until(lambda: window.find(label_below, SIDEBAR), label_below)[0]
    window.click_at(x, y - 30)
    window.type(text)


def world(window):
    (only,) = window.state()["worlds"]
    return only


def open_panel(window, title):
    """Closes the one that is open first, so that everything fits on the screen."""
    clear_messages(window)
    for each in filter(None, (window.open_panel, title)):
        window.click(each, SUB_PANELS)
    window.open_panel = title


def clear_messages(window):
    window.python("bpy.ops.ldm3d.clear_messages()")
    window.point(1150, 150)


def save_in_browser(window, path):
    """The file browser is a window of its own, with the name along its bottom."""
    geometry = "result = [(w.x, w.y, w.width) for w in bpy.context.window_manager.windows[1:]]"
    ((x, y, width),) = wait_until(lambda: window.python(geometry), "the file browser")
    time.sleep(2)
    browser = "bpy.context.window_manager.windows[1].screen.areas[0].spaces.active"
    window.python(f"{browser}.params.directory = {bytes(path.parent)!r}")
    window.click_at(x + width // 3, HEIGHT - y - 18)
    window.type(path.name)
    window.xdotool("key", "Return")


def open_the_tab(window, given):
    # Smoothing is slow with no GPU, a tooltip can cover a button, and a see-through panel is misread.
    window.python(
        "own = bpy.context.preferences; own.system.viewport_aa = 'OFF'\n"
        "own.view.show_tooltips = own.system.use_region_overlap = False"
    )
    press(window, "Escape", "n")
    time.sleep(1)
    window.click_at(*TAB)
    wait_until(lambda: window.find("Set Up", SIDEBAR), "the status box", 20)


def set_up(window, given):
    window.python(
        "chosen = bpy.context.preferences.addons[PACKAGE].preferences\n"
        f"chosen.wheels = {str(given.wheels.absolute())!r}\n"
        f"chosen.pano_folder = {str(window.folder / 'pano')!r}\n"
        f"chosen.sr_folder = {str(window.folder / 'sr')!r}\n"
        "bpy.context.scene.ldm3d.generate.steps, bpy.context.scene.ldm3d.upscale.steps = 200, 1\n"
        "bpy.context.scene.ldm3d.size.resolution = '1k'"
    )
    window.point(1150, 150)
    window.click("Set Up", SIDEBAR)
    wait_until(lambda: window.find("from your wheels", DIALOG), "the list of downloads", 20)
    window.xdotool("key", "Return")
    window.wait_for_task(900)
    wait_until(lambda: not window.find("Set Up", SIDEBAR), "the button to go")


def cancel(window, given):
    fill(window, "Generate 360 Environment", "a sunlit library")
    window.click("Generate 360 Environment", SIDEBAR)
    window.wait(lambda state: any("left" in task for task in state["tasks"]), "a time estimate")
    window.screenshot("generating")
    window.click("Cancel", SIDEBAR)
    assert not window.wait(lambda state: not state["tasks"], "the job to stop", 5)["worlds"]


def generate_undo_and_redo(window, given):
    window.python("bpy.context.scene.ldm3d.generate.steps = 2; bpy.ops.ed.undo_push(message='Steps')")
    window.click("Generate 360 Environment", SIDEBAR)
    assert window.wait_for_task()["objects"] == ["Camera", "a sunlit library"]
    # With Segment Anything in the hub's cache, finding objects is a second step.
    count = 1 + ("a sunlit library objects" in window.state()["images"])
    press(window, *["ctrl+z"] * count)
    assert window.state()["objects"] == ["Camera", "Cube", "Light"]
    press(window, *["ctrl+shift+z"] * count)
    assert world(window)["origin"]["prompt"] == "a sunlit library"


def vary_and_pick(window, given):
    before = world(window)["origin"]["settings"]["seed"]
    window.python("bpy.context.scene.ldm3d.vary.variations = 2")
    open_panel(window, "Generate")
    window.click("Queue Variations", SIDEBAR)
    window.wait_for_task()
    clear_messages(window)
    window.click("a sunlit library", (1170, 330, *SIDEBAR[2:]))
    window.xdotool("key", "Page_Down")
    window.click("Swap In", SIDEBAR)
    window.xdotool("key", "Page_Up")
    window.wait_for_task()
    assert world(window)["origin"]["settings"]["seed"] != before


def load_the_example(window, given):
    window.click("Load Example", SIDEBAR)
    window.wait_for_task()
    assert world(window)["origin"]["title"] == "Example"


def repaint_the_view(window, given):
    open_panel(window, "Edit")
    fill(window, "Strength", "a fountain")
    window.click("Repaint", SIDEBAR)
    window.wait_for_task()
    assert world(window)["origin"]["operation"] == "repaint"
    window.screenshot("repainted")
    press(window, "ctrl+z")
    assert world(window)["origin"]["operation"] == "import"


def lift_out_and_undo(window, given):
    window.click("Lift Out", SIDEBAR)
    assert "Lifted Object" in window.wait_for_task()["objects"]
    window.screenshot("lifted")
    press(window, "ctrl+z")
    assert "Lifted Object" not in window.state()["objects"]
    assert world(window)["origin"]["operation"] == "import"


def repaint_a_mask(window, given):
    window.click("Paint", SIDEBAR)
    window.wait(lambda state: state["mode"] == "PAINT_TEXTURE", "Texture Paint")
    if not window.python("result = bool(bpy.context.scene.tool_settings.image_paint.brush)"):
        add_brush(window)
    window.point(300, 500)
    window.xdotool("mousedown", 1)
    for x in range(320, 520, 40):
        window.xdotool("mousemove", x, 500)
    window.xdotool("mouseup", 1)
    window.screenshot("mask")
    window.click("Repaint", SIDEBAR)
    assert window.wait_for_task()["mode"] == "OBJECT"
    assert world(window)["origin"]["operation"] == "repaint"


def add_brush(window):
    """Debian's Blender comes with none."""
    window.python("bpy.data.brushes.new('Plain', mode='TEXTURE_PAINT').asset_mark()")
    time.sleep(3)
    window.python(
        "main = bpy.context.window_manager.windows[0]\n"
        "view = next(area for area in main.screen.areas if area.type == 'VIEW_3D')\n"
        "with bpy.context.temp_override(window=main, area=view):\n"
        "    bpy.ops.brush.asset_activate(asset_library_type='LOCAL',"
        " relative_asset_identifier='Brush/Plain')"
    )


def upscale_the_world(window, given):
    window.python("bpy.context.scene.ldm3d.upscale.scale = '2'; bpy.ops.ed.undo_push(message='Scale')")
    open_panel(window, "World")
    window.click("Upscale", SUB_PANELS)
    window.click("Upscale to 4K:", SUB_PANELS)
    window.wait_for_task(900)
    for keys, width in (((), 4096), (("ctrl+z",), 2048), (("ctrl+shift+z",), 4096)):
        press(window, *keys)
        assert world(window)["width"] == width


def switch_to_layered(window, given):
    window.click("Mesh", SUB_PANELS)
    window.click("Layered", SIDEBAR)
    window.wait_for_task()
    assert "Example fill" in window.state()["images"]


def add_and_upscale_an_object(window, given):
    color, height = map(str, given.texture or (EXAMPLE / "color.png", EXAMPLE / "depth.png"))
    window.python(
        "bpy.ops.mesh.primitive_cube_add(size=0.8, location=(-0.6, 3, 0.4))\n"
        "look = bpy.data.materials.new('Paving'); look.use_nodes = True; tree = look.node_tree\n"
        "bpy.context.view_layer.objects.active.data.materials.append(look)\n"
        "shader, bump = tree.nodes['Principled BSDF'], tree.nodes.new('ShaderNodeBump')\n"
        "tree.links.new(bump.outputs[0], shader.inputs['Normal'])\n"
        f"paths = {{'height': {height!r}, 'stones': {color!r}}}\n"
        "for name, socket in ('height', bump.inputs['Height']), ('stones', shader.inputs[0]):\n"
        "    node = tree.nodes.new('ShaderNodeTexImage'); node.image = bpy.data.images.load(paths[name])\n"
        "    node.image.name, node.image.colorspace_settings.is_data = name, name == 'height'\n"
        "    node.image.scale(128, 128); node.image.pack(); tree.links.new(node.outputs[0], socket)\n"
        "tree.nodes.active = node; bpy.ops.ed.undo_push(message='Cube')"
    )
    open_panel(window, "Scene")
    window.click("Upscale Selected Textures", SIDEBAR)
    wait_until(lambda: window.find("Largest Side", DIALOG), "the dialog")
    window.screenshot("texture dialog")
    window.xdotool("key", "Return")
    window.wait_for_task()
    for keys, side in (((), 256), (("ctrl+z",), 128), (("ctrl+shift+z",), 256)):
        press(window, *keys)
        assert texture_sides(window) == [side, side]


def texture_sides(window):
    nodes = "bpy.data.materials['Paving'].node_tree.nodes"
    return window.python(f"result = [node.image.size[0] for node in {nodes} if node.type == 'TEX_IMAGE']")


def save_and_reopen(window, given):
    press(window, "ctrl+s")
    save_in_browser(window, window.folder / "my world.blend")
    path = window.wait(lambda state: state["file"], "the file to be saved")["file"]
    window.python("bpy.ops.wm.read_homefile(use_empty=True, load_ui=False)")
    window.python(f"bpy.ops.wm.open_mainfile(filepath={path!r}, load_ui=False)")
    assert world(window)["width"] == 4096
    assert texture_sides(window) == [256, 256]
    assert {"stones", "height"} <= set(window.state()["images"])


def export(window, given):
    window.click("Export for VR", SIDEBAR)
    save_in_browser(window, window.folder / "my world.glb")
    window.wait(lambda state: (window.folder / "my world.glb").exists(), "the export")
    validate(window.folder / "my world.glb")
    assert {node["name"] for node in read_gltf(window.folder / "my world.glb")["nodes"]} == {
        "Example",
        "Cube",
    }


def preview(window, given):
    open_panel(window, "Deliver")
    window.click("Preview in Headset", SIDEBAR)
    window.wait(lambda state: state["is_serving"], "the server")
    url = window.python("import sys; result = sys.modules[PACKAGE + '.addon.headset'].listening().url")
    with urllib.request.urlopen(url) as page:
        assert b"<html" in page.read()
    window.screenshot("serving")
    window.click("Stop", SIDEBAR)
    window.wait(lambda state: not state["is_serving"], "the server to stop", 5)


def open_another_file_mid_job(window, given):
    window.python("bpy.context.scene.ldm3d.generate.steps = 8")
    window.click("Generate 360 Environment", SIDEBAR)
    window.python("bpy.ops.wm.read_homefile(load_ui=False)")
    assert not window.wait(lambda state: "another file" in "".join(state["tasks"]), "the result")["worlds"]
    window.click("Add to This File", SIDEBAR)
    window.wait(lambda state: state["worlds"], "the world")


ALL = (
    open_the_tab,
    set_up,
    cancel,
    generate_undo_and_redo,
    vary_and_pick,
    load_the_example,
    repaint_the_view,
    lift_out_and_undo,
    repaint_a_mask,
    upscale_the_world,
    switch_to_layered,
    add_and_upscale_an_object,
    save_and_reopen,
    export,
    preview,
    open_another_file_mid_job,
)
