import base64
import errno
import hashlib
import json
from pathlib import Path

import pytest

from ldm3d_blender.errors import UserError
from ldm3d_blender.viewer.page import CDN, THREE, page_files, write_web_folder
from tests.viewer.serving import ROOT, small_glb


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_cdn_has_the_version_that_is_pinned():
    pinned = json.loads((ROOT / "package.json").read_bytes())["dependencies"]["three"]
    assert CDN.endswith(f"/three@{pinned}/")


def test_the_integrity_hashes_are_those_of_the_pinned_files(vendor):
    digests = {name: hashlib.sha384((vendor / name).read_bytes()).digest() for name in THREE["integrity"]}
    assert THREE["integrity"] == {
        name: f"sha384-{base64.b64encode(d).decode()}" for name, d in digests.items()
    }


def test_a_page_with_its_own_three_names_no_other_host(vendor):
    files = page_files(vendor, live=False)
    assert b"MIT" in files["three/LICENSE"]
    assert b"//" not in files["index.html"]


def test_exporting_again_updates_the_world_and_keeps_the_artists_files(export, tmp_path):
    folder = tmp_path / "new" / "wéb folder"
    write_web_folder(export, folder)
    (folder / "CNAME").write_text("mine")
    before = contents(folder)
    export.write_bytes(small_glb("second"))
    write_web_folder(export, folder)
    after = contents(folder)
    assert after.keys() == before.keys()
    assert {str(name) for name in after if after[name] != before[name]} == {"world.glb", ".ldm3d-web.json"}
    assert after[Path("world.glb")] == small_glb("second")


def test_a_fresh_repository_counts_as_empty(export, tmp_path):
    (tmp_path / "site" / ".git").mkdir(parents=True)
    write_web_folder(export, tmp_path / "site")
    assert (tmp_path / "site" / "index.html").is_file()
    assert (tmp_path / "site" / ".git").is_dir()


@pytest.mark.parametrize(("ours", "complaint"), [(False, "other files"), (True, "has been changed")])
def test_the_artists_own_page_is_never_replaced(export, tmp_path, ours, complaint):
    folder = tmp_path / "site"
    folder.mkdir()
    if ours:
        write_web_folder(export, folder)
    (folder / "index.html").write_text("mine")
    before = contents(folder)
    export.write_bytes(small_glb("second"))
    with pytest.raises(UserError, match=complaint):
        write_web_folder(export, folder)
    assert contents(folder) == before


@pytest.mark.parametrize("again", [False, True])
def test_a_full_disk_changes_nothing(export, tmp_path, monkeypatch, again):
    if again:
        write_web_folder(export, tmp_path / "site")
    export.write_bytes(small_glb("second"))
    before, write_bytes = (contents(tmp_path), set(tmp_path.rglob("*"))), Path.write_bytes

    def fill_up(path, content):
        if path.name == "index.html":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(UserError, match="is full"):
        write_web_folder(export, tmp_path / "site")
    assert (contents(tmp_path), set(tmp_path.rglob("*"))) == before


def test_a_file_in_the_folders_place_is_kept(export):
    with pytest.raises(UserError, match="Cannot write"):
        write_web_folder(export, export)
    assert export.read_bytes() == small_glb()
