"""The Python that the runtime's environment is made from: Blender's own, or a copy where that is sealed."""

import shutil
import sys
from pathlib import Path

from ..files import staged
from ..progress import Reporter
from . import visual_cpp


def is_sealed() -> bool:
    """Only Blender itself may start the Python of a Microsoft Store Blender, so uv cannot."""
    return "windowsapps" in (part.lower() for part in Path(sys.prefix).parts)


def usable(copy: Path, reporter: Reporter) -> Path:
    """This Python's program, or if it is sealed, that of a copy without Blender's packages in `copy`."""
    if not is_sealed():
        return Path(sys.executable)

    def copy_file(source: str, target: str) -> None:
        reporter.progress("Copying Blender's Python")
        # The contents only: the permissions are what seals it.
        shutil.copyfile(source, target)

    program = Path(sys.executable).relative_to(sys.prefix)
    if not copy.exists():
        with staged(copy) as partial:
            ignored = shutil.ignore_patterns("site-packages", "__pycache__")
            shutil.copytree(sys.prefix, partial, ignore=ignored, copy_function=copy_file)
            (partial / program).chmod(0o755)
            # The copy may not load Blender's own.
            if libraries := visual_cpp.blenders_folder():
                for library in libraries.glob("*140*.dll"):
                    copy_file(str(library), str((partial / program).with_name(library.name)))
    return copy / program
