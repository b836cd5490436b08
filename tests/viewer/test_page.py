import base64
import errno
import hashlib
import json
import shutil
from pathlib import Path

import pytest

from ldm3d_blender.errors import UserError
from ldm3d_blender.viewer import three
from ldm3d_blender.viewer.page import page_files, write_web_folder
from ldm3d_blender.viewer.three import CDN, PINS
from tests.viewer import tours
from tests.viewer.serving import ROOT, hosting, small_glb, write_empty_vendor


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_cdn_has_the_version_that_is_pinned():
    pinned = json.loads((ROOT / "package.json").read_bytes())["dependencies"]["three"]
    assert CDN.endswith(f"/three@{pinned}/")


def test_the_integrity_hashes_are_those_of_the_pinned_files(vendor):
    digests = {name: hashlib.sha384((vendor / name).read_bytes()).digest() for name in PINS["integrity"]}
    assert PINS["integrity"] == {
        name: f"sha384-{base64.b64encode(d).decode()}" for name, d in digests.items()
    }


def test_a_page_with_its_own_three_names_no_other_host(vendor):
    files = page_files(vendor, live=False)
    assert b"MIT" in files["three/LICENSE"]
    assert b"//" not in files["index.html"]


def test_exporting_again_updates_the_world_and_keeps_the_artists_files(export, empty_vendor, tmp_path):
    folder = tmp_path / "new" / "wéb folder"
    write_web_folder(export, folder, empty_vendor)
    (folder / "CNAME").write_text("mine")
    before = contents(folder)
    export.write_bytes(small_glb("second"))
    write_web_folder(export, folder, empty_vendor)
    after = contents(folder)
    assert after.keys() == before.keys()
    changed = {str(name) for name in after if after[name] != before[name]}
    assert changed == {"world.glb", "tour.json", ".ldm3d-web.json"}
    assert after[Path("world.glb")] == small_glb("second")


def test_a_fresh_repository_counts_as_empty(export, empty_vendor, tmp_path):
    (tmp_path / "site" / ".git").mkdir(parents=True)
    write_web_folder(export, tmp_path / "site", empty_vendor)
    assert (tmp_path / "site" / "index.html").is_file()
    assert (tmp_path / "site" / ".git").is_dir()


@pytest.mark.parametrize(("ours", "complaint"), [(False, "other files"), (True, "has been changed")])
def test_the_artists_own_page_is_never_replaced(export, empty_vendor, tmp_path, ours, complaint):
    folder = tmp_path / "site"
    folder.mkdir()
    if ours:
        write_web_folder(export, folder, empty_vendor)
    (folder / "index.html").write_text("mine")
    before = contents(folder)
    export.write_bytes(small_glb("second"))
    with pytest.raises(UserError, match=complaint):
        write_web_folder(export, folder, empty_vendor)
    assert contents(folder) == before


@pytest.mark.parametrize("again", [False, True])
def test_a_full_disk_changes_nothing(export, empty_vendor, tmp_path, monkeypatch, again):
    if again:
        write_web_folder(export, tmp_path / "site", empty_vendor)
    export.write_bytes(small_glb("second"))
    before, write_bytes = (contents(tmp_path), set(tmp_path.rglob("*"))), Path.write_bytes

    def fill_up(path, content):
        if path.name == "index.html":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(UserError, match="is full"):
        write_web_folder(export, tmp_path / "site", empty_vendor)
    assert (contents(tmp_path), set(tmp_path.rglob("*"))) == before


def test_a_file_in_the_folders_place_is_kept(export, empty_vendor):
    with pytest.raises(UserError, match="Cannot write"):
        write_web_folder(export, export, empty_vendor)
    assert export.read_bytes() == small_glb()


def test_a_stop_that_is_taken_out_leaves_the_site(export, empty_vendor, tmp_path):
    site, (tour, *_) = tmp_path / "site", tours.three_stops()
    write_web_folder(export, site, empty_vendor)
    write_web_folder(tour.write(export), site, empty_vendor)
    kitchen, hall, garden = (stop["file"] for stop in json.loads((site / "tour.json").read_bytes())["stops"])
    assert {path.name for path in site.glob("*.glb")} == {kitchen, hall, garden}
    (site / garden).write_text("mine now")
    tour.document["scenes"][0]["nodes"][1:] = []
    write_web_folder(tour.write(export), site, empty_vendor)
    assert {path.name for path in site.glob("*.glb")} == {kitchen, garden}


def test_a_receipt_deletes_nothing_outside_its_folder(export, empty_vendor, tmp_path):
    write_web_folder(export, tmp_path / "site", empty_vendor)
    (tmp_path / "notes").write_bytes(b"mine")
    receipt = tmp_path / "site" / ".ldm3d-web.json"
    listed = json.loads(receipt.read_bytes()) | {"../notes": hashlib.sha256(b"mine").hexdigest()}
    receipt.write_text(json.dumps(listed))
    write_web_folder(export, tmp_path / "site", empty_vendor)
    assert (tmp_path / "notes").exists()


def test_a_clone_takes_three_from_its_node_modules(export, vendor, tmp_path):
    write_web_folder(export, tmp_path / "site", tmp_path / "no vendor")
    assert contents(tmp_path / "site" / "three") == contents(vendor)


@pytest.fixture
def cdn(vendor, tmp_path, monkeypatch):
    """A stand-in on loopback, for a clone whose node_modules holds another version."""
    write_empty_vendor(tmp_path / "node_modules" / "three")
    monkeypatch.setattr(three, "NODE_MODULES", tmp_path / "node_modules")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with hosting(shutil.copytree(vendor, tmp_path / "cdn")) as host:
        monkeypatch.setattr(three, "CDN", host.url)
        yield host


def test_without_node_modules_three_is_fetched_once(export, vendor, cdn, tmp_path):
    for site in ("first", "second"):
        write_web_folder(export, tmp_path / site, tmp_path / "no vendor")
        assert contents(tmp_path / site / "three") == contents(vendor)
    assert len(cdn.asked) == len(PINS["integrity"])


@pytest.mark.parametrize(("fault", "complaint"), [("changed", "not the pinned file"), ("missing", "failed")])
def test_a_wrong_three_is_refused_and_not_kept(export, cdn, tmp_path, data_folder, fault, complaint):
    served = tmp_path / "cdn" / "build" / "three.module.js"
    served.write_text("// changed") if fault == "changed" else served.unlink()
    with pytest.raises(UserError, match=f"{complaint}.*npm install"):
        write_web_folder(export, tmp_path / "site", tmp_path / "no vendor")
    assert not (tmp_path / "site").exists()
    assert not contents(data_folder)
