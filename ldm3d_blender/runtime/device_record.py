"""What the self-test has found on this computer. The engine writes it, and Blender reads it without torch."""

import faulthandler
import json
import platform
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import UserError
from ..files import staged

# Generous, as a first run may compile kernels.
HANG_SECONDS = 300.0
_STANDARD_ERROR = 2


@dataclass
class DeviceRecord:
    """Holds for as long as the `system` (torch, cards, drivers) is the same.

    `faults` maps each trial, such as "cuda float16", to what went wrong, or to "" if it passed.
    `chosen` is the device last used, and `note` what the user was told about it.
    `attention` names the GPU's fastest attention kernel, once they have been timed.
    """

    file: Path
    system: dict[str, str] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    chosen: str = ""
    note: str = ""
    attention: str | None = None

    @classmethod
    def read(cls, data_folder: Path) -> "DeviceRecord":
        # By computer, as a farm may share one data folder.
        file = data_folder / "devices" / f"{zlib.crc32(ascii(platform.node()).encode()):08x}.json"
        try:
            return cls(file, **json.loads(file.read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls(file)

    @classmethod
    def for_system(cls, data_folder: Path, system: dict[str, str]) -> "DeviceRecord":
        """Empty if the system has changed. Takes in a crash that an earlier process left."""
        record = cls.read(data_folder)
        if record.system != system:
            record = cls(record.file, system)
            record.save()
        elif trial := record.crashed_trial():
            record.faults[trial] = "it crashed or hung"
            record.save()
        else:
            return record
        record._forget_crash()
        return record

    def save(self) -> None:
        # In a folder that cannot be written, the self-test merely runs again.
        with suppress(UserError), staged(self.file) as partial:
            partial.write_text(json.dumps({name: it for name, it in vars(self).items() if name != "file"}))

    def forget(self) -> None:
        DeviceRecord(self.file).save()

    def verdicts(self) -> dict[str, str]:
        """Labelled lines for the user."""
        return {f"Self-test, {trial}": fault or "passed" for trial, fault in self.faults.items()}

    def crashed_trial(self) -> str:
        try:
            trial, _, traceback = self._crash_file.read_text("ascii", "replace").partition("\n")
        except OSError:
            return ""
        return trial if traceback else ""

    @contextmanager
    def watching(self, trial: str) -> Iterator[None]:
        """If a driver crashes or hangs this process meanwhile, the next process will blame `trial`.

        faulthandler writes on a crash but not on a kill, so a cancel is never taken for one.
        """
        with ExitStack() as undo:
            with suppress(OSError):
                undo.callback(self._forget_crash)
                log = undo.enter_context(self._crash_file.open("w", encoding="ascii"))
                print(trial, file=log, flush=True)
                undo.callback(faulthandler.enable, _STANDARD_ERROR)
                undo.callback(faulthandler.cancel_dump_traceback_later)
                faulthandler.enable(log)
                faulthandler.dump_traceback_later(HANG_SECONDS, file=log, exit=True)
            yield

    @property
    def _crash_file(self) -> Path:
        return self.file.with_suffix(".crash")

    def _forget_crash(self) -> None:
        with suppress(OSError):
            self._crash_file.unlink()
