"""Sharing work through a folder, by leases.

A claim is a hidden file beside the result, created exclusively and rewritten every few seconds. One that
others see unchanged for a whole lease, by their own clocks, is abandoned. It is taken over by creating the
claim of the next number, so that again only one of them succeeds.
"""

import contextlib
import itertools
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from ...errors import write_error
from ...files.locks import is_orphaned, sign
from ...files.staging import discard_staged
from ...jobs.protocol import Notice
from ...jobs.runner import Pause, Steps

RENEW_SECONDS = 3.0
LEASE_SECONDS = 90.0
RETRY_SECONDS = 1.0


def share(results: list[Path], make: Callable[[int], Steps[None]]) -> Steps[None]:
    """Run `make` for each index of `results`, never while another process does for the same path.

    Those that others hold come last, so `make` must first look whether there is anything left to do.
    """
    claims, pending, has_waited = Claims(), list(range(len(results))), False
    while True:
        held_by_others = []
        for index in pending:
            with claims.take(results[index]) as is_ours:
                if is_ours:
                    yield from make(index)
                else:
                    held_by_others.append(index)
        if not (pending := held_by_others):
            return
        if not has_waited:
            has_waited = True
            yield Notice(f"Waiting for {len(pending)} that another run is making.")
        yield Pause(time.monotonic() + RETRY_SECONDS)


class Claims:
    """One run's view of the claims: since when it has seen each of the others' unchanged."""

    def __init__(self) -> None:
        self._first_seen: dict[tuple[Path, bytes], float] = {}

    @contextlib.contextmanager
    def take(self, result: Path) -> Iterator[bool]:
        """Yields whether this process now holds the claim on `result`."""
        chain: list[Path] = []
        file = None
        try:
            result.parent.mkdir(parents=True, exist_ok=True)
            for number in itertools.count():
                chain.append(result.with_name(f".{result.name}.claim{number}"))
                if (file := _create(chain[-1])) or not self._is_abandoned(chain[-1]):
                    break
        except OSError as error:
            raise write_error(error, result) from error
        if not file:
            yield False
            return
        try:
            with file, _renewing(file):
                if len(chain) > 1:
                    discard_staged(result, owner="*")
                yield True
        finally:
            for claim in reversed(chain):
                _release(claim)

    def _is_abandoned(self, claim: Path) -> bool:
        try:
            # Read, not stat: network drives answer that from a cache.
            content = claim.read_bytes()
        except (FileNotFoundError, PermissionError):
            # Just released; or, on an SMB share, locked by its living holder.
            return False
        now = time.monotonic()
        return is_orphaned(claim) or now - self._first_seen.setdefault((claim, content), now) > LEASE_SECONDS


def _create(claim: Path) -> IO[bytes] | None:
    try:
        return claim.open("xb", buffering=0)
    except FileExistsError:
        return None


@contextlib.contextmanager
def _renewing(claim: IO[bytes]) -> Iterator[None]:
    """From a thread, because an export keeps the task from running for as long as it takes."""
    holder = sign(claim)
    is_done = threading.Event()

    def renew() -> None:
        # A renewal that a full disk or a network fault costs is made up for by the next.
        with contextlib.suppress(OSError):
            claim.seek(0)
            claim.write(holder + secrets.token_hex(8).encode())
            os.fsync(claim.fileno())

    def keep_renewing() -> None:
        while not is_done.wait(RENEW_SECONDS):
            renew()

    renew()
    thread = threading.Thread(target=keep_renewing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_done.set()
        thread.join()


def _release(claim: Path) -> None:
    # Windows refuses while another run is reading it. It is then taken over as abandoned.
    with contextlib.suppress(OSError):
        claim.unlink()
