"""Who may see the preview: the secret in its address, and the limit on guessing it."""

import secrets
import threading
import time
from collections.abc import Callable
from http import HTTPStatus

# Letters only, so that a headset's keyboard stays on one page, and none that looks like another.
LETTERS = "abcdefghjkmnpqrstuvwxyz"
TOKEN_LENGTH = 10
GUESSES_PER_MINUTE = 20


def new_token() -> str:
    """45 random bits."""
    return "".join(secrets.choice(LETTERS) for _ in range(TOKEN_LENGTH))


class Gate:
    """Checks tokens. A device that tries too many is refused, right or wrong, until the minute is over."""

    def __init__(self, token: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._token, self._clock = token, clock
        self._lock = threading.Lock()
        self._minute_began = clock()
        # Sets, because a page left open from an earlier preview repeats one wrong token for ever.
        self._guesses: dict[str, set[str]] = {}

    def check(self, device: str, token: str) -> HTTPStatus:
        with self._lock:
            if self._clock() - self._minute_began >= 60:
                self._minute_began, self._guesses = self._clock(), {}
            guesses = self._guesses.setdefault(device, set())
            if len(guesses) >= GUESSES_PER_MINUTE:
                return HTTPStatus.TOO_MANY_REQUESTS
            # Keyboards on headsets like to begin with a capital.
            if secrets.compare_digest(token.lower().encode(), self._token.encode()):
                return HTTPStatus.OK
            if len(token) == TOKEN_LENGTH:
                guesses.add(token)
            return HTTPStatus.NOT_FOUND
