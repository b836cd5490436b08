"""A bug report says enough, and nothing private."""

import pytest

from ldm3d_blender.api.report import bug_report
from ldm3d_blender.runtime.device_record import DeviceRecord
from ldm3d_blender.settings import MachineSettings
from tests.runtime.computers import pretend


def test_it_has_the_card_the_self_test_and_the_error_but_no_values_of_settings(
    data_folder, tmp_path, monkeypatch
):
    pretend(monkeypatch, tmp_path, smi="NVIDIA GeForce GTX 1080, 6.1, 581.57")
    monkeypatch.setenv("HTTPS_PROXY", "http://zoe:secret@proxy.invalid")
    record = DeviceRecord.for_system(data_folder, {"torch": "2.13.0 (cu130)"})
    record.faults["cuda float32"] = "no kernel image in /home/zoe/torch.so"
    record.save()
    machine = MachineSettings(python="/home/zoe/python", pano_folder="/home/zoe/pano")
    report = bug_report(machine, {"Blender": "4.5"}, ["Intel/ldm3d-pano doesn't load. It isn't whole."])
    for wanted in (
        "GTX 1080 (6.1, driver 581.57)",
        "cu130",
        "no kernel image",
        "HTTPS_PROXY",
        "Blender: 4.5",
    ):
        assert wanted in report
    assert "Error: Intel/ldm3d-pano doesn't load. It isn't whole.\n" in report
    assert not [word for word in ("zoe", "secret", data_folder.name) if word in report]


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (
            r"Cannot write C:\Users\Smith, J. R\Big Client\a b.glb: full. Retry.",
            "Cannot write <path>: full. Retry.",
        ),
        (r"Report it with the log at \\farm\Zoë\log.txt", "Report it with the log at <path>"),
        ("The model in /home/other/my model. Delete it.", "The model in <path>. Delete it."),
        ("No file at //textures/client.png.", "No file at <path>."),
        ("“an older prompt” failed.", "“…” failed."),
        ("KeyError: 'an older prompt'", "KeyError: “…”"),
        ("2027-a-secret-castle-5 is damaged.", "2027-…-5 is damaged."),
        ("Zoë Quinn may not.", "… may not."),
    ],
)
def test_errors_lose_paths_prompts_and_names(monkeypatch, error, told):
    monkeypatch.setenv("USERNAME", "zoë.quinn")
    assert bug_report(MachineSettings(), {}, [error], ["A secret castle!", ""]).endswith(f"Error: {told}\n")
