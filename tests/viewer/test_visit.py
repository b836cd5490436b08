"""Walking a tour in a real browser: by mouse, by touch and in an emulated headset."""

import json
import math
import threading

import bpy
import numpy as np
import pytest
from mathutils import Vector

from ldm3d_blender.scene.tour import links, stops, views
from ldm3d_blender.scene.world import destination
from ldm3d_blender.settings import ExportSettings
from ldm3d_blender.viewer.page import write_web_folder
from tests.scene import stage
from tests.scene.export.exporting import export
from tests.viewer import tours
from tests.viewer.serving import StaticFiles, hosting, serving
from tests.viewer.tours import EYE, GREEN, KITCHEN, RED
from tests.viewer.visiting import DESKTOP, EYES, HEADSET, PHONE, head, is_at, near, select

pytestmark = pytest.mark.usefixtures("closed_afterwards")


def film(browser, action):
    """The visitor's places, and the colour of the picture's corner, in each drawing during `action`."""
    browser.js("probe.film = []")
    action()
    drawings = browser.js("probe.film")
    browser.js("probe.film = null")
    return (np.array([each[key] for each in drawings]) for key in ("head", "color"))


def assert_jumps_only_in_the_dark(heads, colors):
    (jumps,) = np.nonzero(np.linalg.norm(np.diff(heads, axis=0), axis=1) > 1e-4)
    assert len(jumps) == 1
    assert colors[jumps[0] + 1].max() == 0
    assert ((colors.max(1) > 0) & (colors.max(1) < 190)).any()


def test_a_mouse_walks_the_tour(browser, publish, host):
    files = publish(tours.three_stops()[0])
    browser.open(host.url, **DESKTOP)
    assert is_at(browser, "hall")
    assert not any(map(browser.is_shown, ("#back", "#sound", "#enter", "#motion", "#recentre")))
    # The start comes first, then only what it links to.
    browser.until(
        "performance.getEntriesByType('resource').filter((each) => /glb$/.test(each.name)).length > 1"
    )
    assert [path for path in host.asked if "glb" in path] == [
        f"/{files[id].name}" for id in ("hall", "kitchen")
    ]
    assert browser.text("#links") == "Küche <b>"

    # The marker stands where a 70° lens shows its place, and a drag that starts on it follows no link.
    x, y, z = np.subtract(tours.TO_KITCHEN, EYES["hall"])
    marker = (200, 150) + np.array([x, -y]) / -z * 150 / math.tan(math.radians(35))
    browser("drag", start=list(marker), end=list(marker - (30, 0)))
    assert is_at(browser, "hall")
    assert browser.js("probe.heading") == pytest.approx(-7, abs=0.1)
    browser("press", key="r")
    browser("frames")
    assert_jumps_only_in_the_dark(
        *film(browser, lambda: (browser("clickAt", place=list(marker)), browser.arrive("kitchen")))
    )
    assert is_at(browser, "kitchen")
    assert (browser.js("document.title"), browser.js("probe.heading")) == ("Küche <b>", pytest.approx(90))

    heads, colors = film(browser, lambda: (browser("click", selector="#links a"), browser.arrive("garden")))
    assert is_at(browser, "garden")
    assert browser.js("probe.heading") == pytest.approx(90)
    # A glide takes small steps, through a mix of both pictures and never through black.
    assert np.abs(np.diff(heads[:, 0])).max() < 0.3
    assert np.abs(colors[:, 1] + colors[:, 2] - 240).max() <= 2
    assert (colors[:, 1:].min(1) > 80).any()

    browser("click", selector="nav a:has-text('Hall')")
    assert is_at(browser, "hall")
    browser.js("history.back()")
    assert is_at(browser, "garden")
    drawings = browser.js("probe.drawings")
    browser("frames", count=5)
    assert browser.js("probe.drawings") == drawings
    assert browser("log")["errors"] == []


def test_each_stop_has_an_address_and_outlasts_a_lost_context(browser, publish, host):
    files = publish(tours.three_stops()[0])
    browser.open(f"{host.url}#garden", **DESKTOP)
    assert is_at(browser, "garden")
    assert next(path for path in host.asked if "glb" in path) == f"/{files['garden'].name}"
    browser.js("location.hash = 'demolished'")
    assert is_at(browser, "hall")

    # A phone or a headset may take the graphics away for a while.
    browser.js("(probe.gpu = probe.renderer.getContext().getExtension('WEBGL_lose_context')).loseContext()")
    browser("wait", selector="#status:has-text('The picture was lost')")
    browser.js("probe.gpu.restoreContext()")
    assert is_at(browser, "hall")


