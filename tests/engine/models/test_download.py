"""Busy servers, tokens, the Hugging Face cache, and the Fast upscaler's one file."""

import hashlib
import itertools
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from ldm3d_blender.catalog import DEPTH, FAST, HUB_MODELS
from ldm3d_blender.engine.models import connection, fast_upscaler
from ldm3d_blender.engine.models.hub import fetch
from ldm3d_blender.errors import Cancelled, UserError
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MachineSettings
from tests.engine.rig import Listener

MACHINE = MachineSettings()
WEIGHTS = "model.safetensors"
FILES = {"config.json": b"{}", "preprocessor_config.json": b"{ }", WEIGHTS: bytes(range(256)) * 99}


@pytest.fixture(autouse=True)
def hub(server):
    server.repos[DEPTH.repo] = FILES
    return server


def fetched(machine=MACHINE, reporter=SILENT):
    folder = fetch(DEPTH, machine, reporter)
    return {name: (folder / name).read_bytes() for name in FILES}


def put_in_cache(files, within=f"snapshots/{DEPTH.revision}"):
    folder = Path(constants.HF_HUB_CACHE, "models--" + DEPTH.repo.replace("/", "--"), within)
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def test_every_hub_model_is_pinned_and_an_earlier_download_still_counts(data_folder):
    assert all(re.fullmatch("[0-9a-f]{40}", model.revision) for model in HUB_MODELS.values())
    assert DEPTH.folder(data_folder).name == "depth-anything--Depth-Anything-V2-Small-hf-main"


@pytest.mark.parametrize("where", ["api", "cdn"])
def test_a_busy_server_is_asked_again(hub, where):
    hub.busy[where] = [(status, {}) for status in (429, 503, 500, 408, 502)]
    assert fetched() == FILES


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, 1 + 2 + 4),
        ({"Retry-After": 20}, 60),
        ({"RateLimit": '"resolvers";r=0;t=50'}, 150),
        ({"Retry-After": 86400}, 900),
        ({"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, 7),
    ],
)
def test_waits_double_or_last_as_long_as_the_server_asks(hub, monkeypatch, headers, seconds):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds + 1e-9)
    monkeypatch.setattr(connection, "time", clock)
    monkeypatch.setattr(connection, "WAITS_SECONDS", (1, 2, 4, 8, 16))
    hub.busy["cdn"] = [(429, headers)] * 3
    assert fetched() == FILES
    assert clock.now == pytest.approx(seconds)


def test_a_wait_can_be_cancelled(hub):
    hub.busy["api"] = [(429, {"Retry-After": 300})]
    with pytest.raises(Cancelled):
        fetched(reporter=Listener(lambda listener: "busy" in listener.events[-1][0]))


def test_a_transfer_outlasts_any_number_of_drops_while_it_advances(hub):
    drops = itertools.repeat("drop", 9)
    hub.faults = SimpleNamespace(
        get=lambda name: None, pop=lambda name, _: name == WEIGHTS and next(drops, "")
    )
    assert fetched() == FILES
    assert [name for name, _ in hub.sent].count(WEIGHTS) == 10


@pytest.mark.parametrize("lists_sizes", [True, False])
def test_a_stale_token_does_not_bar_a_public_model(hub, monkeypatch, lists_sizes):
    hub.lists_sizes = lists_sizes
    monkeypatch.setenv("HF_TOKEN", "hf_revoked")
    assert fetched() == FILES


def test_a_private_model_needs_a_valid_token(hub, monkeypatch):
    hub.private.add(DEPTH.repo)
    monkeypatch.setenv("HF_TOKEN", "hf_revoked")
    with pytest.raises(UserError, match="HF_TOKEN"):
        fetched()
    monkeypatch.setenv("HF_TOKEN", hub.valid_token)
    assert fetched() == FILES


