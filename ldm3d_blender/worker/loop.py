"""The job loop: each line of standard input names a job folder."""

import errno
import faulthandler
import json
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from ..errors import Cancelled, UserError, is_disk_full, write_error
from ..files import staged
from ..jobs.protocol import Ending, Failed, Finished, JobFolder, Stopped, UnknownRequest
from ..jobs.requests import Edit
from ..jobs.requests.generating import Generate
from ..panorama import library


def serve() -> None:
    faulthandler.enable()
    for line in sys.stdin.buffer:
        job = JobFolder(Path(json.loads(line)))
        with job.log.open("ab") as log:
            _send_output_to(log.fileno())
        ending = _run(job)
        # Windows cannot delete a folder whose log is open.
        with Path(os.devnull).open("wb") as nowhere:
            _send_output_to(nowhere.fileno())
        job.append(ending)


def _send_output_to(descriptor: int) -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
        os.dup2(descriptor, stream.fileno())


def _run(job: JobFolder) -> Ending:
    try:
        return Finished(_perform(job))
    except Cancelled:
        return Stopped()
    except UserError as error:
        return Failed(error.message, error.remedy)
    except UnknownRequest as error:
        return Failed(
            f"The background process does not know the request {error}.",
            "If LDM3D was just updated, restart Blender.",
            is_fault=True,
        )
    except MemoryError:
        return Failed(
            "Memory ran out.", "Close other programs or choose a smaller size, then try again.", True
        )
    except ModuleNotFoundError as error:
        return Failed(
            f"The Python at {sys.executable} lacks the package {error.name}.",
            "Install it there, or clear Use This Python and LDM3D_PYTHON and press Set Up.",
        )
    except Exception as error:  # noqa: BLE001 - the job boundary: the owner must hear of every failure
        if isinstance(error, OSError) and (error.errno == errno.ENOSPC or is_disk_full(job.path)):
            advice = write_error(error, error.filename or job.path)
            return Failed(advice.message, advice.remedy)
        traceback.print_exc()
        return Failed(
            f"Something went wrong: {type(error).__name__}: {error}",
            f"Try again. If it repeats, report it with the log at {job.log}",
            is_fault=True,
        )


def _perform(job: JobFolder) -> dict[str, str]:
    # Imported inside the job boundary, so that a missing package is reported like any other failure.
    from .reporter import JobReporter

    request, reporter = job.read_request(), JobReporter(job)
    if not find_spec(f".{request.subject}", __package__):
        raise UnknownRequest(f"{request.subject}.{type(request).__name__}")
    perform: Callable[..., dict[str, str]] = import_module(f".{request.subject}", __package__).perform
    if not isinstance(request, Generate | Edit):
        return perform(request, reporter)
    # These take minutes, in which the place for their panorama may be taken.
    with staged(request.output, rescue=partial(library.keep, request.machine.data_path)) as output:
        return perform(replace(request, output=output), reporter)
