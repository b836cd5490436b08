"""What this computer lacks that we cannot supply, said before anything is downloaded."""

import platform
import sys

from ..errors import UserError
from . import visual_cpp

# The pinned torch has no wheel for an earlier one.
OLDEST_MACOS = 14
VISUAL_CPP_REMEDY = "Install the latest Microsoft Visual C++ Redistributable (x64), then try again."


def require_for_workers() -> None:
    if sys.platform != "win32":
        return
    if not (visual_cpp.system_folder() / "mfplat.dll").exists():
        raise UserError(
            "LDM3D needs Media Foundation, which the N editions of Windows leave out.",
            "In Windows' Settings, open Optional Features, add the Media Feature Pack, and restart.",
        )
    if not visual_cpp.newest():
        raise UserError("This computer's Visual C++ runtime is missing or too old.", VISUAL_CPP_REMEDY)


def require_for_torch() -> None:
    release = platform.mac_ver()[0]
    # Some programs are told 10.16, whatever the release.
    if release and 10 < int(release.partition(".")[0]) < OLDEST_MACOS:
        raise UserError(
            f"The AI runtime needs macOS {OLDEST_MACOS} or later, and this Mac has {release}.",
            "Update macOS in System Settings, under General > Software Update.",
        )
