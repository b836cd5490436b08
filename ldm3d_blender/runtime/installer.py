"""Driving uv: unpacking it, choosing where packages come from, and turning its failures into advice."""

import errno
import os
import re
import shutil
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path

from ..errors import UserError, write_error
from ..progress import Reporter, size_text
from . import builds
from .pillow import BUNDLED_WHEELS
from .process import folder_bytes, run_logged

CACHE_NAME = "cache"
LOG_NAME = "setup.log"
UNPACKED_PER_BYTE = 1.8
CERTIFICATE_REMEDY = (
    "If your studio's proxy inspects traffic, add its certificate to the system's, "
    "or name a file that holds it in SSL_CERT_FILE."
)

_NETWORK_FAILURE = re.compile(r"Failed to (fetch|download)|error sending request|Request failed")
# As when a virus scanner holds a file open.
_FILE_FAILURE = re.compile(r"failed to (rename|persist|remove|create).*os error", re.IGNORECASE)
_STARTED = re.compile(r"^Downloading (\S+) \(([\d.]+)([KMG])iB\)", re.MULTILINE)
_UNITS = {"K": 2**10, "M": 2**20, "G": 2**30}
_FINISHED = re.compile(r"^ Downloaded (\S+)", re.MULTILINE)


class Uv:
    """uv, confined to the runtime's folder `root` and deaf to the user's own uv settings."""

    def __init__(
        self, root: Path, python: Path, reporter: Reporter, wheels: Path | None, offline: bool
    ) -> None:
        self._python = str(python)
        self.downloads = root / CACHE_NAME / "uv"
        self._log = root / LOG_NAME
        self._reporter = reporter
        self._wheels = wheels
        self._offline = offline
        self._held_before = 0
        self._log.unlink(missing_ok=True)
        self._program = _unpack(root / CACHE_NAME / "bin")

    def choose_source(self, requirements: Path, build: str) -> tuple[list[str], str]:
        """The options under which `requirements` can be met, and the build of torch that they give.

        Downloads no package.
        """
        # Paths go as URIs: uv splits some options at spaces and commas.
        resolve = ["pip", "compile", "--python", self._python, "--no-build", requirements.as_uri()]
        source = self._source(build)
        works, output = self._try([*resolve, *source], self._watch_preparing)
        if works:
            return source, build
        # Many firewalls and mirrors pass the default index only. On Linux its torch has CUDA too.
        has_fallback = source and self._wheels is None and sys.platform == "linux"
        if not has_fallback:
            raise self._advice(output)
        self._run(resolve, self._watch_preparing)
        if build != builds.STANDARD:
            size = size_text(builds.download_bytes(builds.STANDARD))
            self._reporter.notice(
                f"The PyTorch build for this computer could not be fetched, so the standard one is used "
                f"({size}). That runs on the CPU and on NVIDIA cards from the GTX 16 and RTX 20 on."
            )
        return [], builds.STANDARD

    def install(self, environment: Path, requirements: Path, source: list[str]) -> None:
        # Left by a killed download. They would take up space and count as progress.
        for partial in self._partial_downloads():
            shutil.rmtree(partial, ignore_errors=True)
        self._run(["venv", "--no-project", "--python", self._python, str(environment)], self._watch_preparing)
        options = ["--python", str(environment), "--no-build", *source]
        self._held_before = self._bytes_held()
        watch = self._unpacking_watcher(self._wheels) if self._wheels else self._watch_downloading
        self._run(["pip", "install", *options, "--requirements", requirements.as_uri()], watch)

    def _source(self, build: str) -> list[str]:
        if self._wheels is not None:
            return ["--no-index", "--find-links", self._wheels.as_uri()]
        # There is one build for macOS, and the default index has it.
        if sys.platform == "darwin":
            return []
        return [f"--torch-backend={build}"]

    def _run(self, arguments: list[str], watch: Callable[[str], None]) -> None:
        works, output = self._try(arguments, watch)
        if not works:
            raise self._advice(output)

    def _try(self, arguments: list[str], watch: Callable[[str], None]) -> tuple[bool, str]:
        return run_logged([self._program, *arguments], self._variables(), self._log, watch)

    def _watch_preparing(self, output: str) -> None:
        self._reporter.progress("Preparing set-up")

    def _watch_downloading(self, output: str) -> None:
        """uv names each large download as it starts and ends, and unpacks it as it arrives."""
        sizes = {name: float(n) * _UNITS[unit] for name, n, unit in _STARTED.findall(output)}
        total = sum(sizes.values())
        finished = _FINISHED.findall(output)
        if unfinished := sum(size for name, size in sizes.items() if name not in finished):
            done = min(max(self._bytes_arrived(), total - unfinished), total - 0.01 * unfinished)
            self._reporter.progress("Downloading packages", done, total, "bytes")
        else:
            self._reporter.progress("Installing packages")

    def _unpacking_watcher(self, wheels: Path) -> Callable[[str], None]:
        """uv is silent about local wheels, so the growth of its cache is the measure."""
        total = folder_bytes(wheels)

        def watch(output: str) -> None:
            self._reporter.progress("Unpacking packages", min(self._bytes_arrived(), total), total, "bytes")

        return watch

    def _bytes_arrived(self) -> float:
        """Of packed wheels, since the install began."""
        return max(self._bytes_held() - self._held_before, 0) / UNPACKED_PER_BYTE

    def _bytes_held(self) -> int:
        if sys.platform == "win32":
            # uv renames each folder that it has unpacked, which fails there while another process lists it.
            return shutil.disk_usage(self._log.parent).used
        return folder_bytes(self.downloads)

    def _variables(self) -> dict[str, str]:
        foreign = ("UV_", "PYTHON", "VIRTUAL_ENV", "CONDA_", "RUST_LOG", "FORCE_COLOR", "CLICOLOR")
        variables = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        if self._wheels is None and (mirror := os.environ.get("LDM3D_PACKAGE_INDEX")):
            variables["UV_DEFAULT_INDEX"] = mirror
        return variables | {
            "UV_NO_CONFIG": "1",
            "UV_CACHE_DIR": str(self.downloads),
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_OFFLINE": "1" if self._offline or self._wheels else "0",
            # A studio's proxy is trusted by the system, not by the certificates built into uv.
            "UV_SYSTEM_CERTS": "1",
            "UV_HTTP_TIMEOUT": "120",
            "UV_NO_WRAP": "1",
        }

    def _partial_downloads(self) -> list[Path]:
        return list(self.downloads.glob(".tmp*"))

    def _advice(self, output: str) -> UserError:
        details = f"Details are in {self._log}."
        if re.search(r"No space left|not enough space|quota exceeded", output):
            return write_error(OSError(errno.ENOSPC, "full"), self._log.parent)
        if _FILE_FAILURE.search(output):
            remedy = "Set up again. If it repeats, close other Blenders, or choose another data folder."
            return UserError(f"Set-up failed: {_cause(output)}", f"{remedy} {details}")
        if self._wheels is not None:
            version = f"{sys.version_info.major}.{sys.version_info.minor}"
            return UserError(
                f"The wheels in {self._wheels} are incomplete or for another system: {_cause(output)}",
                f"Fill the folder with fill_wheel_folder.py for this platform and Python {version}.",
            )
        if self._offline:
            return UserError(
                "Set-up has to download packages, but online access is off.",
                "Turn on Preferences > System > Network > Allow Online Access, or choose a folder of wheels.",
            )
        if "invalid peer certificate" in output:
            return UserError(
                "This computer does not trust the certificate shown for the package index.",
                CERTIFICATE_REMEDY,
            )
        if _NETWORK_FAILURE.search(output):
            return UserError(
                "The packages could not be downloaded.",
                f"Check the network and any proxy, and set up again; finished downloads are kept. {details}",
            )
        return UserError(f"Set-up failed: {_cause(output)}", details)


