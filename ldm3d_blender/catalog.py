"""The published models, and where their downloads are kept. Blender reads this without the hub client."""

import os
from dataclasses import dataclass
from pathlib import Path

# Written into a model's folder after its last file.
COMPLETE_MARKER = "complete.json"


@dataclass(frozen=True)
class HubModel:
    repo: str
    revision: str
    title: str = ""
    download_bytes: int = 0
    licence: str = ""
    licence_url: str = ""
    # Ends the folder's name in place of the revision.
    folder_suffix: str = ""

    def folder(self, data_folder: Path) -> Path:
        suffix = self.folder_suffix or self.revision[:8]
        return data_folder / "models" / f"{self.repo.replace('/', '--')}-{suffix}"

    def is_downloaded(self, data_folder: Path) -> bool:
        # Path.is_file would raise in a data folder that belongs to someone else.
        return os.access(self.folder(data_folder) / COMPLETE_MARKER, os.R_OK)


@dataclass(frozen=True)
class FileModel:
    """A model that is one file at its makers' address."""

    url: str
    sha256: str
    title: str
    download_bytes: int
    licence: str
    licence_url: str

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]

    def folder(self, data_folder: Path) -> Path:
        return data_folder / "models" / f"{Path(self.file_name).stem}-{self.sha256[:8]}"

    def is_downloaded(self, data_folder: Path) -> bool:
        return os.access(self.folder(data_folder) / self.file_name, os.R_OK)


Published = HubModel | FileModel

_OPEN_RAIL = "CreativeML OpenRAIL-M", "https://huggingface.co/spaces/CompVis/stable-diffusion-license"
_APACHE = "Apache-2.0", "https://www.apache.org/licenses/LICENSE-2.0"

PANO = HubModel(
    "Intel/ldm3d-pano", "8fc3e1177787deb6be2db52a75ead42f0ff62fd8", "LDM3D-pano", 4_270_000_000, *_OPEN_RAIL
)
SR = HubModel(
    "Intel/ldm3d-sr", "6e208e7b2d9ad9ed5bfc1a20ccf998324cf7d961", "LDM3D-SR", 4_270_000_000, *_OPEN_RAIL
)
DEPTH = HubModel(
    "depth-anything/Depth-Anything-V2-Small-hf",
    "5426e4f0f36572d16453bbda7a8389317b1bef99",
    "Depth Anything V2 Small",
    99_000_000,
    *_APACHE,
    # Users already hold this commit under its branch's name.
    folder_suffix="main",
)
OBJECTS = HubModel(
    "facebook/sam2.1-hiera-tiny",
    "de431c4043854a71d8101e17995dfe596bf101a5",
    "Segment Anything 2.1 Tiny",
    156_000_000,
    *_APACHE,
)
FAST = FileModel(
    "https://github.com/xinntao/Real-ESRGAN/releases/download/v0.2.5.0/realesr-general-x4v3.pth",
    "8dc7edb9ac80ccdc30c3a5dca6616509367f05fbc184ad95b731f05bece96292",
    "Real-ESRGAN (Fast upscaler)",
    4_885_111,
    "BSD-3-Clause",
    "https://github.com/xinntao/Real-ESRGAN/blob/master/LICENSE",
)
HUB_MODELS = {"pano": PANO, "sr": SR, "depth": DEPTH, "objects": OBJECTS}
MODELS: dict[str, Published] = {**HUB_MODELS, "fast": FAST}
# What Set Up gets.
DEFAULT_MODELS = "pano", "fast", "objects"
# Their absence stops nothing. It only means this.
OPTIONAL_MODELS = {"fast": "worlds are made at 1K", "objects": "no objects are found"}
