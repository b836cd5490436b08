"""Driving uv: unpacking it, choosing where packages come from, and turning its failures into advice."""

import errno
import os
import re
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path

from ..errors import UserError, write_error
from ..progress import Reporter
from .runtime_process import folder_bytes, run_logged

BUNDLED_WHEELS = Path(__file__).parents[1] / "wheels"
UNPACKED_PER_BYTE = 1.8

_NETWORK_FAILURE = re.compile(r"Failed to (fetch|download)|error sending request|Request failed")
_STARTED = re.compile(r"^Downloading (\S+) \(([\d.]+)([KMG])iB\)", re.MULTILINE)
_FINISHED = re.compile(r"^ Downloaded (\S+)", re.MULTILINE)


class Uv:
    """uv, confined to the runtime's folder `root` and deaf to the user's own uv settings."""

    def __init__(self, root: Path, reporter: Reporter, wheels: Path | None, offline: bool) -> None:
        self._cache = root / "cache"
        self._log = root / "setup.log"
        self._reporter = reporter
        self._wheels = wheels
        self._offline = offline
        self._log.unlink(missing_ok=True)
        self._program = _unpack(self._cache / "bin")

    def choose_source(self, requirements: Path) -> list[str]:
        """The options under which `requirements` can be met. Downloads no package."""
        resolve = ["pip", "compile", "--python", sys.executable, "--no-build", requirements.as_uri()]
        source = self._source()
        works, output = self._try([*resolve, *source], "Choosing packages")
        if not works and "--torch-backend=auto" in source and sys.platform == "linux" and not self._offline:
            # Many firewalls and mirrors pass the default index only. On Linux its torch has CUDA too.
            source.remove("--torch-backend=auto")
            works, output = self._try([*resolve, *source], "Choosing packages")
            if works:
                self._reporter.notice(
                    "PyTorch's own downloads are out of reach, so its standard build is used. "
                    "That runs on NVIDIA cards and on the CPU, but not on AMD or Intel cards."
                )
        if not works:
            raise self._advice(output)
        return source

    def install(self, environment: Path, requirements: Path, source: list[str]) -> None:
        self._run(["venv", "--no-project", "--python", sys.executable, environment.name])
        self._run(
            [
                "pip",
                "install",
                "--python",
                environment.name,
                "--no-build",
                "-r",
                requirements.as_uri(),
                *source,
            ]
        )

    def _source(self) -> list[str]:
        if self._wheels is not None:
            return ["--no-index", "--find-links", self._wheels.as_uri()]
        source = []
        if index := os.environ.get("LDM3D_PACKAGE_INDEX"):
            source.append(f"--default-index={index}")
        # There is one build for macOS, and the default index has it.
        if sys.platform != "darwin":
            source.append(f"--torch-backend={os.environ.get('LDM3D_TORCH_BACKEND') or 'auto'}")
        return source

    def _run(self, arguments: list[str]) -> None:
        works, output = self._try(arguments, "Installing packages")
        if not works:
            raise self._advice(output)

    def _try(self, arguments: list[str], stage: str) -> tuple[bool, str]:
        def watch(output: str) -> None:
            done, total = download_progress(output, self._bytes_arriving)
            if done < total:
                self._reporter.progress("Downloading packages", done, total, "bytes")
            else:
                self._reporter.progress(stage)

        return run_logged([self._program, *arguments], self._variables(), self._log, watch)

    def _variables(self) -> dict[str, str]:
        foreign = ("UV_", "PYTHON", "VIRTUAL_ENV", "CONDA_", "RUST_LOG", "FORCE_COLOR", "CLICOLOR")
        return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | {
            "UV_NO_CONFIG": "1",
            "UV_CACHE_DIR": str(self._cache / "uv"),
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_OFFLINE": "1" if self._offline or self._wheels else "0",
            # A studio's proxy is trusted by the system, not by the certificates built into uv.
            "UV_SYSTEM_CERTS": "1",
            "UV_HTTP_TIMEOUT": "120",
            "UV_NO_WRAP": "1",
        }

    def _bytes_arriving(self) -> float:
        """uv unpacks a wheel as it arrives, into a temporary folder, and prints nothing meanwhile."""
        return sum(map(folder_bytes, (self._cache / "uv").glob(".tmp*"))) / UNPACKED_PER_BYTE

    def _advice(self, output: str) -> UserError:
        details = f"Details are in {self._log}."
        if re.search(r"No space left|not enough space|quota exceeded", output):
            return write_error(OSError(errno.ENOSPC, "full"), self._log.parent)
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
        if _NETWORK_FAILURE.search(output):
            return UserError(
                "The packages could not be downloaded.",
                f"Check the network and set up again; finished downloads are kept. {details}",
            )
        return UserError(f"Set-up failed: {_cause(output)}", details)


def download_progress(output: str, bytes_arriving: Callable[[], float]) -> tuple[float, float]:
    """Bytes (done, total) of the downloads that uv has announced in `output`."""
    sizes = {name: float(n) * 1024 ** ("KMG".index(unit) + 1) for name, n, unit in _STARTED.findall(output)}
    finished = set(_FINISHED.findall(output))
    total = sum(sizes.values())
    unfinished = sum(size for name, size in sizes.items() if name not in finished)
    if not unfinished:
        return total, total
    return total - unfinished + min(bytes_arriving(), 0.99 * unfinished), total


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