def test_a_phone_walks_the_tour(browser, publish, host):
    publish(tours.three_stops()[0])
    browser.open(host.url, **PHONE)
    assert "Tap the floor" in browser.js("document.querySelector('footer').innerText")
    assert "headset" not in browser.js("document.body.innerText")

    # A second finger joins the drag, and carries it on after the first has gone.
    together = [{0: (x, 200), 1: (x + 60, 200)} for x in (120, 150)]
    browser("touch", steps=[{0: (100, 200)}, {0: (120, 200)}, *together, {1: (210, 200)}, {1: (240, 200)}])
    assert browser.js("probe.heading") == pytest.approx(80 * browser.js("probe.camera.fov") / 520, rel=0.15)
    browser("touch", steps=[{0: (150 - x, 200), 1: (150 + x, 200)} for x in (30, 45, 60)])
    assert browser.js("probe.camera.zoom") == pytest.approx(2, rel=0.05)
    assert head(browser) == near(EYES["hall"])
    browser("tap", selector="#recentre")
    browser("frames")

    # A flick turns the view further than the finger went, which is 11°.
    browser("touch", steps=[{0: (x, 200)} for x in (100, 120, 140, 160)], seconds=0.02)
    browser.until("probe.heading > 20")
    browser("press", key="r")
    browser("frames")

    browser("tapAt", place=(150, 380))
    browser.until("probe.head[2] < -0.99")
    assert head(browser) == near((0, EYE, -1), 0.02)
    browser("tap", selector="#recentre")
    assert is_at(browser, "hall")

    for stop in ("kitchen", "garden"):
        browser("tap", selector="#links a")
        assert is_at(browser, stop)
    for stop in ("kitchen", "hall"):
        browser("tap", selector="#back")
        assert is_at(browser, stop)
    assert not browser.is_shown("#back")

    def hold_upright(alpha):
        angles = json.dumps({"alpha": alpha, "beta": 90, "gamma": 0})
        browser.js(f"dispatchEvent(new DeviceOrientationEvent('deviceorientation', {angles}))")
        browser("frames")

    hold_upright(100)
    browser("tap", selector="#motion")
    hold_upright(100)
    hold_upright(130)
    assert browser.js("probe.heading") == pytest.approx(30, abs=0.1)
    assert browser.js("probe.camera.matrixWorld.elements[5]") == pytest.approx(1)
    assert browser("log")["errors"] == []


def push(browser, x, y):
    browser.js(f"headset.controllers.right.updateAxes('thumbstick', {x}, {y})")
    browser("frames")


def wait_for_light(browser):
    browser.until("probe.film.some(({ color }) => !color[0]) && Math.max(...probe.film.at(-1).color) == 200")


@pytest.mark.parametrize("device", ["headset.controllers.right", "headset.hands.left"])
def test_a_headset_walks_the_tour(browser, publish, host, device):
    publish(tours.three_stops()[0])
    browser.open(host.url, **HEADSET)
    # The wearer stands away from the middle of their own room, and faces another way.
    browser.js("headset.position.set(0.7, 1.6, 0.4); headset.quaternion.set(0, 0.6, 0, 0.8); 0")
    browser.js(f"headset.primaryInputMode = '{'hand' if 'hands' in device else 'controller'}'")
    browser.js(f"void {device}.position.set(0.7, 1.3, 0.4)")
    browser.enter_vr()
    assert is_at(browser, "hall")
    assert browser.js("probe.heading") == pytest.approx(0, abs=0.01)

    assert_jumps_only_in_the_dark(
        *film(browser, lambda: (select(browser, device, (0.5, 0, -0.5)), wait_for_light(browser)))
    )
    assert head(browser) == near((0.5, EYE, -0.5))

    for link, stop, heading in [
        (tours.TO_KITCHEN, "kitchen", 90),
        (tours.TO_GARDEN, "garden", 90),
        (tours.TO_HALL, "hall", 0),
    ]:
        heads, colors = film(browser, lambda: (select(browser, device, link), browser.arrive(stop)))  # noqa: B023
        assert_jumps_only_in_the_dark(heads, colors)
        assert is_at(browser, stop)
        assert browser.js("probe.heading") == pytest.approx(heading, abs=0.01)
    assert browser("log")["errors"] == []


