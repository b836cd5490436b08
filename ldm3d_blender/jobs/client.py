"""The owner's side of a worker process and of one job in it. Nothing here waits."""

import contextlib
import errno
import importlib.util
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import UserError, is_disk_full, write_error
from ..files.scratch import Scratch
from ..files.staging import OWNER, OWNER_VARIABLE, discard_staged
from ..runtime import pillow, system
from .environment import worker_environment
from .protocol import Ending, Event, Failed, JobFolder, Stopped
from .requests import Request
from .watchdog import kill_tree

# A worker that has not stopped by then is killed, which costs its warm model.
CANCEL_GRACE_SECONDS = 3.0
# SIGKILL, as Linux and macOS send it; Windows' STATUS_NO_MEMORY and STATUS_COMMITMENT_LIMIT.
OUT_OF_MEMORY_CODES = -9, 0xC0000017, 0xC000012D
# Windows' STATUS_DLL_NOT_FOUND.
MISSING_LIBRARY_CODE = 0xC0000135
# In the extension's zip: what only workers import, by Python ABI.
_LIBRARIES = Path(__file__).parents[1] / "libraries"
_LAUNCHER = Path(__file__).with_name("launch.py")


class Worker:
    """A process that runs one job at a time. It starts with its first job, and again after a crash."""

    def __init__(self, python: Path, libraries: Sequence[Path] = ()) -> None:
        self.python = python
        self._libraries = libraries
        self._process: subprocess.Popen[bytes] | None = None

    @classmethod
    def beside_caller(cls) -> "Worker":
        """Under this Python. Blender adds an extension's wheels to its own path only, so pass them on."""
        pillow.restore()
        specs = map(importlib.util.find_spec, ("PIL", "numpy"))
        callers = [Path(spec.origin).parents[1] for spec in specs if spec and spec.origin]
        own = [_LIBRARIES / abi for abi in (f"cp3{sys.version_info.minor}", "none")]
        return cls(Path(sys.executable), [*own, *callers])

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def exit_code(self) -> int | None:
        return self._process.poll() if self._process else None

    def send(self, job: JobFolder) -> None:
        if not self.is_running:
            self.stop()
            self._process = self._start(job.log)
        assert self._process and self._process.stdin
        # A worker that died at once is reported when its job is polled.
        with contextlib.suppress(OSError):
            self._process.stdin.write(json.dumps(str(job.path)).encode() + b"\n")

    def stop(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            kill_tree(process.pid)
            process.stdin.close()

    def _start(self, log: Path) -> subprocess.Popen[bytes]:
        system.require_for_workers()
        # Both must spell a path with the same bytes, and Blender uses UTF-8 whatever the locale.
        options = ["-I", "-X", f"utf8={int(sys.getfilesystemencoding() == 'utf-8')}"]
        try:
            with log.open("ab") as output:
                return subprocess.Popen(
                    [self.python, *options, _LAUNCHER, str(os.getpid()), *self._libraries],
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    bufsize=0,
                    env=worker_environment() | {OWNER_VARIABLE: OWNER},
                    # A group, so that its children can be killed with it; not a session, where Linux
                    # would give it an equal share of the CPU whatever its priority.
                    process_group=None if sys.platform == "win32" else 0,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        except OSError as error:
            raise UserError(
                f"Cannot start the Python at {self.python}: {error.strerror}.",
                "Check Use This Python in the preferences and LDM3D_PYTHON, or set up the runtime again.",
            ) from error


class Job:
    def __init__(self, request: Request[Any], worker: Worker) -> None:
        self.worker = worker
        self._cancelled_at: float | None = None
        self._keeps_log = False
        self._outputs = request.outputs
        self._scratch = Scratch("job")
        self._folder = JobFolder(self._scratch.path)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                self._folder.write_request(request)
            except OSError as error:
                raise write_error(error, self._folder.path) from error
            worker.send(self._folder)
            on_failure.pop_all()

    def cancel(self) -> None:
        if self._cancelled_at is None:
            self._cancelled_at = time.monotonic()
            # With a full disk there is no flag, and the deadline does the work.
            with contextlib.suppress(OSError):
                self._folder.cancel_flag.touch()

    def poll(self) -> list[Event]:
        """The events since the last call. Every job's last event is an Ending, whatever its worker does."""
        # Asked first, so that a worker's last words are read before it is called dead.
        was_running = self.worker.is_running
        events = self._folder.new_events()
        if not (events and isinstance(events[-1], Ending)):
            events += self._forced_ending(was_running)
        if events and isinstance(events[-1], Failed) and events[-1].is_fault:
            self._keeps_log = True
            self.worker.stop()
        return events

    def close(self) -> None:
        for output in self._outputs:
            discard_staged(output)
        if self._keeps_log:
            self._scratch.keep()
        else:
            self._scratch.delete()

    def _forced_ending(self, was_running: bool) -> list[Ending]:
        if self._cancelled_at is None:
            return [] if was_running else [_crash(self.worker.exit_code, self._folder.log)]
        if was_running and time.monotonic() < self._cancelled_at + CANCEL_GRACE_SECONDS:
            return []
        self.worker.stop()
        return [Stopped()]


def _crash(exit_code: int | None, log: Path) -> Failed:
    if exit_code in OUT_OF_MEMORY_CODES:
        return Failed(
            "The system stopped the background process, most likely because memory ran out.",
            "Close other programs or choose a smaller size, then try again.",
            is_fault=True,
        )
    if exit_code == MISSING_LIBRARY_CODE:
        return Failed("The background process lacks a library of Windows.", system.VISUAL_CPP_REMEDY)
    # A worker that cannot write its events has no way to say why it ends.
    if is_disk_full(log):
        advice = write_error(OSError(errno.ENOSPC, "full"), log)
        return Failed(advice.message, advice.remedy)
    return Failed(
        f"The background process crashed (exit code {exit_code}).",
        f"Try again. If it repeats, update the graphics driver or choose the CPU as device. The log is {log}",
        is_fault=True,
    )
