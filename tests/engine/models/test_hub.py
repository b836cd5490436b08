import errno
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from ldm3d_blender.catalog import DEPTH, PANO, SR
from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.models.hub import fetch, locate
from ldm3d_blender.errors import Cancelled, UserError
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MachineSettings, SamplingSettings
from tests.engine.checkpoints import tiny_pano, tiny_sr
from tests.engine.models.hub_server import COMMIT
from tests.engine.rig import Listener

UNET = "unet/diffusion_pytorch_model.safetensors"
MACHINE = MachineSettings(device="cpu")
UNWANTED = {
    PANO: [
        "unet/diffusion_pytorch_model.bin",
        "vae/diffusion_pytorch_model.bin",
        "feature_extractor/preprocessor_config.json",
    ],
    SR: ["low_res_scheduler/scheduler_config.json", "vae/model_index.json", "hr_ldm3d_rgb.png"],
}
ALWAYS_UNWANTED = [
    "README.md",
    ".gitattributes",
    "safety_checker/config.json",
    "safety_checker/pytorch_model.bin",
]


def contents(folder):
    files = (
        each for each in folder.rglob("*") if each.is_file() and each.name not in (".lock", "complete.json")
    )
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in files}


@pytest.fixture(scope="module")
def wanted(tmp_path_factory):
    return {
        PANO: contents(tiny_pano(tmp_path_factory.mktemp("pano"))),
        SR: contents(tiny_sr(tmp_path_factory.mktemp("sr"))),
        DEPTH: {"config.json": b"{}", "preprocessor_config.json": b"{}", "model.safetensors": b"weights"},
    }


@pytest.fixture(autouse=True)
def hub(wanted, server):
    for model, files in wanted.items():
        server.repos[model.repo] = dict.fromkeys(UNWANTED.get(model, []) + ALWAYS_UNWANTED, b"junk") | files
    return server


@pytest.mark.parametrize("model", [PANO, SR, DEPTH], ids=lambda model: model.title)
@pytest.mark.parametrize("lists_sizes", [True, False])
def test_only_the_needed_files_are_fetched_with_progress_in_bytes(
    hub, wanted, model, lists_sizes, data_folder
):
    hub.lists_sizes, listener = lists_sizes, Listener()
    assert fetch(model, MACHINE, listener) == model.folder(data_folder)
    assert contents(model.folder(data_folder)) == wanted[model]
    assert sorted(hub.sent) == sorted((name, 0) for name in wanted[model])
    total = sum(map(len, wanted[model].values()))
    assert listener.events[-1] == (f"Downloading {model.title}", total, total, "bytes")
    assert [event[1] for event in listener.events] == sorted(event[1] for event in listener.events)
    assert not any("torch" in agent or "agent/" in agent for agent in hub.agents)


@pytest.mark.parametrize("model", [PANO, SR], ids=lambda model: model.title)
def test_a_download_loads_and_then_works_offline(hub, model):
    ModelCache(MACHINE).load(model, SamplingSettings(), SILENT)
    hub.status = 500
    loaded = ModelCache(MachineSettings(device="cpu", offline=True)).load(model, SamplingSettings(), SILENT)
    assert (loaded.name, loaded.revision) == (model.repo, model.revision)


def test_a_hub_name_records_its_commit_and_intels_name_stays_pinned(hub):
    hub.repos["someone/tuned"] = hub.repos[PANO.repo]
    assert locate(PANO, "someone/tuned", MACHINE, SILENT).revision == COMMIT
    assert locate(PANO, PANO.repo, MACHINE, SILENT).revision == PANO.revision


