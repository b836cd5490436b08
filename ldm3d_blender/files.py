"""Writing files and folders so that a failure leaves nothing half-written."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import write_error


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path, named like `target`, to create as a file or folder; on success it becomes `target`.

    An existing file is replaced. An existing folder with anything in it is not.
    """
    # Beside the target, because a rename is only atomic within one drive.
    scratch = target.parent / f".ldm3d-{secrets.token_hex(4)}.partial"
    try:
        scratch.mkdir(parents=True)
        yield scratch / target.name
        if target.is_dir():
            target.rmdir()
        (scratch / target.name).replace(target)
    except OSError as error:
        raise write_error(error, target) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
