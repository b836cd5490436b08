"""Repairing a panorama's seam and poles. Only the colour changes."""

from dataclasses import replace

from ..jobs.requests.repairing import BlendSeam, InpaintPole, InpaintSeam
from ..panorama import store
from ..panorama.repairs.seam_blend import blend_seam, has_seam
from ..panorama.rgbd import Origin, Rgbd
from .reporter import JobReporter
from .results import save_repaint, shape_as_built
from .warm_engine import models_for


def perform(request: BlendSeam | InpaintSeam | InpaintPole, reporter: JobReporter) -> dict[str, str]:
    source = store.load(request.source)
    was = source.origin
    if isinstance(request, BlendSeam):
        reporter.progress("Blending the seam")
        origin = Origin(settings={"upscaler": was.settings.get("upscaler", "")})
        is_blended = has_seam(source.color)
        made = replace(source, color=blend_seam(source.color) if is_blended else source.color, origin=origin)
        reporter.notice(
            "The seam was blended away, with no model."
            if is_blended
            else "The edges meet already, so nothing changed."
        )
    else:
        made = _inpainted(request, source, reporter)
    origin = replace(
        made.origin,
        # A dome is still in want of depth.
        operation="dome" if was.operation == "dome" else "repaint",
        title=was.title,
        prompt=was.prompt,
        settings=made.origin.settings
        | {"repair": request.pole if isinstance(request, InpaintPole) else "seam"},
    )
    save_repaint(request, source, replace(made, origin=origin), reporter)
    return {}


def _inpainted(request: InpaintSeam | InpaintPole, source: Rgbd, reporter: JobReporter) -> Rgbd:
    models = models_for(request, reporter)
    from ..engine.pipelines.repair import fix_pole, fix_seam

    reporter.wants_preview = request.live_preview
    if isinstance(request, InpaintSeam):
        shape = shape_as_built(request.source, source, request.corrections, reporter)
        return fix_seam(source, shape, request.settings, models, reporter)
    shape = shape_as_built(request.source, source, None, reporter)
    return fix_pole(source, shape, request.pole == "sky", request.settings, models, reporter)
