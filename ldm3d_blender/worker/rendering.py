"""Having another Blender render a GLB, so that the artist's own stays free, and tagging the picture."""

from pathlib import Path

from PIL import Image

from ..errors import UserError
from ..files import scratch_folder
from ..settings.exporting import RenderSettings
from ..viewer.tour import read_tour
from . import other_blender
from .exporting import JPEG_QUALITY
from .reporter import JobReporter

# Google's tags for a whole 2:1 sphere, which each eye is, and for the left eye over the right.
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
    """`blender` is as for `other_blender.ask`."""
    with scratch_folder() as scratch:
        rendered, order = scratch / "picture.bmp", {"layout": settings.layout, "width": settings.width}
        order |= {"glbs": _stop_files(glb, settings.stop, scratch), "output": rendered}
        other_blender.ask(reporter, blender, "scene.export.panorama_renderer.render", order)
        with Image.open(rendered) as picture:
            tags = (
                {"xmp": _XMP.format(picture.width, picture.width // 2).encode()}
                if settings.layout == "stereo"
                else {}
            )
            picture.save(jpeg, "JPEG", quality=JPEG_QUALITY, subsampling=0, **tags)


def _stop_files(glb: Path, wanted: str, folder: Path) -> list[str]:
    """Write what is shown at the wanted stop."""
    tour = read_tour(glb, surveyed=False)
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