WATCH_RESOLUTION = """
XRWebGLLayer.getNativeFramebufferScaleFactor = () => 1.42;
XRWebGLLayer = new Proxy(XRWebGLLayer, { construct: (Layer, given) => new Layer(...(probe.layer = given)) });
"""


def test_a_stick_teleports_and_snaps_at_the_native_resolution(browser, publish, host):
    tour = tours.TourFile(start="hall")
    tour.stop("hall", "Hall", RED, half=(0.7, 3))
    tour.stop("kitchen", "Kitchen", GREEN, KITCHEN)
    publish(tour)
    browser.open(host.url, before=WATCH_RESOLUTION, **HEADSET)
    browser.js("void headset.controllers.right.position.set(0, 1.3, 0)")
    browser.enter_vr()
    assert browser.js("probe.layer[2].framebufferScaleFactor") == 1.42

    # As far as the head travel reaches ahead, and short of the wall on the right.
    for aim, landing in [((0, 0, -2.5), (0, EYE, -1)), ((2, 0, 0), (0.5, EYE, 0))]:
        before = head(browser)
        browser.js(f"probe.point(headset.controllers.right, {list(aim)})")
        push(browser, 0, -1)
        assert head(browser) == near(before)
        assert_jumps_only_in_the_dark(*film(browser, lambda: (push(browser, 0, 0), wait_for_light(browser))))
        assert head(browser) == near(landing, 0.03)

    # One turn for each push, about the head and not the middle of the wearer's room.
    browser.js("void headset.position.set(-0.3, 1.6, 0.2)")
    before = head(browser)
    for x, heading in [(1, -45), (0.9, -45), (0, -45), (1, -90), (0, -90), (-1, -45), (0, -45)]:
        push(browser, x, 0)
        assert (head(browser), browser.js("probe.heading")) == (
            near(before),
            pytest.approx(heading, abs=0.01),
        )

    # With no link here, the next stop still has a marker.
    select(browser, "headset.controllers.right", (0, EYE - 0.7, -2))
    assert is_at(browser, "kitchen")
    browser.js("headset.position.set(5, 1, 0); 0")
    browser("frames")
    browser.js("headset.activeSession.end()")
    assert head(browser)[0] == pytest.approx(KITCHEN[0], abs=1)


def test_graphics_memory_does_not_grow_over_twenty_stops(browser, publish, host):
    tour = tours.TourFile(start="0")
    for number in range(20):
        tour.lit = number in (0, 12)
        stop = tour.stop(str(number), f"Room {number}", (10 * number, 90, 90))
        tour.link(stop, str((number + 1) % 20), (0, EYE, -2), glide=number == 3)
        bone = tour.node(stop, name="Bone", translation=[0.5, 1, -2])
        tour.skinned(stop, "Cat", bone)
        tour.scattered(stop, "Stones", [(0, 1, -2), (-1, 1, -2)])
        tour.sound(stop, 400)
    publish(tour)
    browser.open(host.url, before=WATCH_DRIVER, **HEADSET)
    memory = []
    for number in range(1, 21):
        # The first few on the page, with a glide, and the rest in the headset.
        if number < 5:
            browser.js("document.querySelector('#links a').click()")
        else:
            if number == 5:
                browser.enter_vr()
            select(browser, "headset.controllers.right", (0, EYE, -2))
        browser.arrive(number % 20)
        browser("frames")
        memory.append(browser.js("({ ...probe.memory, driver: probe.driver })"))
    lit, lit_again = memory.pop(11), memory.pop()
    assert lit == lit_again
    assert lit["textures"] > memory[-1]["textures"] >= 4
    assert memory[:4] == [memory[0]] * 4
    assert memory[4:] == [memory[4]] * 14
    assert browser("log")["errors"] == []


WATCH_DRIVER = """
probe.driver = {};
for (const kind of ["Texture", "Buffer", "Framebuffer", "Renderbuffer"]) {
  for (const [verb, change] of [["create", 1], ["delete", -1]]) {
    const original = WebGL2RenderingContext.prototype[verb + kind];
    WebGL2RenderingContext.prototype[verb + kind] = function (...given) {
      probe.driver[kind] = (probe.driver[kind] ?? 0) + change;
      return original.apply(this, given);
    };
  }
}
"""


def test_a_visitor_arrives_facing_the_centre_of_a_turned_panorama(browser, publish, host):
    tour = tours.TourFile("hall")
    tour.stop("hall", "Hall", tours.RED, turn=30, heading=math.radians(45))
    publish(tour)
    browser.open(host.url, **DESKTOP)
    assert browser.js("probe.heading") == pytest.approx(75, abs=0.1)