def test_cached_files_are_linked_and_only_the_rest_fetched(hub, data_folder):
    cache = put_in_cache({WEIGHTS: FILES[WEIGHTS], "config.json": b"{}"})
    assert fetched() == FILES
    assert hub.sent == [("preprocessor_config.json", 0)]
    assert (DEPTH.folder(data_folder) / WEIGHTS).samefile(cache / WEIGHTS)


def test_weights_cached_for_another_revision_on_another_drive_are_copied(hub, monkeypatch):
    def cross_device(*arguments):
        raise OSError("Invalid cross-device link")

    monkeypatch.setattr(Path, "hardlink_to", cross_device)
    put_in_cache({hashlib.sha256(FILES[WEIGHTS]).hexdigest(): FILES[WEIGHTS]}, "blobs")
    assert fetched() == FILES
    assert (WEIGHTS, 0) not in hub.sent


@pytest.mark.parametrize("content", [FILES[WEIGHTS][::-1], FILES[WEIGHTS][:100]], ids=["changed", "cut"])
def test_a_damaged_cached_file_is_neither_used_nor_touched(content):
    cache = put_in_cache(FILES | {WEIGHTS: content})
    assert fetched() == FILES
    assert (cache / WEIGHTS).read_bytes() == content


def test_a_whole_cached_model_needs_no_network(hub):
    cache = put_in_cache({WEIGHTS: FILES[WEIGHTS]})
    with pytest.raises(UserError, match="offline"):
        fetched(MachineSettings(offline=True))
    for name, content in FILES.items():
        (cache / name).write_bytes(content)
    assert fetched(MachineSettings(offline=True)) == FILES
    assert not hub.agents


def test_a_whole_cached_model_is_used_when_the_hub_is_barred(hub):
    put_in_cache(FILES)
    hub.status = 403
    assert fetched() == FILES


@pytest.fixture
def fast(hub, monkeypatch):
    """The catalog's entry, for a small file that the loopback server redirects to."""
    content = FILES[WEIGHTS]
    hub.repos["makers/upscaler"] = {FAST.file_name: content}
    url = f"{hub.url}/makers/upscaler/releases/v1/{FAST.file_name}"
    entry = replace(FAST, url=url, sha256=hashlib.sha256(content).hexdigest(), download_bytes=len(content))
    monkeypatch.setattr(fast_upscaler, "FAST", entry)
    monkeypatch.delenv("LDM3D_FAST_URL", raising=False)
    return entry


def test_the_fast_upscaler_comes_once_with_its_licence_and_without_the_hubs_token(hub, fast, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", hub.valid_token)
    listener = Listener()
    file = fast_upscaler.locate("", MACHINE, listener)
    assert file.read_bytes() == FILES[WEIGHTS]
    assert fast_upscaler.locate("", MachineSettings(offline=True), listener) == file
    assert [FAST.licence_url in notice for notice in listener.notices] == [True]
    assert (len(hub.sent), hub.tokens) == (1, {""})


def test_a_fast_upscaler_with_another_checksum_is_never_kept(hub, fast, data_folder):
    hub.faults[FAST.file_name] = "corrupt"
    with pytest.raises(UserError, match="damaged"):
        fast_upscaler.locate("", MACHINE, SILENT)
    assert not fast.is_downloaded(data_folder)


def test_the_users_own_fast_upscaler_is_taken_as_it_is(hub, fast, tmp_path):
    for name in ("preference.pth", "flag.pth"):
        (tmp_path / name).touch()
    machine = MachineSettings(fast_file=str(tmp_path / "preference.pth"))
    assert fast_upscaler.locate("", machine, SILENT).name == "preference.pth"
    assert fast_upscaler.locate(str(tmp_path / "flag.pth"), machine, SILENT).name == "flag.pth"
    with pytest.raises(UserError, match="no upscaler file"):
        fast_upscaler.locate(str(tmp_path), machine, SILENT)
    with pytest.raises(UserError, match="offline"):
        fast_upscaler.locate("", MachineSettings(offline=True), SILENT)
    assert not hub.agents
