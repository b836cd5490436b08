"""Where things are kept, and what runs them."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from .options import Settings, option, path_option


def expanded(path: str | Path) -> Path:
    """With a leading ~ as the home folder."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on an unknown ~name)


def default_data_folder() -> Path:
    """Short, because torch's paths are long, and outside Blender's folders, which upgrades copy."""
    if chosen := os.environ.get("LDM3D_HOME"):
        return Path(chosen)
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"]) / "ldm3d"
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / "ldm3d"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "ldm3d"


@dataclass(frozen=True)
class MachineSettings(Settings):
    """Where things are kept and what runs them."""

    data_folder: str = path_option(
        "folder", "Data Folder", "Holds the runtime, models and panoramas. Empty: a folder in your profile"
    )
    device: str = option(
        "auto",
        "Device",
        "What runs the models",
        choices={
            "auto": ("Automatic", "The fastest device that passes a self-test"),
            "cuda": ("NVIDIA or AMD", "CUDA or ROCm"),
            "xpu": ("Intel GPU", "Intel Arc"),
            "mps": ("Apple GPU", "Metal on Apple silicon"),
            "cpu": ("CPU", "Works everywhere, but takes minutes"),
        },
    )
    offline: bool = option(False, "Offline", "Never use the network")
    python: str = path_option("file", "Use This Python", "A Python that has torch, in place of the runtime")
    wheels: str = path_option("folder", "Wheel Folder", "Install the runtime from here, with no network")
    pano_folder: str = path_option("folder", "LDM3D-pano", "Your own copy of the model that generates")
    sr_folder: str = path_option("folder", "LDM3D-SR", "Your own copy of the model that upscales")
    depth_folder: str = path_option("folder", "Depth Anything", "Your own copy of the depth estimator")
    objects_folder: str = path_option("folder", "Segment Anything", "Your own copy of the object finder")
    fast_file: str = path_option("file", "Fast Upscaler", "Your own copy of the Fast upscaler's .pth file")

    def model_folder(self, name: str) -> str:
        """The user's own copy of the model that `catalog.MODELS` calls `name`, if any."""
        folders = {"pano": self.pano_folder, "sr": self.sr_folder, "depth": self.depth_folder}
        return (folders | {"objects": self.objects_folder, "fast": self.fast_file})[name]

    @property
    def data_path(self) -> Path:
        return expanded(self.data_folder or default_data_folder()).absolute()
