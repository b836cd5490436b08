"""A real Blender window, used as a person would: read the screen, click on words, type."""

import csv
import difflib
import io
import json
import os
import subprocess
import time
from pathlib import Path

from PIL import Image, ImageOps

from tests.waiting import wait_until

ZOOM = 3


class Window:
    """`folder` is shared with probe.py, and gets the screenshots. Needs DISPLAY."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.open_panel = None
        self.clicked_at = 0.0

    def state(self):
        asked, path = time.time(), self.folder / "state.json"

        def fresh():
            return path.exists() and (state := json.loads(path.read_text()))["time"] > asked and state

        return wait_until(fresh, "Blender to answer")

    def wait(self, condition, what, seconds=180):
        def met():
            state = self.state()
            assert not state["errors"], state["errors"]
            return condition(state) and state

        return wait_until(met, what, seconds)

    def wait_for_task(self, seconds=300):
        self.wait(lambda state: state["busy_at"] > self.clicked_at, "a task to start", 30)
        return self.wait(lambda state: not state["tasks"], "the task to end", seconds)

    def python(self, code):
        """For arranging and inspecting only; returns the snippet's `result`."""
        (self.folder / "snippet.tmp").write_text(code, encoding="utf-8")
        snippet = (self.folder / "snippet.tmp").replace(self.folder / "snippet.py")
        wait_until(lambda: not snippet.exists(), "the snippet to run")
        result, error = json.loads((self.folder / "answer.json").read_text())
        assert not error, error
        return result

    def screenshot(self, name="screen"):
        self.state()
        path = self.folder / f"{name}.png"
        subprocess.run(["import", "-window", "root", path], check=True)
        return path

    def xdotool(self, *words):
        subprocess.run(["xdotool", *map(str, words)], check=True)
        time.sleep(0.15)
        self.state()

    def point(self, x, y):
        # Blender lights a button only once the pointer has moved inside it.
        self.xdotool("mousemove", x - 2, y)
        self.xdotool("mousemove", x, y)

    def click_at(self, x, y):
        self.point(x, y)
        self.clicked_at = time.time()
        self.xdotool("click", 1)

    def click(self, label, box, nth=0):
        """Click the `nth` place, from the top, where `label` stands in `box`: left, top, right, bottom."""
        self.python("[area.tag_redraw() for area in bpy.context.window_manager.windows[0].screen.areas]")
        # Software drawing is slow, and the old picture may have the label in another place.
        time.sleep(2)
        self.click_at(*wait_until(lambda: self.find(label, box), f"{label!r} to show", 30)[nth])

    def type(self, text):
        """Replace the text of the field being edited."""
        self.xdotool("key", "ctrl+a")
        self.xdotool("type", "--delay", 25, "--", text)
        self.xdotool("key", "Return")

    def find(self, label, box):
        wanted = label.split()
        words = self._words(box)
        runs = [words[start : start + len(wanted)] for start in range(len(words))]
        return [
            (box[0] + (run[0][1] + run[-1][2]) // (2 * ZOOM), box[1] + run[0][3] // ZOOM)
            for run in runs
            if difflib.SequenceMatcher(None, " ".join(word[0] for word in run), label).ratio() > 0.88
        ]

    def _words(self, box):
        """Text, left, right and middle height of each word."""
        picture = Image.open(self.screenshot()).crop(box).convert("L")
        picture = picture.resize((picture.width * ZOOM, picture.height * ZOOM), Image.Resampling.LANCZOS)
        # Light letters on buttons of several greys become black on white.
        ImageOps.invert(picture.point(lambda level: min(max(level - 105, 0) * 3, 255))).save(
            self.folder / "words.png"
        )
        command = ["tesseract", self.folder / "words.png", "-", "--psm", "6", "tsv"]
        one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}
        table = subprocess.run(command, check=True, capture_output=True, text=True, env=one_thread).stdout
        rows = csv.DictReader(io.StringIO(table), delimiter="\t", quoting=csv.QUOTE_NONE)
        return [
            (
                row["text"],
                int(row["left"]),
                int(row["left"]) + int(row["width"]),
                int(row["top"]) + int(row["height"]) // 2,
            )
            for row in rows
            if row["text"].strip()
        ]
