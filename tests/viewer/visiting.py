"""Devices, and steps that the tests of a visit share."""

import numpy as np
import pytest

from tests.viewer.tours import BLUE, EYE, GARDEN, GREEN, KITCHEN, RED

DESKTOP = {"width": 400, "height": 300}
PHONE = {"width": 300, "height": 520, "hasTouch": True, "isMobile": True}
HEADSET = {"width": 240, "height": 120, "headset": True}
COLORS = {"hall": RED, "kitchen": GREEN, "garden": BLUE}
EYES = {"hall": (0, EYE, 0), "kitchen": np.add(KITCHEN, (0, EYE, 0)), "garden": np.add(GARDEN, (0, EYE, 0))}


def head(browser):
    browser("frames")
    return browser.js("probe.head")


def near(place, metres=0.01):
    return pytest.approx(list(place), abs=metres)


def is_at(browser, stop):
    """By the address, the picture and the visitor's place."""
    browser.arrive(stop)
    assert browser.js("location.hash") == f"#{stop}"
    picture = browser.screenshot()
    assert tuple(np.median(picture.reshape(-1, 3), axis=0)) == COLORS[stop]
    return head(browser) == near(EYES[stop])


def select(browser, device, place):
    browser.js(f"probe.point({device}, {list(place)})")
    for value in (1, 0):
        press = (
            f"updatePinchValue({value})" if "hands" in device else f"updateButtonValue('trigger', {value})"
        )
        browser("frames")
        browser.js(f"{device}.{press}")
    browser("frames")
