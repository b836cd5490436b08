"""Starts a worker: python -I launch.py OWNER_PID [LIBRARY_FOLDER ...].

The package is loaded by path, so the worker runs the installed extension's code under any Python.
"""

import importlib
import importlib.util
import sys
from pathlib import Path

NAME = "ldm3d_blender"


def main() -> None:
    owner, *libraries = sys.argv[1:]
    sys.path[:0] = [folder for folder in libraries if folder not in sys.path]
    spec = importlib.util.spec_from_file_location(NAME, Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules[NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[NAME])
    importlib.import_module(f"{NAME}.jobs.priority").lower_priority()
    importlib.import_module(f"{NAME}.jobs.watchdog").end_with(int(owner))
    importlib.import_module(f"{NAME}.runtime.visual_cpp").load()
    importlib.import_module(f"{NAME}.worker.loop").serve()


if __name__ == "__main__":
    main()
