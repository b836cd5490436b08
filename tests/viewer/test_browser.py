"""The page in a real browser, with an emulated headset."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.scene.lighting import environment_light
from ldm3d_blender.viewer.page import page_files, write_web_folder
from tests.viewer import chart
from tests.viewer.serving import hosting, serving, small_glb

# Each eye sees a square 90° wide.
SIDE, EYE_GAP = 400, 0.063
STANDING, CROUCHED = (0, 0, 1.6), (0.25, 0, 1.1)
HTML = """</p></script><img src=x onerror="window.ran = 1"><script>window.ran = 1</script> &amp; $live ünï"""


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    return chart.export_chart(tmp_path_factory.mktemp("bare") / "bare.glb", "<b>Bare</b>", HTML, ball=False)


@pytest.fixture(scope="module")
def vr(browser, vendor, tmp_path_factory):
    """One visit over HTTPS: stand, crouch, then have the world exported again, turned half round."""
    if browser.engine == "firefox":
        pytest.skip("Firefox has no WebXR, and takes many minutes to emulate it at this size")
    folder = tmp_path_factory.mktemp("vr")
    export = chart.export_chart(folder / "first.glb", "First")
    second = chart.export_chart(folder / "second.glb", "Second", turn=180)

    def look(name):
        both = browser.screenshot()
        Image.fromarray(both).save(folder / f"{name}.png")
        return np.hsplit(both.astype(int), 2)

    with serving(export, network=True, vendor=vendor) as server:
        assert browser.open(server.url, 2 * SIDE, SIDE, headset=True) == "ready"
        browser.enter_vr()
        seen = SimpleNamespace(standing=look("standing"))
        browser("evaluate", script=f"void headset.position.set({CROUCHED[0]}, {CROUCHED[2]}, 0)")
        seen.crouched = look("crouched")
        second.replace(export)
        browser("wait", selector="#title:text('Second')")
        seen.updated, seen.button = look("updated"), browser.text("#enter")
        browser("evaluate", script="headset.activeSession.end()")
        browser("wait", selector="#enter:text('Enter VR')")
        seen.afterwards, seen.log, seen.url = browser.screenshot(), browser("log"), server.url
        browser("close")
    return seen


def project(point, head, eye):
    """The (column, row) at which `eye`, 0 for the left, should see `point`."""
    x, y, z = np.subtract(point, head) - ((eye - 0.5) * EYE_GAP, 0, 0)
    return SIDE / 2 * np.array([1 + x / y, 1 - z / y])


def color_at(picture, place):
    column, row = place.astype(int)
    return picture[row, column]


def is_near(pixels, color):
    return np.abs(np.subtract(pixels, color, dtype=int)).max(-1) < 60


def centre_of(picture, color):
    """The (column, row) of a shape on the chart's grey, to a fraction of a pixel."""
    inside = np.argwhere(is_near(picture, color))
    rows, columns = np.mgrid[tuple(map(slice, inside.min(0) - 2, inside.max(0) + 3))]
    contrast = np.subtract(color, chart.GREY)
    cover = ((picture[rows, columns].astype(int) - chart.GREY) @ contrast).clip(0)
    return np.array([np.average(axis, weights=cover) for axis in (columns, rows)]) + 0.5


def test_parallax_gives_the_sign_its_true_distance_and_the_sky_none(vr):
    left, right = vr.standing
    shift = centre_of(left, chart.INK) - centre_of(right, chart.INK)
    assert SIDE / 2 * EYE_GAP / shift[0] == pytest.approx(chart.SIGN[1], rel=0.03)
    assert abs(shift[1]) < 0.3
    assert (
        np.abs(centre_of(left, chart.PATCH_COLORS[-1]) - centre_of(right, chart.PATCH_COLORS[-1])).max() < 0.5
    )


@pytest.mark.parametrize("eye", [0, 1])
def test_colours_are_untouched(vr, eye):
    for point, color in chart.PATCHES:
        assert np.abs(color_at(vr.standing[eye], project(point, STANDING, eye)) - color).max() <= 3


@pytest.mark.parametrize("eye", [0, 1])
def test_lettering_is_not_mirrored(vr, eye):
    for cell in np.ndindex(chart.LETTER.shape):
        seen = color_at(vr.standing[eye], project(chart.letter_cell(*cell), STANDING, eye))
        assert is_near(seen, chart.INK) == chart.LETTER[cell]


