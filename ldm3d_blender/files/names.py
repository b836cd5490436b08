"""The file names that a system cannot store."""

import os
import re
import sys
from pathlib import Path

from ..errors import UserError

_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|com[0-9¹²³]|lpt[0-9¹²³]) *(\..*)?", re.IGNORECASE)
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*\x00-\x1f]|[. ]$')


def is_device_name(name: str) -> bool:
    """Whether Windows takes `name` for a device, as it does CON and nul.glb."""
    return bool(_DEVICE.fullmatch(name))


def check_name(path: Path) -> None:
    """Refuse a path that this system would reject, or would store under another name."""
    try:
        os.fsencode(path)
    except UnicodeEncodeError as error:
        raise locale_error(path) from error
    for name in path.parts[bool(path.anchor) :] if sys.platform == "win32" else ():
        if is_device_name(name):
            raise UserError(f"Windows keeps the name {name} for a device.", "Choose another name.")
        if name != ".." and _NOT_ON_WINDOWS.search(name):
            raise UserError(
                f"Windows does not allow the name {name}",
                'Leave out < > : " | ? and *, and any dot or space at its end.',
            )


def locale_error(path: object) -> UserError:
    return UserError(
        f"The name {path} cannot be spelled in this locale's encoding, {sys.getfilesystemencoding()}.",
        "Use a UTF-8 locale, or set PYTHONUTF8=1.",
    )
