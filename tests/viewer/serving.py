"""A preview server and a static host on threads, and small files for tests that never draw."""

import json
import struct
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

from ldm3d_blender.errors import Cancelled
from ldm3d_blender.progress import Reporter
from ldm3d_blender.settings import PreviewSettings
from ldm3d_blender.viewer.server import PreviewServer
from ldm3d_blender.viewer.three import PINS

ROOT = Path(__file__).parents[2]


def small_glb(name="first"):
    text = json.dumps({"asset": {"version": "2.0", "generator": name}}).encode()
    text += b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


def write_empty_vendor(folder):
    for name in PINS["integrity"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


class Stoppable(Reporter):
    stopped = False

    def check_cancelled(self):
        if self.stopped:
            raise Cancelled


@contextmanager
def serving(export, network=False, port=0, vendor=None):
    """The "network" is loopback too, and certificates are kept beside the export."""
    settings, reporter = PreviewSettings(network=network, port=port), Stoppable()
    certificates = export.parent / "cértificates"
    vendor = vendor or write_empty_vendor(export.parent / "empty vendor")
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


class StaticFiles(SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.asked.append(self.path)

    def log_error(self, *_):
        pass


@contextmanager
def hosting(folder, handler=StaticFiles):
    """Any static host, on loopback. It has a `url`, and lists the paths that were `asked` for."""
    with ThreadingTCPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as host:
        host.daemon_threads, host.asked = True, []
        host.url = f"http://127.0.0.1:{host.server_address[1]}/"
        threading.Thread(target=host.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield host
        finally:
            host.shutdown()
