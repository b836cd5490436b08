"""The job loop: each line of standard input names a job folder."""

import errno
import faulthandler
import inspect
import json
import os
import sys
import traceback
from pathlib import Path

from ..errors import Cancelled, UserError, is_disk_full, write_error
from ..jobs.protocol import Ending, Failed, Finished, JobFolder, Stopped, UnknownRequest, find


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


def _perform(job: JobFolder) -> object:
    # Imported inside the job boundary, so that a missing package is reported like any other failure.
    from .reporter import JobReporter

    request, reporter = job.read_request(), JobReporter(job)
    reporter.wants_preview = request.wants_preview
    if request.engine:
        reporter.progress("Starting the engine")
    function = find(f"worker.{request.function}")
    try:
        given = inspect.signature(function).bind(reporter, *request.arguments, **request.keywords)
    except TypeError as error:
        raise UnknownRequest(f"worker.{request.function}") from error
    return function(*given.args, **given.kwargs)
