import json
import os
import shutil

import pytest

from ldm3d_blender.viewer import three
from ldm3d_blender.viewer.page import write_web_folder
from ldm3d_blender.viewer.three import vendor_three
from tests.viewer.browser import launch
from tests.viewer.serving import hosting, small_glb, write_empty_vendor


@pytest.fixture
def export(tmp_path):
    path = tmp_path / "my wörld.glb"
    path.write_bytes(small_glb())
    return path


@pytest.fixture(scope="session")
def vendor(node_modules, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vendor")
    vendor_three(node_modules, folder)
    return folder


@pytest.fixture
def empty_vendor(tmp_path_factory):
    return write_empty_vendor(tmp_path_factory.mktemp("empty vendor"))


@pytest.fixture(autouse=True)
def no_cdn(monkeypatch):
    monkeypatch.setattr(three, "CDN", "unreachable:")


@pytest.fixture(scope="package")
def browser(node_modules):
    node = shutil.which("node")
    names = os.environ.get("LDM3D_BROWSER", "chromium chromium-browser google-chrome").split()
    program = next(filter(None, map(shutil.which, names)), None)
    if not (node and program):
        pytest.skip("needs node and Chromium on the PATH")
    with launch(node, program, node_modules) as launched:
        yield launched


@pytest.fixture
def closed_afterwards(browser):
    yield
    browser("close")


@pytest.fixture
def publish(vendor, tmp_path):
    """Writes a tour's web folder, and returns the path of each stop's file."""

    def write(tour):
        write_web_folder(tour.write(tmp_path / "tour.glb"), tmp_path / "site", vendor)
        stops = json.loads((tmp_path / "site" / "tour.json").read_bytes())["stops"]
        return {stop["id"]: tmp_path / "site" / stop["file"] for stop in stops}

    return write


@pytest.fixture
def host(tmp_path):
    with hosting(tmp_path / "site") as static:
        yield static
