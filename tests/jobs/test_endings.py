"""What a task hears when it is cancelled, or when its job cannot be done."""

import tempfile

import pytest

from ldm3d_blender.errors import Cancelled, UserError
from ldm3d_blender.jobs.protocol import Notice
from ldm3d_blender.jobs.requests import Request
from ldm3d_blender.jobs.runner import ApplyStep, Runner

NEVER_RUN = Request("preview.forward_over_usb", (0,))


def test_a_cancelled_task_may_apply_what_is_finished_but_start_nothing():
    applied = []

    def steps():
        try:
            yield NEVER_RUN
        except Cancelled:
            yield ApplyStep("Upscale")
            applied.append("first")
            yield Notice("Made the first.")
        yield NEVER_RUN
        applied.append("second")

    task = Runner().start("", steps())
    task.cancel()
    assert (task.is_over, task.waiting_for) == (False, ApplyStep("Upscale"))
    task.resume()
    assert (task.is_over, task.is_cancelled, task.error) == (True, True, None)
    assert (applied, task.notices) == (["first"], ["Made the first."])


@pytest.mark.parametrize("function", ["new.teleport", "preview.teleport", "preview.forward_over_usb"])
def test_a_request_from_other_code_is_refused_by_name(monkeypatch, tmp_path, function):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def steps():
        yield Request(function, keywords={"cable": 1})

    with pytest.raises(UserError, match=f"does not know the request worker.{function}.*restart"):
        Runner().run(steps())
