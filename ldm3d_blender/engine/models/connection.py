"""What every download shares: exponential back-off, and advice for each way that a network fails."""

import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path
from typing import TypeVar

import httpx2
from huggingface_hub import get_session
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import parse_ratelimit_headers  # type: ignore[attr-defined]

from ...errors import UserError, write_error
from ...progress import Reporter
from ...runtime.installer import CERTIFICATE_REMEDY

T = TypeVar("T")

TIMEOUT_SECONDS = 15
WAITS_SECONDS = 1, 2, 4, 8, 16
# The hub counts requests in windows of five minutes.
_LONGEST_WAIT_SECONDS = 300
_BUSY_STATUSES = 408, 429, 500, 502, 503, 504
USE_A_COPY = "or choose your own copy of the model in the preferences"


def with_backoff(attempt: Callable[[], T], reporter: Reporter, received: Callable[[], int] = int) -> T:
    """Repeat `attempt` while the server is busy, or while a transfer that had begun is cut off.

    The waits start again whenever `received`, a count of bytes, grows. The hub client's own back-off
    cannot be cancelled and does not resume.
    """
    waits, most = iter(WAITS_SECONDS), received()
    while True:
        try:
            return attempt()
        except HfHubHTTPError as error:
            if error.response.status_code not in _BUSY_STATUSES or (wait := next(waits, None)) is None:
                raise
            _wait(max(wait, _asked_wait(error.response)), "The server is busy; waiting", reporter)
        except httpx2.TransportError:
            if received() > most:
                waits, most = iter((0, *WAITS_SECONDS)), received()
            # With no network at all, the user should hear so at once.
            if not most or (wait := next(waits, None)) is None:
                raise
            _wait(wait, "The connection dropped; waiting", reporter)


@contextmanager
def network_advice(title: str, server: str, folder: Path) -> Iterator[None]:
    """Turns a failure to download the model `title` from `server` into `folder` into a UserError."""
    _check_proxy()
    try:
        yield
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status in _BUSY_STATUSES:
            raise UserError(
                f"{title} could not be sent by {server} (HTTP {status}).",
                "Try again later; what has arrived is kept.",
            ) from error
        raise UserError(
            f"{title} was refused by {server}, or is not there (HTTP {status}).",
            f"Check the name, any proxy, and HF_TOKEN if the model is private; {USE_A_COPY}.",
        ) from error
    except OfflineModeIsEnabled as error:
        raise UserError(
            f"{title} is not downloaded, and HF_HUB_OFFLINE is set.", f"Unset it, {USE_A_COPY}."
        ) from error
    # A Wi-Fi sign-in page answers in place of the hub, and is not JSON.
    except (httpx2.HTTPError, httpx2.InvalidURL, JSONDecodeError) as error:
        if _is_untrusted(error):
            raise UserError(
                f"This computer does not trust the certificate shown for {server}.", CERTIFICATE_REMEDY
            ) from error
        raise UserError(
            f"Cannot reach {server} to download {title}.",
            f"Check the connection and any proxy, and try again (what has arrived is kept); {USE_A_COPY}.",
        ) from error
    except OSError as error:
        raise write_error(error, folder) from error


def _check_proxy() -> None:
    """The client reads the proxy and certificate settings as it is made."""
    try:
        get_session()
    except (ValueError, httpx2.InvalidURL) as error:
        raise UserError(
            "The proxy's address cannot be used.",
            "Set HTTPS_PROXY, HTTP_PROXY and ALL_PROXY to http://, https:// or socks5:// addresses.",
        ) from error
    except OSError as error:
        raise UserError("The file in SSL_CERT_FILE holds no certificates.", "Correct or unset it.") from error


def _is_untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _asked_wait(response: httpx2.Response) -> int:
    limit, retry_after = parse_ratelimit_headers(response.headers), response.headers.get("Retry-After", "")
    if limit and limit.remaining == 0:
        return min(limit.reset_in_seconds, _LONGEST_WAIT_SECONDS)
    return min(int(retry_after), _LONGEST_WAIT_SECONDS) if retry_after.isdecimal() else 0


def _wait(seconds: float, stage: str, reporter: Reporter) -> None:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        reporter.progress(stage)
        time.sleep(min(left, 0.2))
