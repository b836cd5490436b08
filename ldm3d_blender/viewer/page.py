"""The files that make up the WebXR page, for the preview server and for a static host."""

import shutil
from pathlib import Path

THREE_FILES = (
    "build/three.module.js",
    "build/three.core.js",
    "examples/jsm/loaders/GLTFLoader.js",
    "examples/jsm/utils/BufferGeometryUtils.js",
    "examples/jsm/utils/SkeletonUtils.js",
    "LICENSE",
)


def vendor_three(node_modules: Path, destination: Path) -> None:
    """Copy the part of three.js that the page loads, with its licence, into the folder `destination`."""
    for name in THREE_FILES:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(node_modules / "three" / name, destination / name)
