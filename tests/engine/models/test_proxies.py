"""A studio's certificate and SOCKS proxy, on loopback, in the environment that a worker is given."""

import datetime
import hashlib
import ipaddress
import os
import select
import socket
import socketserver
import ssl
import sys
import threading
from types import SimpleNamespace

import certifi
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ldm3d_blender.catalog import DEPTH
from ldm3d_blender.engine.models.hub import fetch
from ldm3d_blender.errors import UserError
from ldm3d_blender.jobs import environment
from ldm3d_blender.progress import SILENT
from ldm3d_blender.runtime.installer import Uv
from ldm3d_blender.settings import MachineSettings
from tests.engine.models.hub_server import serving

FILES = {"config.json": b"{}", "model.safetensors": b"weights"}


@pytest.fixture
def as_worker(server, monkeypatch):
    def enter(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        given = environment.worker_environment()
        for name in ("SSL_CERT_FILE", "ALL_PROXY"):
            monkeypatch.setenv(name, given[name]) if name in given else monkeypatch.delenv(
                name, raising=False
            )

    server.repos[DEPTH.repo] = FILES
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "LDM3D_PACKAGE_INDEX"):
        monkeypatch.delenv(name, raising=False)
    return enter


def download():
    return (fetch(DEPTH, MachineSettings(), SILENT) / "model.safetensors").read_bytes()


def ask_uv(url, tmp_path, monkeypatch):
    """What uv says of a package that the server lacks."""
    monkeypatch.setenv("LDM3D_PACKAGE_INDEX", url)
    (tmp_path / "pins.txt").write_text("absent==1")
    uv = Uv(tmp_path, sys.executable, SILENT, None, offline=False)
    variables = uv._variables() | {"UV_HTTP_RETRIES": "0"}
    monkeypatch.setattr(uv, "_variables", lambda: variables)
    monkeypatch.setattr(uv, "_source", lambda build: [])
    with pytest.raises(UserError) as failure:
        uv.choose_source(tmp_path / "pins.txt", "cpu")
    return str(failure.value)


@pytest.fixture
def studio(as_worker, tmp_path, monkeypatch):
    """A hub behind the studio's own authority, and an official Blender's bundle of public ones."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    authority, day = x509.Name.from_rfc4514_string("CN=studio"), datetime.timedelta(1)

    def signed(subject, *extensions):
        builder = x509.CertificateBuilder(authority, subject, key.public_key(), 1, now - day, now + day)
        for extension in extensions:
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    signs_certificates = x509.KeyUsage(*(index == 5 for index in range(9)))
    identifier = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
    root = signed(authority, x509.BasicConstraints(True, None), signs_certificates, identifier)
    leaf = signed(
        x509.Name.from_rfc4514_string("CN=hub"),
        x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]),
        x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(identifier),
    )
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (tmp_path / "leaf.pem").write_bytes(leaf + key.private_bytes(pem, pkcs8, serialization.NoEncryption()))
    # OpenSSL finds an authority in a folder by a hash of its name.
    hashed = hashlib.sha1(authority.public_bytes()[2:]).digest()[3::-1].hex()
    (store := tmp_path / "system").mkdir()
    (store / f"{hashed}.0").write_bytes(root)
    (bundle := tmp_path / "blender/python/lib/site-packages/certifi/cacert.pem").parent.mkdir(parents=True)
    bundle.write_text(certifi.contents())
    blender = SimpleNamespace(base_prefix=str(tmp_path / "blender/python"), platform="linux")
    monkeypatch.setattr(environment, "sys", blender)
    monkeypatch.setattr(environment, "_LINUX_CERTIFICATES", store)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "leaf.pem")
    with serving(tls) as hub:
        hub.repos[DEPTH.repo] = FILES
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield SimpleNamespace(url=hub.url, store=store, root=store / f"{hashed}.0", blenders=bundle)


def test_blenders_own_bundle_does_not_hide_the_systems_certificates(studio, as_worker, tmp_path, monkeypatch):
    as_worker(SSL_CERT_FILE=studio.blenders, SSL_CERT_DIR=studio.store)
    assert download() == FILES["model.safetensors"]
    assert "SSL_CERT_FILE" not in os.environ
    assert "absent was not found" in ask_uv(studio.url, tmp_path, monkeypatch).replace("`", "")


def test_the_users_own_bundle_is_kept(studio, as_worker):
    as_worker(SSL_CERT_FILE=studio.root)
    assert download() == FILES["model.safetensors"]


def test_blenders_bundle_is_kept_where_the_system_has_no_certificates(studio, as_worker):
    studio.root.unlink()
    as_worker(SSL_CERT_FILE=studio.blenders)
    assert os.environ["SSL_CERT_FILE"] == str(studio.blenders)


def test_a_certificate_that_is_not_trusted_is_named_as_the_cause(studio, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="does not trust"):
        download()
    assert "does not trust" in ask_uv(studio.url, tmp_path, monkeypatch)


class Socks(socketserver.BaseRequestHandler):
    """SOCKS 5 without a password. Whatever name is asked for, it connects to the test's own hub."""

    def handle(self):
        client = self.request
        client.recv(256)
        client.sendall(b"\x05\x00")
        self.server.asked.append(client.recv(512))
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.hub.server_address) as hub:
            other = {client: hub, hub: client}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(2**16):
                other[source].sendall(data)


@pytest.mark.parametrize("scheme", ["socks", "socks5", "socks5h"])
def test_a_socks_proxy_carries_both_downloads(server, as_worker, tmp_path, monkeypatch, scheme):
    monkeypatch.setenv("NO_PROXY", "unrelated.invalid")
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.hub, proxy.asked, proxy.daemon_threads = server, [], True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            as_worker(ALL_PROXY=f"{scheme}://127.0.0.1:{proxy.server_address[1]}/")
            assert download() == FILES["model.safetensors"]
            by_the_hub_client = len(proxy.asked)
            ask_uv(server.url, tmp_path, monkeypatch)
        finally:
            proxy.shutdown()
    assert 0 < by_the_hub_client < len(proxy.asked)


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("ALL_PROXY", "socks4://127.0.0.1:1", "proxy's address"),
        ("SSL_CERT_FILE", "gone.pem", "SSL_CERT_FILE"),
    ],
)
def test_a_setting_that_cannot_be_used_is_named(as_worker, variable, value, said):
    as_worker(**{variable: value})
    with pytest.raises(UserError, match=said):
        download()
