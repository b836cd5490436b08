"""Many panoramas in one run, with the model loaded once. A rerun skips those that are finished."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..errors import UserError
from ..files import check_writable
from ..jobs.protocol import Notice
from ..jobs.runner import Steps
from ..panorama import library, store
from ..settings import GenerateSettings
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
    make: Callable[[GenerateSettings, Path], Steps[Path]],
    wanted: list[GenerateSettings],
    resolution: str,
    output: Output,
    as_glb: bool,
) -> Steps[None]:
    """A panorama folder inside `output` for each of `wanted`, and with `as_glb` a world beside each."""
    if output.is_world:
        raise UserError(
            "Several panoramas cannot go into one file.", "Give -o a folder, and add --glb for worlds."
        )
    check_writable(output.path / store.RECORD)
    seen: Counter[str] = Counter()
    for number, settings in enumerate(wanted, 1):
        name = _name(settings, resolution)
        # Equal settings are variations of each other, with random seeds.
        seen[name] += 1
        folder = output.path / (name if seen[name] == 1 else f"{name}-{seen[name]}")
        is_finished = folder.is_dir()
        yield Notice(f"{number}/{len(wanted)} {'already made' if is_finished else 'making'} {folder}")
        if not is_finished:
            yield from make(settings, folder)
        world = replace(output, path=folder.with_suffix(".glb"))
        if as_glb and not world.path.exists():
            yield from world.write_from(folder)


def _name(settings: GenerateSettings, resolution: str) -> str:
    """The same for the same request, wherever its line stands in the file."""
    digest = hashlib.sha256(json.dumps([settings.values(), resolution], sort_keys=True).encode()).hexdigest()
    return f"{library.slug(settings.prompt)}-{digest[:8]}"
