"""Headless Chromium or Firefox, driven through visit.js."""

import base64
import io
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


class Browser:
    def __init__(self, process, engine):
        self._process, self.engine = process, engine

    def __call__(self, command, **options):
        if self.engine == "firefox" and command in ("tap", "tapAt", "touch"):
            pytest.skip("Playwright has no touch screen for Firefox")
        print(json.dumps({"command": command} | options), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        assert "failure" not in answer, answer["failure"]
        return answer["result"]

    def open(self, url, width=480, height=320, **options):
        """Returns the state that the page settles in."""
        self("open", url=url, width=width, height=height, **options)
        return self.settle()

    def settle(self):
        self("wait", selector="body:not([data-state=loading])")
        return self.js("document.body.dataset.state")

    def js(self, script):
        """`probe` is described in probe.js."""
        return self("evaluate", script=script)

    def until(self, script):
        self("until", script=script)

    def arrive(self, stop):
        self("wait", selector=f"body[data-stop='{stop}'][data-state=ready]")

    def is_shown(self, selector):
        return self.js(f"document.querySelector({json.dumps(selector)}).checkVisibility()")

    def enter_vr(self):
        self("click", selector="#enter")
        self("wait", selector="#enter:text('Leave VR')")
        self("frames")

    def text(self, selector):
        return self("evaluate", script=f"document.querySelector({json.dumps(selector)}).textContent")

    def hide_words(self):
        words = "document.querySelectorAll('header, footer, #notice, #links')"
        self("evaluate", script=f"{words}.forEach((each) => each.style.visibility = 'hidden')")

    def screenshot(self):
        with Image.open(io.BytesIO(base64.b64decode(self("screenshot")))) as picture:
            return np.asarray(picture.convert("RGB"))


@contextmanager
def launch(node, program, node_modules):
    engine = "firefox" if "firefox" in Path(program).name else "chromium"
    command = [node, Path(__file__).with_name("visit.js"), engine, program, node_modules]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        yield Browser(process, engine)
