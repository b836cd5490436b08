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

    def folder(self, data_folder: Path) -> Path:
        return data_folder / "models" / f"{self.repo.replace('/', '--')}-{self.revision[:8]}"

    def is_downloaded(self, data_folder: Path) -> bool:
        # Path.is_file would raise in a data folder that belongs to someone else.
        return os.access(self.folder(data_folder) / COMPLETE_MARKER, os.R_OK)


_OPEN_RAIL = "CreativeML OpenRAIL-M", "https://huggingface.co/spaces/CompVis/stable-diffusion-license"

PANO = HubModel(
    "Intel/ldm3d-pano", "8fc3e1177787deb6be2db52a75ead42f0ff62fd8", "LDM3D-pano", 4_270_000_000, *_OPEN_RAIL
)
SR = HubModel(
    "Intel/ldm3d-sr", "6e208e7b2d9ad9ed5bfc1a20ccf998324cf7d961", "LDM3D-SR", 4_270_000_000, *_OPEN_RAIL
)
DEPTH = HubModel(
    "depth-anything/Depth-Anything-V2-Small-hf",
    "main",
    "Depth Anything V2 Small",
    99_000_000,
    "Apache-2.0",
    "https://www.apache.org/licenses/LICENSE-2.0",
)
MODELS = {"pano": PANO, "sr": SR, "depth": DEPTH}
