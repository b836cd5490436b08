"""A loopback stand-in for the hub, which lists what Intel's repositories do."""

import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "c0ffee" * 6 + "c0ff"


class Hub(ThreadingHTTPServer):
    """`sent` has each download's name and first byte. `faults` maps a name to what goes wrong, once.

    `busy` maps "api" or "cdn" to the (status, headers) of its next answers. Only `valid_token` is accepted.
    """

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repos, self.sent, self.agents, self.faults = {}, [], set(), {}
        self.status, self.honours_ranges, self.lists_sizes = 200, True, True
        self.closing = threading.Event()
        self.busy, self.tokens, self.valid_token, self.private = {}, set(), "hf_valid", set()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, parts = self.server, unquote(urlsplit(self.path).path).strip("/").split("/")
        hub.agents.add(self.headers["User-Agent"])
        repo = "/".join(parts[2:4] if parts[0] == "api" else parts[1:3] if parts[0] == "cdn" else parts[:2])
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        hub.tokens.add(token)
        if token != hub.valid_token and (token or repo in hub.private):
            self._begin(401, 0)
        elif hub.busy.get(parts[0]):
            status, headers = hub.busy[parts[0]].pop(0)
            self._begin(status, 0, **headers)
        elif hub.status != 200 or repo not in hub.repos:
            self._begin(hub.status if hub.status != 200 else 404, 0)
        elif parts[0] == "api":
            self._list(repo, parts[-1])
        elif parts[0] == "cdn":
            with suppress(ConnectionError):
                self._send(repo, "/".join(parts[3:]))
        else:
            self._begin(302, 0, Location="/".join(["/cdn", repo, *parts[4:]]))

    do_HEAD = do_GET

    def _list(self, repo, revision):
        siblings = []
        for name, content in self.server.repos[repo].items():
            entry = {"size": len(content)} if self.server.lists_sizes else {}
            if entry and name.endswith((".bin", ".safetensors")):
                entry["lfs"] = entry | {"sha256": hashlib.sha256(content).hexdigest(), "pointerSize": 135}
            siblings.append(entry | {"rfilename": name})
        body = json.dumps(
            {"id": repo, "sha": COMMIT if revision == "main" else revision, "siblings": siblings}
        )
        self._begin(200, len(body))
        self.wfile.write(body.encode())

    def _send(self, repo, name):
        hub = self.server
        asked = self.headers.get("Range", "bytes=0-") if hub.honours_ranges else "bytes=0-"
        start = int(asked.removeprefix("bytes=").rstrip("-"))
        content = hub.repos[repo][name][start:]
        if hub.faults.get(name) == "refuse":
            self._begin(403, 0)
            return
        self._begin(206 if start else 200, len(content))
        if self.command == "HEAD":
            return
        hub.sent.append((name, start))
        fault = hub.faults.pop(name, None)
        if fault == "corrupt":
            content = content[::-1]
        self.wfile.write(content[: len(content) // 2] if fault in ("drop", "stall") else content)
        if fault == "stall":
            hub.closing.wait()

    def _begin(self, status, length, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": length}).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(tls=None):
    with Hub(tls) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
