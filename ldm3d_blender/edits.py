"""Every way to make a panorama from another. `api.panoramas.edit` runs them all.

A new edit needs its settings, its pipeline, a line here and its button. One that is among `ONE_CLICK` gets
its operator and its command from that line.
"""

from dataclasses import dataclass
from typing import Literal

from .settings import EstimateSettings, RemixSettings, RepaintSettings, UpscaleSettings
from .settings.options import Settings
from .settings.repairing import PoleSettings, SeamSettings

# size: the same picture, larger. region: part of it. color: all the colour, and no depth.
# depth: all the depth, and no colour. all: both. objects: neither, only the objects that are known.
Extent = Literal["size", "region", "color", "depth", "all", "objects"]


@dataclass(frozen=True)
class Edit:
    """
    name      the result's `Origin.operation`
    changes   decides what the result inherits; see `panorama.inheritance`
    pipeline  a function's dotted path in this package. It takes a `Source`, the settings, the machine's
              settings and a reporter, and returns an `Rgbd`
    models    as `catalog.MODELS` names them. With none, the pipeline runs with no runtime
    fallback  a pipeline that needs no model, for when that is absent or the setting `inpaint` is off
    """

    name: str
    label: str
    summary: str
    settings: type[Settings]
    changes: Extent
    pipeline: str
    models: tuple[str, ...] = ("pano",)
    fallback: str = ""


REMIX = Edit(
    "remix",
    "Remix",
    "Rework a panorama with a new prompt",
    RemixSettings,
    "all",
    "engine.pipelines.img2img.run",
)
REPAINT = Edit(
    "repaint",
    "Repaint",
    "Change one region of a panorama",
    RepaintSettings,
    "region",
    "engine.pipelines.inpaint.run",
)
UPSCALE = Edit(
    "upscale",
    "Upscale",
    "Enlarge a panorama or a flat pair",
    UpscaleSettings,
    "size",
    "worker.upscaling.upscale_panorama",
    ("fast", "sr"),
)
ESTIMATE_DEPTH = Edit(
    "estimate",
    "Estimate Depth",
    "Estimate depth from the colour",
    EstimateSettings,
    "depth",
    "engine.pipelines.depth_estimation.run",
    ("depth",),
)
FIND_OBJECTS = Edit(
    "find_objects",
    "Find Objects",
    "Find the furniture, and solve the shape again with it",
    Settings,
    "objects",
    "engine.pipelines.segmentation.run",
    ("objects",),
)
REMOVE = Edit(
    "remove",
    "Remove",
    "Take an object and its shadow out of a panorama",
    Settings,
    "region",
    "panorama.objects.removal.run",
    (),
)
FIX_SEAM = Edit(
    "fix_seam",
    "Fix Seam",
    "Remove the line where the picture's edges meet, behind you",
    SeamSettings,
    "region",
    "engine.pipelines.repair.run_seam",
    fallback="panorama.repairs.seam_blend.run",
)
FIX_FLOOR = Edit(
    "fix_floor",
    "Fix Floor",
    "Repaint the spot underfoot, to remove a pinch or a tripod",
    PoleSettings,
    "region",
    "engine.pipelines.repair.run_floor",
)
FIX_SKY = Edit(
    "fix_sky",
    "Fix Sky",
    "Repaint the sky or ceiling overhead, to remove a pinch",
    PoleSettings,
    "region",
    "engine.pipelines.repair.run_sky",
)

ONE_CLICK = FIX_SEAM, FIX_FLOOR, FIX_SKY
