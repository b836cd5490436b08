"""Having another Blender render a GLB, so that the artist's own stays free, and tagging the picture."""

import re
from pathlib import Path

from PIL import Image

from ..errors import UserError
from ..files import scratch_folder
from ..settings.exporting import RenderSettings
from ..viewer.tour import read_tour
from . import other_blender
from .exporting import JPEG_QUALITY
from .reporter import JobReporter

# Google's tags for a whole sphere, and for the left eye over the right.
_XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"
 xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/"
 GPano:ProjectionType="equirectangular" GPano:UsePanoramaViewer="True"
 GPano:FullPanoWidthPixels="{0}" GPano:FullPanoHeightPixels="{1}"
 GPano:CroppedAreaImageWidthPixels="{0}" GPano:CroppedAreaImageHeightPixels="{1}"
 GPano:CroppedAreaLeftPixels="0" GPano:CroppedAreaTopPixels="0"
 GSpherical:Spherical="true" GSpherical:Stitched="true" GSpherical:ProjectionType="equirectangular"
 GSpherical:StereoMode="top-bottom"/>
</rdf:RDF>
</x:xmpmeta>"""


def render(
    reporter: JobReporter, glb: Path, settings: RenderSettings, blender: list[str], jpeg: Path
) -> None:
    """`blender` is as for `other_blender.call`."""
    with scratch_folder() as scratch:
        order = {
            "glbs": _stop_files(glb, settings.stop, scratch),
            "layout": settings.layout,
            "width": settings.width,
        }
        order["output"] = str(rendered := scratch / "picture.bmp")

        def watch(output: str) -> None:
            layers = re.findall(r"^layer (\d+) of (\d+)", output, re.MULTILINE)
            done, total = layers[-1] if layers else (0, 0)
            reporter.progress("Rendering", int(done), int(total))

        function = "scene.export.photographer.photograph"
        output = other_blender.call(blender, function, order, scratch / "log.txt", watch)
        if "finished" not in output.splitlines():
            cause = other_blender.cause_of_failure(output)
            raise UserError(f"Blender could not render the picture: {cause}", "Try a smaller Width.")
        with Image.open(rendered) as picture:
            tags = {"xmp": _XMP.format(*picture.size).encode()} if settings.layout == "stereo" else {}
            picture.save(jpeg, "JPEG", quality=JPEG_QUALITY, subsampling=0, **tags)


def _stop_files(glb: Path, wanted: str, folder: Path) -> list[str]:
    """Write what is shown at the wanted stop."""
    tour = read_tour(glb)
    stops = tour.index["stops"]
    found = [stop for stop in stops if (wanted or tour.index["start"]) in (stop["id"], stop["name"])]
    if len(stops) > 1 and not found:
        raise UserError(
            f"There is no stop {wanted}.", f"Use one of: {', '.join(stop['name'] for stop in stops)}."
        )
    names = [name.partition("?")[0] for name in ((found or stops)[0]["file"], tour.index["shared"]) if name]
    for name in names:
        (folder / name).write_bytes(tour.glbs[name])
    return [str(folder / name) for name in names]
