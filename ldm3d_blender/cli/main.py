"""Running one command, and turning how it ended into a message and an exit code."""

import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..api import setup
from ..errors import Cancelled, UserError
from ..files.names import locale_error
from ..jobs.runner import Runner, Task
from ..settings import MachineSettings
from .parser import make_parser
from .terminal import Terminal

INTERRUPTED = 130
_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


def main(argv: Sequence[str], machine: MachineSettings, program: str = "ldm3d-blender") -> int:
    """`machine` holds the settings that no flag overrides."""
    for stream in (sys.stdout, sys.stderr):
        # Redirected on Windows, they would use a code page that lacks most letters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = make_parser(program).parse_args(argv)
    runner, terminal = Runner(), Terminal()

    def watch(task: Task[None]) -> None:
        terminal.show(task)
        if stops and not task.is_over:
            raise Cancelled

    try:
        machine = MachineSettings.from_values(machine.values() | vars(arguments))
        if "python" not in arguments:
            machine = setup.prefer_runtime(machine)
        with _noting_stops() as stops:
            runner.run(arguments.command(machine, arguments), watch)
    except UserError as error:
        terminal.say(f"Error: {error}")
        return 1
    except UnicodeEncodeError as error:
        terminal.say(f"Error: {locale_error(error.object)}")
        return 1
    except (Cancelled, KeyboardInterrupt):
        terminal.say("Stopped.")
        return INTERRUPTED
    except BrokenPipeError:
        # Its reader, such as `head`, has had enough. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    finally:
        runner.close()
    return 0


@contextmanager
def _noting_stops() -> Iterator[list[int]]:
    """Collects Ctrl+C and its kin, which Blender would otherwise keep to itself.

    Only a second one interrupts: Blender's exporters would report the first as their own failure.
    """
    stops: list[int] = []

    def note(number: int, frame: Any) -> None:
        stops.append(number)
        if len(stops) > 1:
            raise KeyboardInterrupt

    heeded = [each for each in _STOP_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
    before = {each: signal.signal(each, note) for each in heeded}
    try:
        yield stops
    finally:
        for each, handler in before.items():
            signal.signal(each, handler or signal.SIG_DFL)


def run() -> None:
    """The installed command, whose own Python has torch."""
    sys.exit(main(sys.argv[1:], MachineSettings(python=sys.executable)))
