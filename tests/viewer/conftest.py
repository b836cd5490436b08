import pytest

from ldm3d_blender.viewer.page import vendor_three
from tests.viewer.serving import ROOT, small_glb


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