def test_a_killed_download_resumes_and_needs_no_torch(hub, wanted, data_folder):
    hub.faults[UNET] = "stall"
    script = (
        "import sys; sys.modules['torch'] = None\n"
        "from ldm3d_blender import catalog, progress, settings\n"
        "from ldm3d_blender.engine.models import hub\n"
        "hub.fetch(catalog.PANO, settings.MachineSettings(), progress.SILENT)"
    )
    partial = PANO.folder(data_folder) / f"{UNET}.partial"
    with subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[3]) as process:
        while not (partial.is_file() and partial.stat().st_size):
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert not PANO.is_downloaded(data_folder)
    kept = partial.stat().st_size
    assert contents(fetch(PANO, MACHINE, SILENT)) == wanted[PANO]
    assert [start for name, start in hub.sent if name == UNET] == [0, kept]
    assert len(hub.sent) == len(wanted[PANO]) + 1


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_dropped_connection_is_picked_up(hub, wanted, honours_ranges):
    hub.faults[UNET], hub.honours_ranges = "drop", honours_ranges
    assert contents(fetch(PANO, MACHINE, SILENT)) == wanted[PANO]
    assert (hub.sent.count((UNET, 0)) == 1) == honours_ranges


def test_a_cancelled_download_is_not_taken_for_whole(wanted, data_folder):
    with pytest.raises(Cancelled):
        fetch(PANO, MACHINE, Listener(lambda listener: listener.events[-1][1] > 50_000))
    assert not PANO.is_downloaded(data_folder)
    assert contents(fetch(PANO, MACHINE, SILENT)) == wanted[PANO]


def test_a_corrupted_file_is_caught_and_fetched_afresh(hub, wanted):
    hub.faults[UNET] = "corrupt"
    with pytest.raises(UserError, match="damaged"):
        fetch(PANO, MACHINE, SILENT)
    assert contents(fetch(PANO, MACHINE, SILENT)) == wanted[PANO]


def test_two_downloads_at_once_fetch_each_file_once(hub, wanted):
    with ThreadPoolExecutor() as pool:
        folders = list(pool.map(lambda _: fetch(PANO, MACHINE, SILENT), range(2)))
    assert contents(folders[0]) == wanted[PANO]
    assert len(hub.sent) == len(wanted[PANO])


@pytest.mark.parametrize(
    ("status", "said"), [(401, "refused"), (403, "refused"), (404, "refused"), (503, "later")]
)
def test_a_refusal_is_explained_and_leaves_nothing(hub, status, said, data_folder):
    hub.status = status
    with pytest.raises(UserError, match=said):
        fetch(PANO, MACHINE, SILENT)
    assert not list(data_folder.iterdir())


def test_a_refusal_of_one_file_is_explained(hub, data_folder):
    hub.faults[UNET] = "refuse"
    with pytest.raises(UserError, match="refused"):
        fetch(PANO, MACHINE, SILENT)
    assert not PANO.is_downloaded(data_folder)


def test_no_network_is_explained(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(UserError, match="Cannot reach the hub"):
        fetch(PANO, MACHINE, SILENT)


def test_offline_asks_nothing_of_the_network(hub):
    with pytest.raises(UserError, match="offline"):
        fetch(PANO, MachineSettings(offline=True), SILENT)
    assert not hub.agents


def test_a_repository_without_weights_is_refused(hub):
    hub.repos[DEPTH.repo] = {"config.json": b"{}"}
    with pytest.raises(UserError, match="no weights"):
        fetch(DEPTH, MACHINE, SILENT)


def test_a_disk_that_is_too_small_is_found_before_any_download(hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    with pytest.raises(UserError, match="Free some space"):
        fetch(PANO, MACHINE, SILENT)
    assert not hub.sent


def test_a_disk_that_fills_is_explained(monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "touch", full)
    with pytest.raises(UserError, match="is full"):
        fetch(PANO, MACHINE, SILENT)


def test_the_licence_is_named_before_anything_is_fetched():
    listener = Listener(stop=lambda listener: True)
    with pytest.raises(Cancelled):
        fetch(PANO, MACHINE, listener)
    assert PANO.licence_url in listener.notices[0]
