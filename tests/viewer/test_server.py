import http.client
import json
import os
import re
import select
import socket
import ssl
import stat
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from urllib.parse import urlsplit

import pytest

from ldm3d_blender.errors import UserError
from ldm3d_blender.viewer import connections, listener, network
from ldm3d_blender.viewer.access import GUESSES_PER_MINUTE, Gate, new_token
from ldm3d_blender.viewer.connections import PER_DEVICE
from tests.viewer.serving import serving, small_glb
from tests.waiting import wait_until


def fetch(url, path=None, method="GET", headers=None, trust=None):
    """`path` is sent exactly as it is written. `trust` is the one certificate to accept."""
    parts = urlsplit(url)
    if trust:
        context = ssl.create_default_context(cafile=trust)
        connection = http.client.HTTPSConnection(parts.netloc, timeout=10, context=context)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=10)
    with closing(connection):
        connection.request(method, path or parts.path, headers=headers or {})
        response = connection.getresponse()
        response.body = response.read()
    return response


def certificate(export):
    return export.parent / "cértificates" / "127.0.0.1.pem"


def test_serves_the_page_and_the_export_on_loopback(export):
    with serving(export) as server:
        assert re.fullmatch(rf"http://127\.0\.0\.1:{server.port}/[a-z]{{10}}/", server.url)
        assert server.usb_url == server.url
        page = fetch(server.url)
        assert b"Enter VR" in page.body
        assert page.getheader("Referrer-Policy") == "no-referrer"
        assert fetch(server.url + "main.js").getheader("Content-Type").startswith("text/javascript")
        assert fetch(server.url + "world.glb").body == export.read_bytes()
    assert not certificate(export).parent.exists()


def test_refuses_every_other_path(export):
    secret = export.with_name("secret.glb")
    secret.write_bytes(small_glb("secret"))
    names = ["secret.glb", "../secret.glb", "%2e%2e/secret.glb", "..\\secret.glb", f"/{secret}", "%00"]
    names += ["../server.py", "server.py", "three.json", "three/", "static/main.js", "world.glb/", "./"]
    with serving(export) as server:
        for name in names:
            response = fetch(server.url, urlsplit(server.url).path + name)
            assert response.status == 404, name
            assert b"secret" not in response.body
        assert fetch(server.url + "world.glb", method="PUT").status == 501


def test_refuses_a_wrong_token_and_never_hints_at_the_right_one(export):
    with serving(export) as server, serving(export) as other:
        token = urlsplit(server.url).path.strip("/")
        wrong = [urlsplit(other.url).path, f"/{token[:-1]}/", f"/{token}a/", "/%C3%A9/"]
        for path in ["/", "/world.glb", "/index.html", *wrong, *(each + "world.glb" for each in wrong)]:
            response = fetch(server.url, path)
            assert response.status == 404, path
            assert token not in f"{response.headers}{response.body}"


@pytest.mark.parametrize(("host", "status"), [("rebound.example", 404), ("", 404), ("localhost:1", 200)])
def test_answers_only_to_its_own_names(export, host, status):
    with serving(export) as server:
        assert fetch(server.url, headers={"Host": host}).status == status


def test_forgives_an_address_as_people_type_it(export):
    with serving(export, network=True) as server:
        path = urlsplit(server.url).path
        assert fetch(server.usb_url, path.upper().rstrip("/")).getheader("Location") == path
        without_tls = fetch(server.url + "world.glb")
        assert (without_tls.getheader("Location"), without_tls.body) == (server.url, b"")


def test_too_many_guesses_lock_out_even_the_right_token(export):
    with serving(export) as server:
        for _ in range(GUESSES_PER_MINUTE):
            assert fetch(server.url, f"/{new_token()}/").status == 404
        assert fetch(server.url).status == 429


def test_a_lockout_is_for_one_device_and_one_minute():
    now, token = 0, new_token()
    gate = Gate(token, lambda: now)
    for _ in range(GUESSES_PER_MINUTE):
        gate.check("guesser", new_token())
    assert (gate.check("guesser", token), gate.check("headset", token)) == (429, 200)
    now = 61
    assert gate.check("guesser", token) == 200


def test_a_page_from_an_earlier_preview_locks_nobody_out():
    token, earlier = new_token(), new_token()
    gate = Gate(token)
    for _ in range(5 * GUESSES_PER_MINUTE):
        assert gate.check("headset", earlier) == 404
    assert gate.check("headset", token) == 200


def test_a_taken_port_gives_way_to_a_free_one(export):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        taken = squatter.getsockname()[1]
        with serving(export, port=taken) as server:
            assert server.port != taken
            assert fetch(server.url).status == 200
    with serving(export, port=taken) as server:
        assert server.port == taken
    # Leaving the preview frees its port.
    socket.create_server(("127.0.0.1", taken)).close()


