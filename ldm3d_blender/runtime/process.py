"""Running one step of set-up as a child process, and watching it work."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import UserError

_POLL_SECONDS = 0.5


def run_logged(
    command: Sequence[str | Path], variables: Mapping[str, str], log: Path, watch: Callable[[str], None]
) -> tuple[bool, str]:
    """Run `command` in the folder of `log`, appending its output there. Returns success and that output.

    `watch` is given the output so far twice a second; if it raises, the child is killed.
    The child stays in our process group, so whatever kills this job kills it too.
    """
    with log.open("ab") as sink:
        start = sink.tell()

        def output() -> str:
            return log.read_bytes()[start:].decode(errors="replace")

        watch("")
        try:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                cwd=log.parent,
                env=variables,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise UserError(
                f"Cannot start {command[0]}: {error.strerror}.",
                "Choose a data folder on a drive that programs may run from.",
            ) from error
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    return child.wait(_POLL_SECONDS) == 0, output()
                watch(output())
        finally:
            child.kill()
            child.wait()


def folder_bytes(folder: Path) -> int:
    """Total size of the files under `folder`, which may be changing or absent."""
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                total += folder_bytes(Path(entry.path))
            else:
                total += entry.stat(follow_symlinks=False).st_size
    return total
