"""Command-line flags made from the settings classes."""

import argparse
from collections.abc import Callable, Collection
from typing import NamedTuple, TypeVar

from ..jobs.runner import Steps
from ..settings import MachineSettings
from ..settings.options import Settings

S = TypeVar("S", bound=Settings)


class Command(NamedTuple):
    name: str
    summary: str
    task: Callable[[MachineSettings, argparse.Namespace], Steps[None]]
    flags: tuple[Callable[[argparse.ArgumentParser], None], ...] = ()


def add_flags(
    parser: argparse.ArgumentParser, title: str, settings: type[Settings], without: Collection[str] = ()
) -> None:
    group = parser.add_argument_group(title)
    for name, option in settings.options():
        if name in without:
            continue
        flag, text = "--" + name.replace("_", "-"), option.help.replace("%", "%%")
        if isinstance(option.default, bool):
            action = argparse.BooleanOptionalAction if option.default else "store_true"
            group.add_argument(flag, action=action, default=argparse.SUPPRESS, help=text)
        else:
            group.add_argument(
                flag,
                type=type(option.default),
                choices=option.choices and list(option.choices),
                default=argparse.SUPPRESS,
                help=text if option.default == "" else f"{text} (default: {option.default})",
            )


def read(settings: type[S], arguments: argparse.Namespace) -> S:
    """Flags that were not given are absent from `arguments`, so their settings keep their defaults."""
    return settings.from_values(vars(arguments))