def test_follows_the_export_and_says_when_it_is_gone_or_broken(export):
    with serving(export) as server:

        def index():
            return json.loads(fetch(server.url + "tour.json").body)

        first = index()
        assert first["problem"] is None
        export.unlink()
        assert index()["problem"].startswith("my wörld.glb has been deleted")
        export.write_bytes(small_glb("second")[:30])
        assert index()["problem"].startswith("my wörld.glb is cut short")
        assert (fetch(server.url + "world.glb").body, index()["version"]) == (small_glb(), first["version"])
        export.write_bytes(small_glb("second"))
        assert index()["version"] != first["version"]
        assert index()["problem"] is None
        assert fetch(server.url + index()["stops"][0]["file"].partition("?")[0]).body == small_glb("second")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "Cannot read"),
        (b"", "not a GLB"),
        (b'{"asset": {"version": "2.0"}}', "not a GLB"),
        (small_glb()[:-4], "cut short"),
        (small_glb().replace(b"{", b"?"), "damaged"),
        (b"glTF\2\0\0\0\xff\xff\xff\xff", "over 1 GiB"),
    ],
)
def test_a_bad_export_is_explained(tmp_path, content, complaint):
    path = tmp_path / "world.glb"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(UserError, match=complaint), serving(path):
        pass


def test_the_network_gets_https_with_a_private_certificate_that_is_kept(export):
    with serving(export, network=True) as server:
        assert server.url.startswith("https://127.0.0.1:")
        assert fetch(server.url + "world.glb", trust=certificate(export)).body == small_glb()
        assert fetch(server.usb_url).status == 200
    first = certificate(export).read_bytes()
    assert os.name == "nt" or stat.S_IMODE(certificate(export).stat().st_mode) == 0o600
    with serving(export, network=True):
        assert certificate(export).read_bytes() == first


@pytest.mark.parametrize("fault", ["expired", "damaged", "keyless"])
def test_an_unusable_certificate_is_replaced(export, monkeypatch, fault):
    path = certificate(export)
    with monkeypatch.context() as patch:
        if fault == "expired":
            patch.setattr(network, "LIFETIME", timedelta(hours=1))
        network.tls_context("127.0.0.1", path.parent)
    if fault != "expired":
        path.write_bytes(b"?" if fault == "damaged" else path.read_bytes().split(b"-----BEGIN PRIVATE")[0])
    with serving(export, network=True) as server:
        assert fetch(server.url, trust=path).status == 200


def test_stalled_clients_hold_up_nobody(export):
    with serving(export, network=True) as server, ExitStack() as stalled:
        for opening in (b"", b"\x16\x03\x01", b"GET /"):
            place = ("127.0.0.1", urlsplit(server.url).port)
            stalled.enter_context(socket.create_connection(place)).sendall(opening)
        assert fetch(server.url, trust=certificate(export)).status == 200


def test_a_silent_connection_is_dropped(export, monkeypatch):
    monkeypatch.setattr(listener, "PATIENCE_SECONDS", 0.05)
    with serving(export) as server, socket.create_connection(("127.0.0.1", server.port), 10) as silent:
        assert silent.recv(1) == b""


@pytest.mark.parametrize("opening", [b"", b"\x16\x03\x01", b"GET /"])
def test_idle_connections_give_way_to_a_visitor(export, opening):
    with serving(export, network=True) as server, ExitStack() as stack:
        place = ("127.0.0.1", urlsplit(server.url).port)
        idle = [stack.enter_context(socket.create_connection(place, 10)) for _ in range(PER_DEVICE + 8)]
        for connection in idle:
            with suppress(ConnectionError):
                connection.sendall(opening)
        # The limit still holds: the server hangs up on the surplus.
        wait_until(lambda: len(select.select(idle, [], [], 0)[0]) >= 8)
        assert fetch(server.url, trust=certificate(export)).status == 200


def test_a_download_outlasts_idle_connections(monkeypatch):
    monkeypatch.setattr(connections, "PER_DEVICE", 2)
    limit = connections.Connections()
    with ExitStack() as stack:
        far_ends = []
        for port, device in enumerate(["headset", "headset", "phone", "headset"]):
            near, far = map(stack.enter_context, socket.socketpair())
            stack.enter_context(limit.admitted((device, port), near))
            limit.mark_busy(("headset", 0))
            far_ends.append(far)
        assert select.select(far_ends, [], [], 5)[0] == [far_ends[1]]


class Probe(ExitStack):
    """A datagram socket that cannot send."""

    route = "192.168.1.20"

    def __init__(self, family, kind):
        assert kind == socket.SOCK_DGRAM
        super().__init__()

    def connect(self, _):
        if not self.route:
            raise OSError("Network is unreachable")

    def getsockname(self):
        return self.route, 50000


def test_the_lan_address_comes_from_the_route_alone(monkeypatch):
    monkeypatch.setattr(socket, "socket", Probe)
    assert network.lan_address() == "192.168.1.20"
    monkeypatch.setattr(Probe, "route", None)
    with pytest.raises(UserError, match="not on a network"):
        network.lan_address()
