"""Arrival views, notes, branding, the floor plan, measuring and the poster, in a real browser."""

import base64
import io
import threading

import numpy as np
import pytest
from PIL import Image

from tests.viewer import tours
from tests.viewer.serving import StaticFiles, hosting
from tests.viewer.tours import BLUE, EYE, GREEN, RED
from tests.viewer.visiting import DESKTOP, HEADSET, PHONE, head, is_at, near, select

pytestmark = pytest.mark.usefixtures("closed_afterwards")
HTML = """</title></p>"><img src=x onerror="window.ran = 1"><b>$live &amp;"""
NOTE = (0.3, 1.5, -2.9)


def picture_uri(color):
    Image.new("RGB", (60, 30), color).save(file := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def flat(**facts):
    """Two rooms side by side, 6 m square."""
    tour = tours.TourFile(start="hall")
    hall = tour.stop("hall", "Hall", RED, arrival=[0, 0, -1], **facts)
    tour.stop("study", "Study", BLUE, (6.2, 0, 0), arrival=[1, -1, 0])
    tour.note(hall, NOTE, title="Desk", text="Oak " * 130, picture=picture_uri(GREEN), address="example.com")
    tour.brand(title="Flat 3", measuring=True, logo=picture_uri(GREEN), accent="#003366")
    return tour.surveyed(), hall


def pitch(browser):
    return browser.js("-Math.asin(probe.camera.matrixWorld.elements[9]) * 180 / Math.PI")


def test_markup_in_every_field_stays_text_and_only_safe_addresses_are_followed(browser, publish, host):
    tour = tours.TourFile(start="hall")
    hall = tour.stop("hall", HTML, RED, prompt=HTML + "!", arrival=[0, 0, -1])
    tour.link(hall, "next", (1, 1, -2))
    tour.stop("next", HTML, GREEN, (6, 0, 0))
    addresses = {
        "javascript:window.ran=1": None,
        " JaVa\tScript:window.ran=1": None,
        "data:text/html,x": None,
        "file:///notes": None,
        HTML: None,
        "www.example.com/a": "https://www.example.com/a",
        "ann@example.com": "mailto:ann@example.com",
        "+44 (0)20 7946 0000": "tel:+442079460000",
    }
    for address in addresses:
        tour.note(hall, (0, 1.6, -2), title=HTML, text=HTML, address=address)
    contact = f"{HTML} Call 020 7946 0000, or ann@example.com."
    tour.brand(title=HTML, description=HTML, contact=contact, address=HTML, accent=HTML, logo=HTML)
    publish(tour.surveyed())
    browser.open(host.url, **DESKTOP)
    followed = "[...document.querySelectorAll('#card a')].map((each) => each.href)"
    for index, (address, href) in enumerate(addresses.items()):
        browser.js(f"document.querySelectorAll('.note')[{index}].click()")
        assert [browser.text(each) for each in ("#heading", "#text", "#contact")] == [HTML, HTML, address]
        assert browser.js(followed) == [href] * bool(href)
    browser("click", selector="#caption")
    assert browser.text("#contact") == contact and browser.text("#text").startswith(HTML)
    assert browser.js(followed) == ["tel:02079460000", "mailto:ann@example.com"]
    assert {browser.text(each) for each in ("#brand", "#title", ".link", ".note", "nav a", "#plan a")} == {
        HTML
    }
    assert browser.js("""document.querySelector('[property="og:description"]').content""") == HTML
    assert browser.js("[window.ran, document.querySelector('[onerror], b')]") == [None, None]
    assert browser("log")["errors"] == []


def test_a_phone_reads_a_note_measures_and_goes_by_the_plan(browser, publish, host):
    tour, hall = flat(to_scale=True)
    tour.link(hall, "study", (-0.6, 1.2, -2.5), arrival=[0, 0, 1])
    publish(tour)
    browser.open(host.url, locale="en-GB", **PHONE)
    assert (
        browser.js("getComputedStyle(document.querySelector('nav a')).backgroundColor") == "rgb(0, 51, 102)"
    )
    browser("tap", selector=".note")
    browser.until("document.querySelector('#card img').naturalWidth == 60")
    browser("tap", selector="#close")

    # From the floor to the ceiling of the far wall, through a lens that is about 94° high.
    browser("tap", selector="#measure")
    focal = 260 / np.tan(np.radians(browser.js("probe.camera.fov") / 2))
    for height in (0.02, 2.38):
        browser("tapAt", place=(150, 260 + focal * (EYE - height) / 3))
    assert float(browser.text(".length").removesuffix(" m")) == pytest.approx(2.36, abs=0.03)
    assert head(browser) == near((0, EYE, 0))
    browser("tap", selector="#measure")

    browser("tap", selector="#map")
    visitor = (
        "(({ left, rotate }) => [left, rotate].map(parseFloat))(document.querySelector('#visitor').style)"
    )
    assert browser.js(visitor)[0] < 35
    browser("tap", selector="#plan a:last-child")
    browser.arrive("study")
    assert (head(browser), browser.js("probe.heading"), pitch(browser)) == (
        near((6.2, EYE, 0)),
        pytest.approx(-90),
        pytest.approx(-45),
    )
    assert browser.js(visitor)[0] > 65 and browser.js(visitor)[1] == pytest.approx(np.pi / 2, abs=0.01)

    # By keys, and in a room whose scale is a guess.
    browser.js("document.querySelector('#measure').click()")
    for key in ("Enter", "ArrowLeft", "Enter"):
        browser("hold", key=key, seconds=0.2)
    assert browser.text("#reading").startswith("about ")
    browser("press", key="Escape")
    browser("tap", selector="#back")
    assert is_at(browser, "hall")
    browser("tap", selector="#map")
    browser("tap", selector=".link")
    browser.arrive("study")
    assert abs(browser.js("probe.heading")) == pytest.approx(180)
    assert browser("log")["errors"] == []


def test_a_headset_reads_a_note_measures_and_goes_by_the_plan(browser, publish, host):
    publish(flat()[0])
    browser.open(host.url, **HEADSET)
    browser.enter_vr()
    hand = "headset.controllers.right"

    def sign(text):
        return f"probe.scene.getObjectByProperty('text', '{text}')"

    def choose(text, across=0):
        browser.until(sign(text))
        browser("frames")
        place = f"{sign(text)}.position.clone().set({across}, 0, 0)"
        select(browser, hand, browser.js(f"{sign(text)}.localToWorld({place}).toArray()"))

    select(browser, hand, NOTE)
    browser.until(sign("Desk"))
    browser.js("void headset.position.set(0.3, 1.4, 0)")
    assert (browser.screenshot()[..., 1] > 150).sum() > 50
    assert browser.js(f"{sign('Desk')}.position.toArray()") == near(NOTE)
    # Its long text has two pages.
    choose("Desk")
    choose("Desk")
    assert not browser.js(f"Boolean({sign('Desk')})")

    choose("Menu")
    browser.until(sign("Flat 3"))
    choose("Measure")
    for end in ((-2, 2, -3), (-2, 0.5, -3)):
        select(browser, hand, end)
    assert browser.text("#reading") == "about 1.5 m (4′ 11″)"
    choose("Stop measuring")
    choose("Menu")
    choose("Floor plan", across=112)
    browser.arrive("study")
    assert browser("log")["errors"] == []


def test_the_poster_shows_before_three_and_the_stop_have_come(browser, publish, tmp_path):
    publish(flat()[0])
    released = threading.Event()

    class Slow(StaticFiles):
        def do_GET(self):
            if "three" in self.path or "glb" in self.path:
                released.wait()
            super().do_GET()

    with hosting(tmp_path / "site", Slow) as host:
        try:
            browser("open", url=f"{host.url}#study", **DESKTOP)
            browser.until("getComputedStyle(document.querySelector('#poster')).opacity == 1")
            assert browser.screenshot()[100, 350] == pytest.approx(BLUE, abs=4)
            assert browser.text("#brand") == "Flat 3"
        finally:
            released.set()
        browser.arrive("study")
        browser.until("!document.querySelector('#poster').checkVisibility({ visibilityProperty: true })")
