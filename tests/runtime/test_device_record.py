"""A driver that takes the process down is blamed by the next one, and a kill is not."""

import subprocess
import sys

import pytest

from ldm3d_blender.runtime.device_record import DeviceRecord
from tests.conftest import ROOT

SYSTEM = {"torch": "1"}
TRIAL = """
import os, pathlib, sys, time
from ldm3d_blender.runtime import device_record
if sys.platform != "win32":
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
device_record.HANG_SECONDS = float(sys.argv[3])
with device_record.DeviceRecord.for_system(pathlib.Path(sys.argv[1]), {"torch": "1"}).watching("xpu float16"):
    exec(sys.argv[2])
"""


def run_trial(data_folder, code, patience=60):
    subprocess.run(
        [sys.executable, "-c", TRIAL, data_folder, code, str(patience)], cwd=ROOT, capture_output=True
    )


@pytest.mark.parametrize(
    ("code", "patience", "is_blamed"),
    [
        ("os.abort()", 60, True),
        ("time.sleep(60)", 0.05, True),
        ("os._exit(9)", 60, False),
        ("pass", 60, False),
    ],
)
def test_only_a_crash_or_a_hang_is_blamed(data_folder, code, patience, is_blamed):
    run_trial(data_folder, code, patience)
    for _ in range(2):
        faults = DeviceRecord.for_system(data_folder, SYSTEM).faults
        assert faults == ({"xpu float16": "it crashed or hung"} if is_blamed else {})


def test_a_new_driver_is_not_blamed_for_the_old_ones_crash(data_folder):
    run_trial(data_folder, "os.abort()")
    for _ in range(2):
        assert not DeviceRecord.for_system(data_folder, SYSTEM | {"Cards": "new"}).faults


@pytest.mark.parametrize("content", ["", "[]", '{"later": 1}'])
def test_a_damaged_record_is_an_empty_one(data_folder, content):
    DeviceRecord.for_system(data_folder, SYSTEM).file.write_text(content)
    assert DeviceRecord.read(data_folder).system == {}