def test_the_wearer_stands_on_the_floor(vr):
    for eyes, head in ((vr.standing, STANDING), (vr.crouched, CROUCHED)):
        assert centre_of(eyes[0], chart.MARK_COLOR) == pytest.approx(project(chart.MARK, head, 0), abs=1.5)


def ball_sides(picture):
    """How much redder than blue the ball is, on its left and on its right."""
    centre = project(chart.BALL, CROUCHED, 0)
    reach = np.array([0.75 * SIDE / 2 * chart.BALL_RADIUS / chart.BALL[1], 0])
    return [color_at(picture, centre + side * reach) @ (1, 0, -1) for side in (-1, 1)]


def test_objects_are_lit_from_the_panoramas_own_directions(vr):
    left, right = ball_sides(vr.crouched[0])
    assert left > 20 and right < -20


def test_highlights_are_expanded_with_blenders_own_figures(vendor):
    script = page_files(vendor, live=False)["view/lighting.js"].decode()
    for name in ("KNEE", "MOST_GAIN", "MOST_ADDED"):
        assert f"const {name} = {getattr(environment_light, f'_{name}'):g};" in script


def test_a_new_export_arrives_in_vr_with_its_light_and_keeps_the_wearers_place(vr):
    assert vr.button == "Leave VR"
    assert not is_near(vr.updated[0], chart.INK).any()
    left, right = ball_sides(vr.updated[0])
    assert left < -20 and right > 20


def test_the_visit_is_clean_and_stays_on_the_server(vr):
    assert vr.log["errors"] == []
    assert all(each["url"].startswith((vr.url, "blob:")) for each in vr.log["requests"])
    # Back on the page, one picture spans the window: blue on the left, red on the right.
    assert is_near(vr.afterwards[SIDE // 2, [5, -5]], [(30, 30, 240), (240, 30, 30)]).all()


def test_a_prompt_full_of_html_stays_text(browser, bare, vendor):
    with serving(bare, vendor=vendor) as server:
        assert browser.open(server.url) == "ready"
        assert (browser.text("#title"), browser.text("#prompt")) == ("<b>Bare</b>", HTML)
        assert browser("evaluate", script="[window.ran, document.querySelector('img[onerror], b')]") == [
            None,
            None,
        ]


def test_a_desktop_drags_to_look_and_walks_with_keys(browser, bare, vendor):
    with serving(bare, vendor=vendor) as server:
        browser.open(server.url)
        browser.hide_words()
        start = browser.screenshot()
        browser("drag", start=(200, 150), end=(260, 170))
        moved = centre_of(browser.screenshot(), chart.INK) - centre_of(start, chart.INK)
        assert moved == pytest.approx((60, 20), abs=8)
        browser("hold", key="r")
        assert np.array_equal(browser.screenshot(), start)
        browser("hold", key="w")
        assert is_near(browser.screenshot(), chart.INK).sum() > 1.1 * is_near(start, chart.INK).sum()


def test_the_page_explains_a_bad_export_and_a_stopped_preview(browser, bare, export, vendor):
    with serving(export, vendor=vendor) as server:
        assert browser.open(server.url) == "error"
        assert "cannot be shown" in browser.text("#status")
        shutil.copyfile(bare, export)
        browser("wait", selector="body[data-state=ready]")
        export.write_bytes(small_glb())
        browser("wait", selector="body[data-state=error]")
        browser.hide_words()
        assert is_near(browser.screenshot(), chart.INK).any()
    browser("wait", selector="#status:has-text('has stopped')")


def test_a_glb_from_elsewhere_is_found_and_lit(browser, vendor, tmp_path):
    with serving(chart.export_ball_alone(tmp_path / "ball.glb"), vendor=vendor) as server:
        assert browser.open(server.url) == "ready"
        browser.hide_words()
        assert (browser.screenshot().min(-1) > 120).sum() > 1000


def test_the_web_folder_works_under_a_sub_path(browser, bare, vendor, tmp_path):
    write_web_folder(bare, tmp_path / "my worlds" / "chärt", vendor)
    with hosting(tmp_path) as host:
        assert browser.open(f"{host.url}my worlds/chärt/") == "ready"
        browser.hide_words()
        assert is_near(browser.screenshot(), chart.INK).any()
        assert all(each["url"].startswith((host.url, "blob:")) for each in browser("log")["requests"])
