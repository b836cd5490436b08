"""Running one command, and turning how it ended into a message and an exit code."""

import signal
import sys
from collections.abc import Sequence

from ..errors import Cancelled, UserError
from ..jobs.runner import Runner
from ..settings import MachineSettings
from .parser import make_parser
from .terminal import Terminal

INTERRUPTED = 130


def main(argv: Sequence[str], machine: MachineSettings, program: str = "ldm3d-blender") -> int:
    """`machine` holds the settings that no flag overrides."""
    arguments = make_parser(program).parse_args(argv)
    runner, terminal = Runner(), Terminal()

    try:
        machine = MachineSettings.from_values(machine.values() | vars(arguments))
        runner.run(arguments.command(machine, arguments), terminal.show)
    except UserError as error:
        terminal.say(f"Error: {error}")
        return 1
    except (Cancelled, KeyboardInterrupt):
        terminal.say("Stopped.")
        return INTERRUPTED
    finally:
        runner.close()
    return 0


def run() -> None:
    """The installed command, whose own Python has torch."""
    # So that being terminated clears up as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main(sys.argv[1:], MachineSettings(python=sys.executable)))
