"""Reaching a headset over USB with Android's adb."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from ..errors import UserError

# Long enough for adb to start its daemon, which takes it about three seconds.
TIMEOUT_SECONDS = 8
HOMEBREW = "/opt/homebrew/bin"
RECONNECT = "Reconnect the headset's cable and try again."
# By a phrase in adb's own message.
FAILURES = {
    "unauthorized": (
        "The headset has not allowed this computer.",
        "Put it on, accept Allow USB Debugging, and try again.",
    ),
    "no devices": (
        "No headset is connected by USB.",
        "Plug it in with a data cable, and turn on its developer mode.",
    ),
    "more than one": ("Several Android devices are connected by USB.", "Unplug all but the headset."),
    "permissions": (
        "This user may not use the headset's USB connection.",
        "Install your distribution's udev rules for Android, and reconnect the cable.",
    ),
}


def find_adb() -> Path | None:
    """On the PATH, or in the Android SDK: a Blender started from the desktop gets a short PATH."""
    sdks = [Path(sdk) for name in ("ANDROID_HOME", "ANDROID_SDK_ROOT") if (sdk := os.environ.get(name))]
    usual = ("AppData/Local/Android/Sdk", "Library/Android/sdk", "Android/Sdk")
    sdks += [Path.home() / sdk for sdk in usual]
    folders = [*os.get_exec_path(), *(str(sdk / "platform-tools") for sdk in sdks), HOMEBREW]
    found = shutil.which("adb", path=os.pathsep.join(folders))
    return Path(found) if found else None


def forward(port: int) -> None:
    """Make `port` on the headset's own loopback lead to the same port on this computer's."""
    adb = find_adb()
    if not adb:
        raise UserError(
            "adb is not installed.", "Install Android's SDK Platform-Tools, and put adb on the PATH."
        )
    # -d leaves out emulators, and the same headset if it is also paired over Wi-Fi.
    failed, output = _run([str(adb), "-d", "reverse", f"tcp:{port}", f"tcp:{port}"])
    if failed:
        known = (failure for phrase, failure in FAILURES.items() if phrase in output)
        raise UserError(*next(known, (f"adb could not forward the preview: {output}", RECONNECT)))


def _run(command: list[str]) -> tuple[int, str]:
    # A file and not a pipe, which the daemon that adb leaves running could hold open.
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=TIMEOUT_SECONDS,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except subprocess.TimeoutExpired as error:
            raise UserError("adb did not answer.", RECONNECT) from error
        except OSError as error:
            raise UserError(f"{command[0]} cannot be run: {error.strerror}.", "Install adb again.") from error
        output.seek(0)
        return done.returncode, " ".join(output.read().split())
