"""The history, the keyboard, small screens and particular devices, in a real browser."""

import json
import threading
from itertools import combinations

import pytest

from tests.viewer import tours
from tests.viewer.serving import StaticFiles, hosting, serving
from tests.viewer.tours import GREEN, RED
from tests.viewer.visiting import DESKTOP, HEADSET, PHONE, is_at

pytestmark = pytest.mark.usefixtures("closed_afterwards")
BACK = "document.querySelector('#back').click();"


def go(browser, *stops):
    for stop in stops:
        browser.js(f"document.querySelector('nav a[href=\"#{stop}\"]').click()")
        browser.arrive(stop)


def walk(browser, steps, stop):
    browser.js(f"history.go({steps})")
    browser.arrive(stop)


def focused(browser):
    browser("frames")
    return browser.js(
        "(({ id, localName, textContent }) => id || textContent.trim() || localName)(document.activeElement)"
    )


def test_back_never_leaves_the_site_or_spoils_the_history(browser, publish, tmp_path):
    files, released = publish(tours.three_stops()[0]), threading.Event()

    class Slow(StaticFiles):
        def do_GET(self):
            if self.path == f"/{files['hall'].name}":
                released.wait()
            super().do_GET()

    with hosting(tmp_path / "site", Slow) as host:
        released.set()
        browser.open(host.url, 200, 150)
        go(browser, "kitchen")
        # A double tap, and a third while the stop loads.
        released.clear()
        browser.js(BACK * 2)
        browser.until("location.hash == '#hall'")
        browser.js(BACK)
        released.set()
        assert is_at(browser, "hall")

        # Offline.
        go(browser, "garden", "kitchen")
        walk(browser, -1, "garden")
        walk(browser, 1, "kitchen")
        browser("offline", isOffline=True)
        browser.js("history.go(-2)")
        browser.until("document.body.dataset.state == 'error' && location.hash == '#kitchen'")
        browser("offline", isOffline=False)
        browser("click", selector="#retry")
        browser.arrive("hall")
        walk(browser, 1, "garden")

        # During a fade.
        browser.js("""new Promise((resolve) => {
          document.querySelector('nav a[href="#kitchen"]').click();
          const isFading = () => document.querySelector("#notice").hidden;
          const look = () => (isFading() ? resolve(history.back()) : setTimeout(look));
          look();
        })""")
        browser.until("location.hash == '#garden'")
        browser.arrive("garden")
        walk(browser, -1, "hall")
        walk(browser, 2, "kitchen")


def test_a_keyboard_walks_the_tour_and_never_loses_the_focus(browser, publish, host):
    tour, hall, *_ = tours.three_stops()
    tour.note(hall, (0, 1.6, 2.5), title="Behind")
    publish(tour)["garden"].unlink()
    browser.open(host.url, **DESKTOP)
    browser("hold", key="ArrowLeft", seconds=0.2)
    browser("hold", key="PageUp", seconds=0.2)
    assert browser.js("probe.heading > 10 && probe.camera.matrixWorld.elements[9] < -0.1")

    for name in ("canvas", "Küche <b>", "Behind"):
        browser("press", key="Tab")
        assert focused(browser) == name
    # The view has turned to the marker that was off screen, whose ring is dark as well as white.
    box = browser.js("document.activeElement.getBoundingClientRect().toJSON()")
    assert box["left"] < 200 < box["right"] and box["top"] < 150 < box["bottom"]
    around = browser.screenshot()[150, int(box["left"]) - 9 : int(box["left"])]
    assert around.min(axis=1).max() > 240 and around.max(axis=1).min() < 70
    browser("press", key="Enter")
    assert focused(browser) == "card"
    browser("press", key="Escape")
    assert focused(browser) == "Behind"
    browser("press", key="Shift+Tab")
    browser("press", key="Enter")
    browser.arrive("kitchen")
    assert focused(browser) == "canvas"

    browser("press", key="Tab")
    browser("press", key="Enter")
    browser("wait", selector="#status:has-text('Garden: A file is missing')")
    assert focused(browser) == "retry"
    browser("press", key="Escape")
    browser.arrive("kitchen")
    assert focused(browser) in ("canvas", "Garden")


def test_with_its_first_stop_missing_the_rest_are_reached_and_names_are_addresses(browser, publish, host):
    tour = tours.TourFile(start="hall")
    for id, name in (("hall", "Hall"), ("bedroom", "Bedroom"), ("cafe", "Café"), ("stop-1", "Кухня")):
        tour.stop(id, name, GREEN)
    publish(tour)["hall"].unlink()
    assert browser.open(host.url, 300, 260) == "error"
    assert browser.text("#status").startswith("Hall: ")
    browser("click", selector="nav a:has-text('Café')")
    browser.arrive("cafe")
    assert not browser.is_shown("#back")
    for typed, stop in (("Bedroom", "bedroom"), ("café", "cafe"), ("кухня", "stop-1")):
        browser.js(f"location.hash = '{typed}'")
        browser.arrive(stop)


WATCH_MARKERS = """
window.strays = 0;
new MutationObserver(() => {
  const isStray = (each) => each.getBoundingClientRect().right > 0 && !each.style.translate;
  strays += [...document.querySelectorAll("#links > *")].some(isStray);
}).observe(document, { subtree: true, childList: true });
navigator.audioSession = { type: "auto" };
"""


