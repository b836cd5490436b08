"""Runs tasks: generators that yield what they wait for, such as a job in a worker.

The same task runs to its end on the command line, or a little at each tick of Blender's timer.
"""

import os
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..errors import Cancelled, UserError
from ..runtime import venv
from ..settings import MachineSettings
from . import work
from .client import Job, Worker
from .protocol import Event, Failed, Finished, Listening, Notice, Preview, Progress, Stopped
from .requests import Request
from .status import Status

T = TypeVar("T")

POLL_SECONDS = 0.05


@dataclass(frozen=True)
class ApplyStep:
    """The task is about to use the open file. If it changes it, that is one undo step called `undo_step`."""

    undo_step: str = ""


@dataclass(frozen=True)
class Pause:
    """The task has nothing to do before `until`, a time of `time.monotonic`."""

    until: float


# A yielded request is answered with its job's result, or raises UserError inside the task.
# Cancelling raises Cancelled there. A task that catches it may still yield notices and apply what is
# finished; a further request raises Cancelled again.
Steps = Generator[Request[Any] | Notice | Progress | ApplyStep | Pause, Any, T]


def chosen_python(machine: MachineSettings) -> str:
    """The Python that the user named in place of the runtime, if any."""
    return machine.python or os.environ.get("LDM3D_PYTHON", "")


class Task(Generic[T]):
    result: T

    def __init__(self, title: str, steps: Steps[T], wants_preview: bool = False) -> None:
        self.title = title
        self.wants_preview = wants_preview
        self.steps = steps
        self.status = Status()
        self.notices: list[str] = []
        self.preview: Path | None = None
        self.listening: Listening | None = None
        self.waiting_for: Request[Any] | ApplyStep | Pause | None = None
        self.job: Job | None = None
        self.error: UserError | None = None
        self.is_cancelled = False
        self.is_over = False

    def waits_for(self, function: Callable[..., Any]) -> bool:
        """`function` comes from `jobs.work`."""
        return isinstance(self.waiting_for, Request) and self.waiting_for.calls(function)

    def resume(self, answer: object = None) -> None:
        """Run the task's own code up to its next wait."""
        # Set first, so that a bug in that code ends the task as well as raising.
        self.is_over, self.waiting_for = True, None
        try:
            step = self.steps.throw(answer) if isinstance(answer, Exception) else self.steps.send(answer)
            while True:
                if isinstance(step, Notice | Progress):
                    self.hear(step)
                    step = next(self.steps)
                elif self.is_cancelled and not isinstance(step, ApplyStep):
                    step = self.steps.throw(Cancelled())
                else:
                    break
            self.is_over, self.waiting_for = False, step
        except StopIteration as end:
            self.result = end.value
        except Cancelled:
            self.is_cancelled = True
        except UserError as error:
            if self.is_cancelled:
                self.notices.append(str(error))
            else:
                self.error = error

    def cancel(self) -> None:
        self.is_cancelled = True
        if self.job:
            self.status.update(Progress("Cancelling"))
            self.job.cancel()
        else:
            self.resume(Cancelled())

    def hear(self, event: Event) -> None:
        match event:
            case Progress() if not self.is_cancelled:
                self.status.update(event)
            case Notice(text):
                self.notices.append(text)
            case Preview(picture):
                self.preview = picture
            case Listening():
                self.listening = event
            case Finished() | Failed() | Stopped():
                self._end_job(event)

    def _end_job(self, ending: Finished | Failed | Stopped) -> None:
        assert self.job and isinstance(self.waiting_for, Request)
        if not self.waiting_for.engine:
            self.job.worker.stop()
        self.job.close()
        self.job = self.preview = self.listening = None
        if self.is_cancelled or isinstance(ending, Stopped):
            self.cancel()
        else:
            self.resume(
                ending.result if isinstance(ending, Finished) else UserError(ending.message, ending.remedy)
            )


class Runner:
    """Owns the tasks and the one engine worker that they take turns in."""

    def __init__(self) -> None:
        self.tasks: list[Task[Any]] = []
        self.engine_last_used = time.monotonic()
        self._engine: Worker | None = None

    @property
    def is_engine_warm(self) -> bool:
        return self._engine is not None and self._engine.is_running

    @property
    def is_engine_busy(self) -> bool:
        return any(task.job and task.job.worker is self._engine for task in self.tasks)

    @property
    def is_installing(self) -> bool:
        return any(task.waits_for(work.setup.install_runtime) for task in self.tasks)

    def start(self, title: str, steps: Steps[T], wants_preview: bool = False) -> Task[T]:
        """Runs the task's first lines at once, so that it sees the scene as it is now."""
        task = Task(title, steps, wants_preview)
        task.resume()
        self.tasks.append(task)
        return task

    def tick(self) -> None:
        """Advance every task that waits for a job, without blocking."""
        if self.is_engine_busy:
            self.engine_last_used = time.monotonic()
        for task in self.tasks:
            for event in task.job.poll() if task.job else ():
                task.hear(event)
            if isinstance(task.waiting_for, Pause) and time.monotonic() >= task.waiting_for.until:
                task.resume()
            if isinstance(task.waiting_for, Request) and not task.job:
                self._begin(task, task.waiting_for)

    def run(self, steps: Steps[T], watch: Callable[[Task[T]], None] = lambda task: None) -> T:
        """Block until the task is over, calling `watch` as it goes. Raises UserError or Cancelled."""
        task = self.start("", steps)
        try:
            watch(task)
            while not task.is_over:
                if isinstance(task.waiting_for, ApplyStep):
                    task.resume()
                else:
                    is_waiting = any(each.job or isinstance(each.waiting_for, Pause) for each in self.tasks)
                    time.sleep(POLL_SECONDS if is_waiting else 0)
                    self.tick()
                watch(task)
        finally:
            self.remove(task)
        if task.error:
            raise task.error
        if task.is_cancelled:
            raise Cancelled
        return task.result

    def release_engine(self) -> None:
        """Free the model's memory, unless a job is using it. Ending the process frees the GPU too."""
        if self._engine and not self.is_engine_busy:
            self._engine.stop()

    def close(self) -> None:
        for task in list(self.tasks):
            self.remove(task)
        self.release_engine()

    def remove(self, task: Task[Any]) -> None:
        """Forget a task, killing its job if it still has one."""
        if task.job:
            task.job.worker.stop()
            task.hear(Stopped())
        task.steps.close()
        self.tasks.remove(task)

    def _begin(self, task: Task[Any], request: Request[Any]) -> None:
        if request.engine and (self.is_engine_busy or self.is_installing):
            task.status.update(Progress("Queued"))
            return
        task.status.update(Progress("Starting"))
        try:
            worker = self._engine_for(request.engine) if request.engine else Worker.beside_caller()
            task.job = Job(replace(request, wants_preview=task.wants_preview), worker)
        except UserError as error:
            task.resume(error)

    def _engine_for(self, machine: MachineSettings) -> Worker:
        if not chosen_python(machine) and venv.state(machine.data_path) != "ready":
            raise UserError(
                "The AI runtime is not set up.", "Press Set Up in the LDM3D panel, or run the setup command."
            )
        python = Path(chosen_python(machine) or venv.python(machine.data_path))
        if not self._engine or self._engine.python != python:
            self.release_engine()
            self._engine = Worker(python)
        return self._engine
