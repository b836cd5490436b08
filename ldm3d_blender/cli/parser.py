"""The commands and their flags."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from .. import settings
from ..catalog import MODELS
from ..jobs.runner import Steps
from . import commands, tools
from .flags import add_flags

Command = Callable[[settings.MachineSettings, Namespace], Steps[None]]


def make_parser(program: str) -> ArgumentParser:
    root = ArgumentParser(program, description="From a prompt to a 360° world for Blender and VR headsets.")
    subparsers = root.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: Command, summary: str, *parts: Callable[[ArgumentParser], None]) -> None:
        parser = subparsers.add_parser(name, help=summary, description=summary)
        parser.set_defaults(command=command)
        for part in parts:
            part(parser)
        add_flags(parser, "this machine", settings.MachineSettings)

    add("generate", commands.generate, "Make a world from a prompt", _generate, _output)
    add("build", commands.build, "Make a world from a panorama", _source, _estimate, _output)
    add("upscale", commands.upscale, "Enlarge a panorama or a flat pair", _source, _upscale, _output)
    add("remix", commands.remix, "Rework a panorama with a new prompt", _remix, _source, _output)
    add("repaint", commands.repaint, "Change one region of a panorama", _repaint, _source, _output)
    add("example", commands.example, "Write the example world; needs no model", _output)
    add("view", tools.view, "Show a .glb in a browser or a headset", _view)
    add("history", tools.history, "List the panoramas made on this machine")
    add("setup", tools.set_up, "Get the runtime and the models ahead of time", _setup)
    add("doctor", tools.doctor, "Report the runtime, the device and the models", _doctor)
    return root


def _output(parser: ArgumentParser) -> None:
    text = "a world (.glb, .usdz or .blend), or else a new panorama folder"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=text)
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it is a world file")
    add_flags(parser, "mesh (triangles follow --target; a .blend gets the sphere)", settings.MeshSettings)
    add_flags(parser, "export", settings.ExportSettings, without={"selected_only"})


def _source(parser: ArgumentParser) -> None:
    parser.add_argument("color", type=Path, metavar="COLOR", help="a picture, or a panorama folder")
    parser.add_argument("depth", type=Path, metavar="DEPTH", nargs="?", help="its depth map")
    add_flags(parser, "reading the pictures", settings.ImportSettings)


def _generate(parser: ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", nargs="?", help="the place to make")
    add_flags(parser, "generating", settings.GenerateSettings, without={"prompt"})
    add_flags(parser, "size", settings.ResolutionSettings)
    many = parser.add_argument_group("many at once; OUT is then a folder, and a rerun skips finished ones")
    many.add_argument("--prompts", type=Path, metavar="FILE", help="UTF-8 text, one prompt a line")
    many.add_argument("--variations", type=int, default=SUPPRESS, metavar="N", help="seeds for each prompt")
    many.add_argument("--glb", action="store_true", help="also write a world beside each panorama folder")


def _estimate(parser: ArgumentParser) -> None:
    text = "estimate the depth from the colour, downloading Depth Anything if need be"
    parser.add_argument("--estimate", action="store_true", help=text)
    add_flags(parser, "estimating depth", settings.EstimateSettings)


def _upscale(parser: ArgumentParser) -> None:
    add_flags(parser, "upscaling", settings.UpscaleSettings)


def _remix(parser: ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", help="what the place should become")
    add_flags(parser, "remixing", settings.RemixSettings, without={"prompt"})


def _repaint(parser: ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", help="the place, as it should be afterwards")
    region = parser.add_mutually_exclusive_group(required=True)
    region.add_argument("--mask", type=Path, help="a picture, white where the panorama should change")
    text = "a disc, in degrees from straight ahead"
    region.add_argument("--look", type=float, nargs=3, metavar=("RIGHT", "UP", "WIDTH"), help=text)
    add_flags(parser, "repainting", settings.RepaintSettings, without={"prompt"})


def _view(parser: ArgumentParser) -> None:
    parser.add_argument("world", type=Path, metavar="WORLD.glb")
    text = "write the page and the world for a static host, and serve nothing"
    parser.add_argument("--web-folder", type=Path, metavar="FOLDER", help=text)
    add_flags(parser, "serving", settings.PreviewSettings)


def _setup(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--download", nargs="+", choices=list(MODELS), help="the models to get (default: pano)"
    )


def _doctor(parser: ArgumentParser) -> None:
    text = "run Intel/ldm3d-4c (a 4.3 GB download) and compare with its published figures"
    parser.add_argument("--verify", action="store_true", help=text)
    parser.add_argument("--model", default="", help="a folder that holds Intel/ldm3d-4c")