def test_sound_shows_its_true_state_and_mute_is_remembered(browser, publish, host):
    tour, hall, *_ = tours.three_stops()
    tour.sound(hall, 400)
    publish(tour)
    is_on = "document.querySelector('#sound').ariaPressed == 'true'"
    browser.open(host.url, before=WATCH_MARKERS, **DESKTOP)
    assert not browser.js(is_on)
    browser("click", selector="#sound")
    browser.until(f"{is_on} && probe.pitches == '400'")
    # An iPhone plays through its silent switch only so.
    assert browser.js("navigator.audioSession.type") == "playback"
    browser("click", selector="#sound")
    browser("reload")
    browser.arrive("hall")
    browser("clickAt", place=(200, 80))
    browser("frames")
    assert browser.js(f"[{is_on}, probe.analyser.context.state, strays]") == [False, "suspended", 0]


@pytest.mark.parametrize("size", [(320, 568), (568, 300)])
def test_nothing_covers_anything_else_on_a_phone(browser, publish, host, size):
    tour = tours.TourFile(start="hall")
    hall = tour.stop("hall", "A hall with a very long name " * 4, RED, prompt="a long prompt " * 40)
    tour.stop("kitchen", "Kitchen", GREEN, (20, 0, 0))
    tour.sound(hall, 400)
    tour.brand(title="A long title " * 8, measuring=True)
    publish(tour.surveyed())
    browser.open(host.url, **PHONE | {"width": size[0], "height": size[1], "headset": True})
    browser("tap", selector="#map")
    boxes = browser.js("""[...document.querySelectorAll("h1, menu button, #plan, footer p, #enter, nav")]
      .filter((each) => each.checkVisibility()).map((each) => each.getBoundingClientRect().toJSON())""")
    assert len(boxes) >= 8 and boxes[0]["height"] < 70
    assert all(box["right"] <= size[0] and box["bottom"] <= size[1] for box in boxes)
    for a, b in combinations(boxes, 2):
        assert (
            min(a["right"], b["right"]) <= max(a["left"], b["left"])
            or a["bottom"] <= b["top"]
            or b["bottom"] <= a["top"]
        )
    assert browser.js("document.querySelector('nav a').offsetHeight") >= 44


def test_the_preview_says_why_there_is_no_vr(browser, vendor, tmp_path):
    with serving(tours.three_stops()[0].write(tmp_path / "tour.glb"), vendor=vendor) as server:
        browser.open(server.url, **DESKTOP)
        reason = "has no WebXR" if browser.engine == "firefox" else "finds no headset"
        browser("wait", selector=f"#no-vr:has-text('{reason}')")
        assert browser.is_shown("#no-vr")


def test_an_upright_ipad_is_level(browser, publish, host):
    publish(tours.three_stops()[0])
    ipad = "Object.defineProperty(screen.orientation, 'angle', { value: 90 }); window.orientation = 0"
    browser.open(host.url, before=ipad, **PHONE)
    upright = json.dumps({"alpha": 0, "beta": 90, "gamma": 0})
    browser.js(f"dispatchEvent(new DeviceOrientationEvent('deviceorientation', {upright}))")
    browser("tap", selector="#motion")
    browser("frames")
    assert browser.js("probe.camera.matrixWorld.elements[5]") == pytest.approx(1)


@pytest.mark.parametrize(("vendor_name", "asks"), [("Apple Computer, Inc.", False), ("Google Inc.", True)])
def test_vision_pro_is_not_asked_for_hands(browser, publish, host, vendor_name, asks):
    publish(tours.three_stops()[0])
    device = f"""Object.defineProperty(navigator, "vendor", {{ value: "{vendor_name}" }});
      navigator.xr.requestSession = (_, asked) => new Promise(() => (window.asked = asked));"""
    browser.open(host.url, before=device, **HEADSET)
    browser("click", selector="#enter")
    assert ("hand-tracking" in browser.js("asked.optionalFeatures")) == asks


def test_the_snippet_embeds_the_tour_and_leaves_its_host_alone(browser, publish, host, tmp_path):
    tour = tours.three_stops()[0]
    tour.brand(address=host.url, title='"><b>')
    publish(tour)
    snippet = (tmp_path / "site" / "embed.txt").read_text().replace(' loading="lazy"', "")
    (tmp_path / "site" / "agent.html").write_text(f'<p style="height: 900px"></p>{snippet}')
    browser("open", url=f"{host.url}agent.html", width=300, height=200)
    length = browser.js("history.length")
    # A browser draws no frame that is out of sight, so it is looked at first.
    browser.until("frames[0].document.querySelector('nav a')")
    assert browser.js("scrollY") == 0
    browser.js("scrollTo(0, 920)")
    for action, stop in [("", "hall"), ("nav a:last-child", "garden"), ("#back", "hall")]:
        if action:
            browser("inFrame", script=f"document.querySelector('{action}').click()")
        browser.until(f"frames[0].document.querySelector('[data-stop={stop}][data-state=ready]')")
    assert browser.js("[history.length, scrollY, document.querySelector('b')]") == [length, 920, None]
