from pathlib import Path

import numpy as np
import pytest

from ldm3d_blender.jobs import work
from ldm3d_blender.jobs.protocol import Finished, JobFolder, Notice, Preview, Progress
from ldm3d_blender.jobs.requests import Region, ResultFolder, call, call_engine
from ldm3d_blender.jobs.status import Status
from ldm3d_blender.settings import (
    GenerateSettings,
    ImportSettings,
    MachineSettings,
)

ODD = 'a "b"\n\\ ü 世界 \udcff'
HERE = Path.cwd()


@pytest.mark.parametrize(
    "request_",
    [
        call(work.importing.import_pictures, [HERE / ODD], ImportSettings(unit="m"), flat="allowed"),
        call_engine(
            work.generating.generate,
            MachineSettings(),
            GenerateSettings(prompt=ODD[:-1]),
            ResultFolder(HERE / "a", HERE),
        ),
    ],
)
def test_a_request_arrives_as_it_was_sent(tmp_path, request_):
    JobFolder(tmp_path).write_request(request_)
    assert JobFolder(tmp_path).read_request() == request_


def test_a_relative_path_means_the_senders_folder(tmp_path):
    JobFolder(tmp_path).write_request(call(work.capturing.capture, [ResultFolder(Path("b"), Path("a"))]))
    assert JobFolder(tmp_path).read_request().outputs == [Path.cwd() / "b"]


def test_arrays_arrive_too(tmp_path):
    mask = np.random.default_rng(0).random((4, 8), np.float32)
    JobFolder(tmp_path).write_request(call(work.editing.run, Region(mask)))
    assert np.array_equal(JobFolder(tmp_path).read_request().arguments[0].mask, mask)


def test_each_event_is_read_once_and_only_when_whole(tmp_path):
    writer, reader = JobFolder(tmp_path), JobFolder(tmp_path)
    events = [Progress("Work", 1, 2, "tiles"), Notice(ODD), Preview(HERE / "p.png"), Finished({"a": "b"})]
    for event in events:
        writer.append(event)
    whole, heard = (tmp_path / "events").read_bytes(), []
    for length in range(len(whole) + 1):
        (tmp_path / "events").write_bytes(whole[:length])
        heard += reader.new_events()
    assert heard == events


def test_time_left_follows_the_pace_since_the_stage_began():
    now = [0.0]
    status = Status(lambda: now[0])
    status.update(Progress("Downloading", 3e9, 4e9, "bytes"))
    assert str(status) == "Downloading 3.0 GB of 4.0 GB"
    now[0] = 20
    status.update(Progress("Downloading", 3.1e9, 4e9, "bytes"))
    assert str(status) == "Downloading 3.1 GB of 4.0 GB, 3 min left"
    status.update(Progress("Generating", 0, 10))
    now[0] = 28
    status.update(Progress("Generating", 1, 10))
    now[0] = 30
    assert (str(status), status.fraction) == ("Generating 1/10, 70 s left", 0.1)