def test_animations_play_and_sound_waits_for_a_tap(browser, publish, host):
    tour, hall, kitchen, garden = tours.three_stops()
    tour.animate((lift := tour.prop(hall, "Lift", (0, 1, -2)), "translation", (0, 1, -2), (0, 2, -2)))
    # A spare action, which must not play.
    tour.animate((lift, "translation", (0, -9, -2), (0, -9, -2)))
    tour.sound(hall, 400)
    tour.sound(kitchen, 900, at=(19, 1, 1))
    tour.sound(garden, None)
    tour.sound(None, 1500)
    publish(tour)
    browser.open(host.url, **DESKTOP)
    for test in ("> 1.6", "< 1.4", "> 1.6"):
        browser.until(f"probe.scene.getObjectByName('Lift').matrixWorld.elements[13] {test}")
    assert browser.js("probe.analyser.context.state") == "suspended"
    browser("clickAt", place=(200, 80))
    browser.until("probe.pitches == '400,1500'")
    browser("click", selector="#sound")
    browser.until("probe.analyser.context.state == 'suspended'")
    browser("click", selector="#links a")
    browser.arrive("kitchen")
    assert browser.js("probe.analyser.context.state") == "suspended"
    browser("click", selector="#sound")
    browser.until("probe.pitches == '900,1500'")
    browser.until("Math.abs(probe.panner.positionX.value - 19) < 0.01")
    # Firefox does not tell where its listener is.
    if browser.engine != "firefox":
        browser.until("Math.abs(probe.panner.context.listener.positionX.value - 20) < 0.01")
    assert browser.js("probe.panner.refDistance") == 2
    browser("click", selector="#links a")
    browser("wait", selector="body[data-stop=garden] #status:has-text('cannot be played')")
    browser("click", selector="#dismiss")
    assert is_at(browser, "garden")


def test_keys_keep_the_visitor_inside_also_after_a_new_export(browser, vendor, tmp_path):
    def export(name, **room):
        tour = tours.TourFile(start="hall")
        tour.stop("hall", name, RED, **room)
        return tour.write(tmp_path / "next.glb").replace(tmp_path / "tour.glb")

    with serving(export("Hall", half=(0.8, 3), travel=2), vendor=vendor) as server:
        browser.open(server.url, 120, 90)
        for key, seconds, place in [
            ("d", 0.8, (0.6, EYE, 0)),
            ("q", 1.4, (0, 0.2, 0)),
            ("w", 1.9, (0, EYE, -2)),
        ]:
            browser("press", key="r")
            browser("hold", key=key, seconds=seconds)
            assert head(browser) == near(place, 0.04)
        export("Moved and smaller", at=(5, 1, 0), half=(3, 1), travel=2)
        browser("wait", selector="#title:text('smaller')")
        assert head(browser) == near((5, 1 + EYE, -0.8), 0.04)


def test_a_world_in_centimetres_is_walked_in_metres(browser, publish, host):
    tour = tours.TourFile(start="hall")
    hall = tour.stop("hall", "Hall", RED)
    units = tour.node(hall, scale=[0.01] * 3, children=tour.document["nodes"][hall].pop("children"))
    tour.document["nodes"][units - 1] |= {
        "mesh": tour.box((-300, 0, -300), (300, 240, 300), RED, inward=True),
        "extras": {"ldm3d": {"eye_height": 120, "head_travel": 40}},
    }
    publish(tour)
    browser.open(host.url, 120, 90)
    browser("hold", key="w", seconds=0.6)
    assert head(browser) == near((0, 1.2, -0.4))


def test_the_preview_says_when_its_file_is_gone_or_cut_short(browser, vendor, tmp_path):
    tour, *_ = tours.three_stops()
    path = tour.write(tmp_path / "tour.glb")
    whole = path.read_bytes()
    with serving(path, vendor=vendor) as server:
        browser.open(f"{server.url}#garden", **HEADSET)
        browser.enter_vr()
        before = browser.screenshot()
        path.unlink()
        browser("wait", selector="#status:has-text('tour.glb has been deleted')")
        # The wearer sees none of the page, so the words are drawn in the headset.
        browser.hide_words()
        browser.until(
            "probe.scene.getObjectByProperty('text', document.querySelector('#status').textContent)"
        )
        assert (browser.screenshot()[..., 2] < 100).sum() > (before[..., 2] < 100).sum() + 200
        path.write_bytes(whole[:-100])
        browser("wait", selector="#status:has-text('tour.glb is cut short')")
        path.write_bytes(whole)
        assert is_at(browser, "garden")
        tour.document["scenes"][0]["nodes"].pop()
        tour.write(path)
        assert is_at(browser, "hall")


