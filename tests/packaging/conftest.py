import pytest

from ldm3d_blender.runtime import venv
from tests.runtime.package_index import write_wheel


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    # Here, so that the other tests do not wait for torch.
    from tests.engine.checkpoints import tiny_pano

    return tiny_pano(tmp_path_factory.mktemp("tiny mödel") / "pano")


@pytest.fixture(scope="session")
def tiny_wheels(tmp_path_factory):
    """A folder with a tiny wheel for each of the runtime's real pins."""
    folder = tmp_path_factory.mktemp("tiny wheels")
    for line in venv.REQUIREMENTS.read_text().splitlines():
        if not line.startswith("#"):
            name, version = line.split()[0].split("==")
            write_wheel(folder, name.replace("-", "_"), version)
    return folder
