import sys
from types import SimpleNamespace

import pytest

from ldm3d_blender.cli.main import main
from ldm3d_blender.settings import MachineSettings
from tests.pictures import write_room


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs a command in an empty folder, offline, and checks its exit code."""
    (tmp_path / "wörk folder").mkdir()
    monkeypatch.chdir(tmp_path / "wörk folder")

    def run(*arguments, code=0):
        machine = MachineSettings(python=sys.executable, device="cpu", offline=True)
        exit_code = main([str(each) for each in arguments], machine)
        out, err = capfd.readouterr()
        assert exit_code == code, err
        assert "Traceback" not in out + err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def room(tmp_path):
    return write_room(tmp_path)
