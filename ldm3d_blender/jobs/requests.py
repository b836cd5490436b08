"""What a worker can be asked to do. Each request names the files that its results go to."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from ..settings import (
    EstimateSettings,
    GenerateSettings,
    ImportSettings,
    MachineSettings,
    MeshSettings,
    PreviewSettings,
    RemixSettings,
    RepaintSettings,
    UpscaleSettings,
)


@dataclass(frozen=True)
class Request:
    """Runs in a process of its own under the caller's Python, so it works with no runtime."""


@dataclass(frozen=True)
class EngineRequest(Request):
    """Needs torch. These take turns in one worker, which keeps its model warm."""

    machine: MachineSettings


@dataclass(frozen=True)
class InstallRuntime(Request):
    machine: MachineSettings


@dataclass(frozen=True)
class RemoveDownloads(Request):
    machine: MachineSettings
    models_too: bool


@dataclass(frozen=True)
class InputFile:
    """For formats that Pillow cannot read, Blender has decoded `pixels`, an .npy, and supplies an `exr`."""

    path: Path
    pixels: Path | None = None
    exr: Path | None = None


@dataclass(frozen=True)
class Import(Request):
    color: InputFile
    depth: InputFile | None
    settings: ImportSettings
    allow_flat: bool
    output: Path


@dataclass(frozen=True)
class BuildMesh(Request):
    source: Path
    settings: MeshSettings
    mesh_output: Path
    depth_view_output: Path


@dataclass(frozen=True)
class Serve(Request):
    """Runs until cancelled. Once it listens, it writes `qr_output` and reports its address."""

    export: Path
    settings: PreviewSettings
    certificate_folder: Path
    qr_output: Path


@dataclass(frozen=True)
class ForwardOverUsb(Request):
    port: int


@dataclass(frozen=True)
class Download(EngineRequest):
    model: str


@dataclass(frozen=True)
class DescribeDevice(EngineRequest):
    pass


@dataclass(frozen=True)
class Verify(EngineRequest):
    model: str


@dataclass(frozen=True)
class Generate(EngineRequest):
    settings: GenerateSettings
    output: Path
    live_preview: bool


@dataclass(frozen=True)
class Edit(EngineRequest):
    """Makes the panorama folder `output` from the folder `source`."""

    source: Path
    output: Path


@dataclass(frozen=True)
class Remix(Edit):
    settings: RemixSettings
    live_preview: bool


@dataclass(frozen=True)
class Region:
    """A picture whose white is to change; without one, a disc around a direction, in degrees."""

    mask: Path | None = None
    right: float = 0.0
    up: float = 0.0
    width: float = 60.0

    def __post_init__(self) -> None:
        if not (abs(self.right) <= 360 and abs(self.up) <= 90 and 0 < self.width <= 360):
            raise UserError(
                "The look is out of range.", "Give degrees: right within ±360, up ±90, width up to 360."
            )


@dataclass(frozen=True)
class Repaint(Edit):
    settings: RepaintSettings
    region: Region
    live_preview: bool


@dataclass(frozen=True)
class EstimateDepth(Edit):
    settings: EstimateSettings


@dataclass(frozen=True)
class Upscale(Edit):
    settings: UpscaleSettings


@dataclass(frozen=True)
class UpscaleTexture(EngineRequest):
    """`source` is an .npz of float `color` and, where there is a partner, `depth`.

    The folder `output` gets each as a .png, and also as an .npy if it is among `floats`.
    """

    source: Path
    output: Path
    settings: UpscaleSettings
    floats: list[str]