def _cause(output: str) -> str:
    """uv's error and its causes, on one line."""
    lines = re.findall(r"^\s*(?:error|cause): (.*)", output, re.MULTILINE) or output.splitlines()[-1:]
    return ": ".join(lines)[:400].rstrip(".") + "."


def _unpack(folder: Path) -> Path:
    """The uv program. Blender's own copy from the wheel has lost its run bit, so the wheel is the source."""
    wheel = next(BUNDLED_WHEELS.glob("uv-*.whl"), None)
    if wheel is None:
        return _from_uv_package()
    program = folder / ("uv.exe" if sys.platform == "win32" else "uv")
    folder.mkdir(parents=True, exist_ok=True)
    # macOS kills a signed program that was rewritten in place.
    program.unlink(missing_ok=True)
    with zipfile.ZipFile(wheel) as archive:
        (member,) = (name for name in archive.namelist() if name.endswith(f"/scripts/{program.name}"))
        program.write_bytes(archive.read(member))
    program.chmod(0o755)
    return program


def _from_uv_package() -> Path:
    try:
        from uv import find_uv_bin

        return Path(find_uv_bin())
    except (ImportError, FileNotFoundError) as error:
        raise UserError(
            "This copy of LDM3D lacks uv, which sets up its runtime.",
            "Install the extension from the zip for your platform.",
        ) from error
