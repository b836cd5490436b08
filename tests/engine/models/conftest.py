import os

import pytest
from huggingface_hub import close_session, constants

from ldm3d_blender.engine.models import connection
from tests.engine.models.hub_server import serving


@pytest.fixture
def server(tmp_path, monkeypatch):
    """An empty hub on loopback, and a client without the user's token, cache, proxy or certificates."""
    users = "_PROXY", "HF_TOKEN", "HUB_TOKEN", "SSL_CERT_FILE", "SSL_CERT_DIR"
    for name in [name for name in os.environ if name.upper().endswith(users)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no token"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hf cache"))
    monkeypatch.setattr(connection, "WAITS_SECONDS", (0.001,) * len(connection.WAITS_SECONDS))
    close_session()
    with serving() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub
    close_session()
