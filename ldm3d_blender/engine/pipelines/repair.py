"""Fix Seam, Fix Floor and Fix Sky: inpainting that changes the colour alone, and needs no prompt."""

from dataclasses import replace

import numpy as np

from ...imaging.arrays import Floats
from ...imaging.fill import push_pull
from ...imaging.filters import smoothstep
from ...imaging.resample import bilinear, resize
from ...panorama.rgbd import Rgbd
from ...panorama.sampling import sample
from ...panorama.shape.distances import Shape, sky_mask
from ...panorama.shape.dome import DOME_RADIUS
from ...panorama.shape.tangent_views import View
from ...panorama.source import Source
from ...panorama.sphere import direction, latitudes, longitudes
from ...progress import Reporter
from ...settings import MachineSettings, RepaintSettings
from ...settings.repairing import PoleSettings, RepairSettings, SeamSettings
from ..models.cache import ModelCache
from ..models.warm import warm_models
from ..sampling.schedule import resolved
from .img2img import SHAPE, color_planes
from .inpaint import blend_color, inpainted, repaint, sharpened

# Degrees of longitude either side of the seam: room for the model to finish what the edges cut off.
SEAM_REACH = 9
FEATHER = 5
# Pixels across a pole's 90° view: the size of the photos that LDM3D learnt from.
SIDE = 512
# These name no place, which would tempt the model to draw all of one in the disc.
FLOOR = "photo looking straight down at the bare ground, even texture"
SKY = "photo looking straight up at the open sky"
CEILING = "photo looking straight up at a plain ceiling"
EITHER = "photo looking straight up"
UNWANTED = "tripod, feet, people, text, logo, circle, swirl, starburst, fisheye"


def run_seam(source: Source, settings: SeamSettings, machine: MachineSettings, reporter: Reporter) -> Rgbd:
    return fix_seam(source.rgbd, source.shape, settings, warm_models(machine), reporter)


def run_floor(source: Source, settings: PoleSettings, machine: MachineSettings, reporter: Reporter) -> Rgbd:
    return fix_pole(source.rgbd, source.shape, False, settings, warm_models(machine), reporter)


def run_sky(source: Source, settings: PoleSettings, machine: MachineSettings, reporter: Reporter) -> Rgbd:
    return fix_pole(source.rgbd, source.shape, True, settings, warm_models(machine), reporter)


def fix_seam(
    source: Rgbd, shape: Shape, settings: SeamSettings, models: ModelCache, reporter: Reporter
) -> Rgbd:
    """Repaints a strip from pole to pole, with the model held to `shape`."""
    strip = np.broadcast_to(abs(longitudes(SHAPE[1])) > np.radians(180 - SEAM_REACH), SHAPE)
    place = source.facts.prompt or "a place"
    return repaint(source, strip.astype(np.float32), _repainting(settings, place), models, reporter, shape)


def fix_pole(
    source: Rgbd,
    shape: Shape,
    is_zenith: bool,
    settings: PoleSettings,
    models: ModelCache,
    reporter: Reporter,
) -> Rgbd:
    """Repaints a disc about a pole in a perspective view, where it has no pinch, and projects it back."""
    reporter.progress("Preparing")
    view, (height, width) = View(0, 90 if is_zenith else -90), source.color.shape[:2]
    view_rays = view.rays(SIDE)
    lengths = np.linalg.norm(view_rays, axis=-1)
    region = _share(1 / lengths, settings)
    distance = sample(shape.distance, view_rays)
    # Disparity along the axis, as for any photo. A level floor has no contrast, and is shown as mid-grey.
    disparity = lengths / distance
    depth = np.where(sky_mask(distance), np.float32(0), disparity / (2 * np.median(disparity)))
    planes = [*(sample(each, view_rays) for each in color_planes(source, (2 * SIDE, 4 * SIDE))), depth]
    # Even the noisiest step lets a dark tripod show through, so it is taken out first.
    old = np.stack([push_pull(plane, region < 1, "none", relax=8) for plane in planes]).clip(0, 1)

    how = _repainting(settings, _overhead(float(np.median(distance[region > 0]))) if is_zenith else FLOOR)
    how = replace(how, seamless=False)
    if not settings.prompt.strip():
        # Our prompt knows less of what belongs there than the surroundings do, and must not outweigh them.
        how = replace(how, negative_prompt=UNWANTED, guidance=max(how.guidance / 2, 1), strength=0.75)
    new, origin = inpainted(old, region, how, models, reporter, is_flat=True)
    # At the middle of the view, this many pixels are as fine as the panorama's.
    needed = width / np.pi
    planes = sharpened(new, region, needed / SIDE, how, models, reporter)

    reporter.progress("Blending")
    shares = _share(np.sin(latitudes(height)) * (1 if is_zenith else -1), settings)
    rows = np.flatnonzero(shares)
    rays = direction(longitudes(width), latitudes(height)[rows, None])
    right, down, forward = (rays @ axis for axis in view.axes)
    # Twice as fine as needed, so that bilinear sampling neither blurs nor aliases much.
    side = min(round(2 * needed), 2 * len(planes[0]))
    x, y = ((each / forward + 1) * side / 2 for each in (right, down))
    cap = (bilinear(resize(plane, (side, side), "none"), x, y) for plane in planes[:3])
    color = source.color.copy()
    color[rows] = blend_color(color[rows], cap, np.broadcast_to(shares[rows, None], x.shape), reporter)
    return replace(source, color=color, origin=origin)


def _overhead(metres: float) -> str:
    """A dome, or anything as high, may be a sky or a roof. The model then goes by the picture."""
    return SKY if sky_mask(metres) else EITHER if metres > DOME_RADIUS / 2 else CEILING


def _share(cosines: Floats, settings: PoleSettings) -> Floats:
    """How much is replaced, from the cosines of the angles to the pole."""
    radius = settings.across / 2
    return smoothstep(np.degrees(np.arccos(cosines.clip(-1, 1))), radius + FEATHER, radius)


def _repainting(settings: RepairSettings, prompt: str) -> RepaintSettings:
    chosen = {"prompt": settings.prompt.strip() or prompt, "feather": FEATHER}
    return RepaintSettings.from_values(resolved(settings).values() | chosen)
