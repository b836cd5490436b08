"""Tiny wheels, and a server on loopback that offers them as an index and refuses to act as a proxy."""

import hashlib
import random
import threading
import zipfile
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

LARGE = 3 * 2**20


def write_wheel(folder, name, version, code="", padding=0):
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}/__init__.py": f"VERSION = {version!r}\n{code}",
        f"{name}/padding": random.Random(0).randbytes(padding),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{each},,\n" for each in [*files, f"{info}/RECORD"])
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for each, content in files.items():
            wheel.writestr(each, content)
    return path


class Index(ThreadingHTTPServer):
    """While `flowing` is clear, a large wheel stops half way and sets `stalled`."""

    def __init__(self, wheels):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.wheels = wheels
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fetched = []
        self.tunnels = []
        self.is_down = False
        self.flowing, self.stalled = threading.Event(), threading.Event()
        self.flowing.set()

    def handle_error(self, request, client_address):
        """A killed uv hangs up mid-download."""


class _Handler(SimpleHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.send_error(403)

    def do_HEAD(self):
        self.send_error(405)

    def do_GET(self):
        self.server.fetched.append(self.path)
        if self.server.is_down:
            return
        name = self.path.strip("/")
        if name.endswith(".whl"):
            body = (self.server.wheels / name).read_bytes()
        elif name.endswith(".metadata"):
            wheel = self.server.wheels / name.removesuffix(".metadata")
            with zipfile.ZipFile(wheel) as archive:
                body = archive.read("-".join(wheel.name.split("-")[:2]) + ".dist-info/METADATA")
        else:
            body = "".join(map(_link, self.server.wheels.glob(name.replace("-", "_") + "-*.whl"))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: LARGE // 2])
        if len(body) > LARGE and not self.server.flowing.is_set():
            self.server.stalled.set()
            self.server.flowing.wait(60)
        self.wfile.write(body[LARGE // 2 :])

    def log_message(self, *arguments):
        pass


def _link(wheel):
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    return f'<a href="/{wheel.name}#sha256={digest}" data-core-metadata="true">{wheel.name}</a>'


@contextmanager
def serving(wheels, monkeypatch):
    """Every request of a child process ends at this server: the index's, and as a proxy, any other."""
    with Index(wheels) as index:
        for name in ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"):
            for spelling in (name, name.lower()):
                monkeypatch.setenv(spelling, "127.0.0.1" if name == "NO_PROXY" else index.url)
        threading.Thread(target=index.serve_forever, args=(0.02,), daemon=True).start()
        yield index
        index.flowing.set()
        index.shutdown()
