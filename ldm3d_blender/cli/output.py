"""What -o names: a world file, or else a panorama folder."""

import contextlib
import io
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..api import panoramas
from ..errors import UserError
from ..files import check_writable, staged
from ..jobs.protocol import Notice
from ..jobs.runner import Steps
from ..panorama import store
from ..settings import ExportSettings, MeshSettings
from ..settings.building import ShapeSettings
from .flags import add_flags, read
from .source import is_folder

WORLD_SUFFIXES = (".glb", ".usdz", ".blend")
# A name with one of these asks for a file. Any other may be a folder's, such as room.v2 or hall.final.
_OTHER_FORMATS = (
    "gltf fbx obj usd usda usdc abc dae ply stl 3ds x3d vrm unitypackage tscn splat "
    "png jpg jpeg webp avif heic jxl tif tiff tga bmp gif exr hdr dds ktx ktx2 psd "
    "mp4 mov webm mkv html htm json npy npz txt pdf zip"
)


@dataclass(frozen=True)
class Output:
    """`mesh_flags` holds only the mesh settings that the user gave; the rest depend on the kind of file.

    With `solve`, the panorama's stored shape is set aside for a new one.
    """

    path: Path
    export: ExportSettings
    mesh_flags: dict[str, Any]
    overwrite: bool = False
    solve: ShapeSettings | None = None

    @property
    def is_world(self) -> bool:
        return self.path.suffix.lower() in WORLD_SUFFIXES

    def check(self) -> None:
        """Refuse before any work is done."""
        self.check_format()
        check_writable(self.path)
        if self.is_world:
            self.check_for_blender(self.path)
        if self.is_world and self.path.is_dir():
            raise UserError(f"{self.path} is a folder.", "Choose another name.")
        if self.is_world and self.path.exists() and not self.overwrite:
            raise UserError(f"{self.path} already exists.", "Choose another name, or add --overwrite.")
        if not self.is_world and (self.path.is_file() or any(self.path.glob("*"))):
            raise UserError(
                f"{self.path} already exists.", "A panorama folder is never changed: name a new one."
            )
        if not self.is_world and self.path.exists() and _is_fixed(self.path):
            raise UserError(
                f"{self.path.absolute()} cannot itself become a panorama folder.",
                f"Name a new folder inside it, such as {self.path / 'panorama'}",
            )

    def check_format(self) -> None:
        suffix = self.path.suffix.lower()
        if suffix[1:] in _OTHER_FORMATS.split() and not is_folder(self.path):
            raise UserError(
                f"Cannot write {suffix} files.",
                f"Give -o a name that ends in {', '.join(WORLD_SUFFIXES)}; or one with no ending, "
                "for a folder that holds color.png and depth.png.",
            )

    @staticmethod
    def check_for_blender(path: Path) -> None:
        """Blender spells every path in UTF-8, whatever the locale."""
        if os.fsencode(path.absolute()) != str(path.absolute()).encode(errors="replace"):
            raise UserError(
                f"Blender cannot use {path.absolute()}, whose name is not stored as UTF-8.",
                "Rename it, or use a UTF-8 locale.",
            )

    @property
    def folder(self) -> Path | None:
        """Where a task should put its panorama; one that is not yet the output goes into the history."""
        return None if self.is_world or self.solve else self.path

    def write_from(self, folder: Path) -> Steps[None]:
        """Make the output from a panorama folder, unless it is that folder."""
        if self.is_world:
            with staged(self.path, self.overwrite) as partial:
                yield from self.write_world(folder, partial)
        elif self.solve:
            yield from panoramas.solve(folder, self.solve, self.path)
        elif folder != self.path:
            store.copy(folder, self.path)
        yield Notice(f"Wrote {self.path}")

    def write_world(self, folder: Path, path: Path) -> Steps[None]:
        # Imported here: bpy takes a second to load, and a panorama folder does without it.
        from ..api import worlds

        is_blend = path.suffix.lower() == ".blend"
        yield from self.write_scene(
            lambda settings: worlds.add(folder, settings, prepare=is_blend, solve=self.solve), path, is_blend
        )

    def write_scene(
        self, fill: Callable[[MeshSettings], Steps[object]], path: Path, startup: bool = False
    ) -> Steps[None]:
        """Write the worlds that the task `fill` adds to an empty file, or to Blender's `startup` one."""
        from ..api import worlds
        from ..scene.export import writer
        from ..scene.world import destination

        with quiet():
            destination.start_file(empty=not startup)
        if path.suffix.lower() == ".blend":
            yield from fill(replace(worlds.SPHERE, **self.mesh_flags))
            with quiet():
                writer.save_blend(path)
            return
        settings = MeshSettings.from_values(
            {"triangles": writer.world_triangles(self.export)} | self.mesh_flags
        )
        yield from fill(settings)
        with quiet():
            report = yield from worlds.export(path, self.export, None)
        yield Notice("\n  ".join(report.lines()))


def _is_fixed(folder: Path) -> bool:
    """Whether an empty folder cannot be replaced by the finished one."""
    return folder.is_symlink() or os.path.ismount(folder) or folder.samefile(Path.cwd())


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Blender logs every step of a load or an export, partly from C, so the descriptor is redirected."""
    sys.stdout.flush()
    saved = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere, contextlib.redirect_stdout(io.StringIO()):
            os.dup2(nowhere.fileno(), 1)
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def output_flags(parser: ArgumentParser) -> None:
    text = "a world (.glb, .usdz or .blend), or else a new panorama folder"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=text)
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it is a world file")
    add_flags(parser, "shape", ShapeSettings)
    add_flags(parser, "mesh (triangles follow --target; a .blend gets the sphere)", MeshSettings)
    add_flags(parser, "export", ExportSettings, without={"selected_only"})


def read_output(arguments: Namespace) -> Output:
    mesh_flags = {name: getattr(arguments, name) for name, _ in MeshSettings.options() if name in arguments}
    MeshSettings.from_values(mesh_flags)
    solve = read(ShapeSettings, arguments) if "place" in arguments else None
    return Output(arguments.output, read(ExportSettings, arguments), mesh_flags, arguments.overwrite, solve)


def checked_output(arguments: Namespace) -> Output:
    output = read_output(arguments)
    output.check()
    return output


def write_made(output: Output, folder: Path) -> Steps[None]:
    """Write the result of a task, and tell its seed if it has one."""
    settings = store.read_record(folder).origin.settings
    if "seed" in settings:
        kept = f" The panorama is kept in {folder}" if folder != output.path else ""
        yield Notice(f"Seed {settings['seed']}.{kept}")
    yield from output.write_from(folder)
