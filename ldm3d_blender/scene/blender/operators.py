"""Running an operator of Blender's that writes a file, and turning its failure into advice."""

import errno
import io
import os
import sys
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from ...errors import UserError


def write_file(operator: Any, path: Path, **options: object) -> None:
    """A full disk raises OSError, as it does in any other write."""
    failed, remedy = f"Blender could not write {path.name}", "The system console shows more."
    console = io.StringIO()
    try:
        with redirect_stderr(console):
            operator(filepath=str(path), **options)
    except RuntimeError as error:
        if (full := os.strerror(errno.ENOSPC)) in str(error):
            # Not a bug, so the exporter's traceback would only hide the advice.
            console.truncate(0)
            raise OSError(errno.ENOSPC, full) from error
        # A failed Python operator reports its whole traceback, which ends with the cause and a location.
        lines = [
            each for each in str(error).splitlines() if each.strip() and not each.startswith("Location:")
        ]
        raise UserError(f"{failed}: {lines[-1].strip().rstrip('.')}.", remedy) from error
    finally:
        sys.stderr.write(console.getvalue())
    if not path.is_file():
        raise UserError(f"{failed}.", remedy)
