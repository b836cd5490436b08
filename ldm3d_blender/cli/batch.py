"""Many panoramas in one run, with the model loaded once. A rerun skips those that are finished."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ..api import panoramas
from ..errors import UserError
from ..files import check_writable
from ..jobs.protocol import Notice
from ..jobs.runner import Steps
from ..panorama import library, store
from ..settings import GenerateSettings, MachineSettings, ResolutionSettings
from .output import Output

MAX_FILE_BYTES = 1_000_000


def read_prompts(path: Path) -> list[str]:
    """One prompt a line. Blank lines, and lines that start with #, are left out."""
    not_utf8 = UserError(f"{path} is not UTF-8 text.", "Save it as plain text in UTF-8, one prompt a line.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is larger than the limit of 1 MB.", "Split it into several files.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.", "Check the file's name.") from error
    except UnicodeDecodeError as error:
        raise not_utf8 from error
    if "\0" in text:
        raise not_utf8
    lines = (" ".join(line.split()) for line in text.splitlines())
    if prompts := [line for line in lines if line and not line.startswith("#")]:
        return prompts
    raise UserError(f"{path} holds no prompts.", "Write one prompt a line.")


def generate_all(
    machine: MachineSettings,
    wanted: list[GenerateSettings],
    size: ResolutionSettings,
    output: Output,
    as_glb: bool,
) -> Steps[None]:
    """A panorama folder inside `output` for each of `wanted`, and with `as_glb` a world beside each.

    Upscaled ones follow in a second pass, so that each model is loaded once.
    """
    if output.is_world:
        raise UserError(
            "Several panoramas cannot go into one file.", "Give -o a folder, and add --glb for worlds."
        )
    check_writable(output.path / store.RECORD)
    folders = [output.path / name for name in _names(wanted)]
    tasks = (panoramas.generate(machine, each, folder) for each, folder in zip(wanted, folders, strict=True))
    yield from _make_missing(folders, tasks)
    if size.scale > 1:
        large = [folder.with_name(f"{folder.name}-{size.resolution}") for folder in folders]
        tasks = (panoramas.enlarge(machine, a, size.scale, b) for a, b in zip(folders, large, strict=True))
        yield from _make_missing(large, tasks)
        folders = large
    for folder in folders if as_glb else ():
        if not (world := folder.with_suffix(".glb")).exists():
            yield from replace(output, path=world).write_from(folder)


def _make_missing(folders: list[Path], tasks: Iterable[Steps[Path]]) -> Steps[None]:
    for number, (folder, task) in enumerate(zip(folders, tasks, strict=True), 1):
        is_finished = folder.is_dir()
        yield Notice(f"{number}/{len(folders)} {'already made' if is_finished else 'making'} {folder}")
        if not is_finished:
            yield from task


def _names(wanted: list[GenerateSettings]) -> Iterator[str]:
    """The same for the same request, wherever its line stands in the file."""
    seen: Counter[str] = Counter()
    for settings in wanted:
        digest = hashlib.sha256(json.dumps(settings.values(), sort_keys=True).encode()).hexdigest()
        name = f"{library.slug(settings.prompt)}-{digest[:8]}"
        # Equal settings are variations of each other, with random seeds.
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}-{seen[name]}"