def test_a_broken_site_is_explained_and_can_be_tried_again(browser, publish, host):
    garden = publish(tours.three_stops()[0])["garden"]
    whole = garden.read_bytes()
    browser.open(host.url, **DESKTOP)
    garden.unlink()
    browser("click", selector="nav a:has-text('Garden')")
    for content, complaint in [
        (None, "is missing"),
        (whole[:-40], "cut short"),
        (b"<!doctype html><title>Home</title>", "is missing"),
        (whole.replace(b"IHDR", b"oops"), "a picture in it"),
        (whole.replace(b'"meshes"', b'"meshes?'), "it is damaged"),
    ]:
        if content:
            garden.write_bytes(content)
            browser("click", selector="#retry")
        assert browser.settle() == "error"
        assert complaint in browser.text("#status")
        assert browser.text("#status").endswith("tell the site's owner.")
        browser.until("location.hash == '#hall'")
        assert head(browser) == near(EYES["hall"])
    garden.write_bytes(whole)
    browser("click", selector="#retry")
    assert is_at(browser, "garden")


@pytest.mark.parametrize(
    ("missing", "before", "complaint"),
    [
        ("three/build/three.core.js", "", "Part of this page did not load"),
        ("tour.json", "", "A file is missing"),
        (None, "HTMLCanvasElement.prototype.getContext = () => null", "graphics acceleration"),
    ],
)
def test_a_page_that_cannot_start_says_why(browser, publish, host, tmp_path, missing, before, complaint):
    publish(tours.three_stops()[0])
    if missing:
        (tmp_path / "site" / missing).unlink()
    assert browser.open(host.url, before=before, **DESKTOP) == "error"
    assert complaint in browser.text("#status")


def test_progress_has_a_total_and_a_slow_stop_can_be_given_up(browser, publish, tmp_path):
    tour, _, _, garden = tours.three_stops()
    tour.sound(garden, None)
    tour.document["nodes"][-1]["extras"]["ldm3d_sound"]["bufferView"] = tour.view(bytes(2_000_000))
    slow, finished = publish(tour)["garden"], threading.Event()

    class Stalling(StaticFiles):
        """States no length, as a host that compresses does not."""

        def do_GET(self):
            if self.path != f"/{slow.name}":
                return super().do_GET()
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + slow.read_bytes()[:500_000])
            return finished.wait()

    with hosting(tmp_path / "site", Stalling) as host:
        try:
            browser.open(host.url, **DESKTOP)
            browser("click", selector="nav a:has-text('Garden')")
            browser("wait", selector="#status:text('Loading Garden… 0.5 of 2.0 MB')")
            browser.until("Math.abs(document.querySelector('progress').value - 0.25) < 0.01")
            browser("click", selector="nav a:has-text('Küche')")
            assert is_at(browser, "kitchen")
        finally:
            finished.set()


def test_a_tour_that_blender_exported_in_centimetres_is_walked(browser, host, vendor, tmp_path):
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    scene, worlds = bpy.context.scene, {}
    scene.unit_settings.scale_length = 0.01
    for name, color in (("Hall", RED), ("Kitchen", GREEN)):
        worlds[name] = stage.add_place(scene, tmp_path / name, color=np.full((32, 64, 3), color, np.uint8))
        destination.settle(scene, worlds[name])
        worlds[name].name = name
    worlds["Kitchen"].location.x = 300
    links.add_link(scene, worlds["Hall"], worlds["Kitchen"], Vector((0, 150, 160)))
    views.set_view(worlds["Hall"], worlds["Hall"], Vector((0, 1, 0)))
    stops.show_alone(scene, worlds["Kitchen"])
    export(scene, tmp_path / "tour.glb", ExportSettings(), {})
    write_web_folder(tmp_path / "tour.glb", tmp_path / "site", vendor)
    browser.open(host.url, **PHONE)
    browser.arrive("hall")
    assert head(browser) == near((0, 1.6, 0))
    browser("tapAt", place=(150, 260))
    browser.arrive("kitchen")
    assert head(browser) == near((3, 1.6, 0))
    assert np.median(browser.screenshot().reshape(-1, 3), axis=0) == pytest.approx(GREEN, abs=2)
