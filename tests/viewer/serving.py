"""A preview server on a thread, and a small GLB for tests that never draw it."""

import json
import struct
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from ldm3d_blender.errors import Cancelled
from ldm3d_blender.progress import Reporter
from ldm3d_blender.settings import PreviewSettings
from ldm3d_blender.viewer.server import PreviewServer

ROOT = Path(__file__).parents[2]


def small_glb(name="first"):
    text = json.dumps({"asset": {"version": "2.0", "generator": name}}).encode()
    text += b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


class Stoppable(Reporter):
    stopped = False

    def check_cancelled(self):
        if self.stopped:
            raise Cancelled


@contextmanager
def serving(export, network=False, port=0, vendor=None):
    """The "network" is loopback too, and certificates are kept beside the export."""
    settings, reporter = PreviewSettings(network=network, port=port), Stoppable()
    certificates, vendor = export.parent / "cértificates", vendor or export.parent / "no vendor"
    with PreviewServer(export, settings, certificates, address="127.0.0.1", vendor=vendor) as server:

        def serve():
            with suppress(Cancelled):
                server.serve(reporter)

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield server
        finally:
            reporter.stopped = True
            thread.join()
