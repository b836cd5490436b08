import os

import pytest

from ldm3d_blender.errors import UserError
from ldm3d_blender.viewer import adb

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the pretend adb is a shell script")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Writes a pretend adb, on a machine where no real one can be found."""
    for name in ("PATH", "HOME", "ANDROID_HOME", "ANDROID_SDK_ROOT"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setattr(adb, "HOMEBREW", str(tmp_path / "homebrew"))

    def write(script, folder="PATH"):
        path = tmp_path / folder / "adb"
        path.parent.mkdir(parents=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    return write


@pytest.mark.parametrize("folder", ["PATH", "ANDROID_HOME/platform-tools", "HOME/Android/Sdk/platform-tools"])
def test_finds_adb(install, folder):
    assert adb.find_adb() is None
    with pytest.raises(UserError, match="not installed"):
        adb.forward(8360)
    assert install("", folder) == adb.find_adb()


def test_forwards_the_port_in_reverse(install):
    program = install('echo "$@" > "$0.arguments"')
    adb.forward(8360)
    assert program.with_suffix(".arguments").read_text() == "-d reverse tcp:8360 tcp:8360\n"


@pytest.mark.parametrize(
    ("said", "advice"),
    [
        ("adb: no devices found", "developer mode"),
        ("error: no devices/emulators found", "developer mode"),
        ("adb: device unauthorized.", "Allow USB Debugging"),
        ("adb: more than one device", "Unplug"),
        ("adb: insufficient permissions for device", "udev"),
        ("adb: device offline", "device offline"),
    ],
)
def test_failures_come_with_advice(install, said, advice):
    install(f"echo '{said}' >&2; exit 1")
    with pytest.raises(UserError, match=advice):
        adb.forward(8360)


def test_an_adb_that_hangs_is_given_up_on(install, monkeypatch):
    install("exec /bin/sleep 30")
    monkeypatch.setattr(adb, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(UserError, match="did not answer"):
        adb.forward(8360)
