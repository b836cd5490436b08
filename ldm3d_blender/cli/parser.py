"""The parser for all the commands."""

from argparse import ArgumentParser

from ..settings import MachineSettings
from .commands import (
    building,
    capturing,
    exporting,
    generating,
    removing,
    repairing,
    setup,
    upscaling,
    viewing,
    viewpoints,
)
from .flags import add_flags

_SUBJECTS = (
    generating,
    removing,
    repairing,
    building,
    capturing,
    viewpoints,
    upscaling,
    exporting,
    viewing,
    setup,
)


def make_parser(program: str) -> ArgumentParser:
    root = ArgumentParser(program, description="From a prompt to a 360° world for Blender and VR headsets.")
    subparsers = root.add_subparsers(required=True, metavar="COMMAND")
    for command in (command for subject in _SUBJECTS for command in subject.COMMANDS):
        parser = subparsers.add_parser(command.name, help=command.summary, description=command.summary)
        parser.set_defaults(command=command.task)
        for add in command.flags:
            add(parser)
        add_flags(parser, "this machine", MachineSettings)
    return root
