"""Times a web folder's first picture and its whole first stop, at 10 Mbit/s with 40 ms of latency:

python -m tests.viewer.opening FOLDER...
"""

import shutil
import sys

from tests.viewer.browser import launch
from tests.viewer.serving import ROOT, hosting

NETWORK = {"offline": False, "latency": 40, "downloadThroughput": 1_250_000, "uploadThroughput": 1_250_000}
WATCH = """
window.times = {};
new MutationObserver(() => {
  const now = (Date.now() - performance.timeOrigin) / 1000;
  if (document.querySelector("#poster.shown, [data-stop]")) times.picture ??= now;
  if (document.querySelector("[data-stop]")) times.stop ??= now;
}).observe(document, { subtree: true, attributes: true });
"""
DOWNLOADED = (
    "performance.getEntriesByType('resource').find(({ name }) => /glb/.test(name)).responseEnd / 1000"
)

if __name__ == "__main__":
    with launch(shutil.which("node"), shutil.which("chromium"), ROOT / "node_modules") as browser:
        for folder in sys.argv[1:]:
            with hosting(folder) as host:
                browser.open(host.url, 320, 200, before=WATCH, network=NETWORK)
                times = browser.js("times") | {"download": browser.js(DOWNLOADED)}
            print(folder, *(f"{name} {seconds:.2f} s" for name, seconds in times.items()), sep="\t")
