import atexit
import os
import sys

import pytest

from ldm3d_blender.viewer.page import vendor_three
from tests.viewer.serving import ROOT, small_glb


def pytest_sessionfinish(session):
    """bpy 4.5 never finishes unloading from a pytest process that has also shared a preview over HTTPS."""

    def leave():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(session.exitstatus)

    if "bpy" in sys.modules:
        atexit.register(leave)


@pytest.fixture
def export(tmp_path):
    path = tmp_path / "my wörld.glb"
    path.write_bytes(small_glb())
    return path


@pytest.fixture(scope="session")
def node_modules():
    folder = ROOT / "node_modules"
    if not (folder / "three").is_dir():
        pytest.skip("needs `npm install`")
    return folder


@pytest.fixture(scope="session")
def vendor(node_modules, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vendor")
    vendor_three(node_modules, folder)
    return folder
