"""Making the pictures of an export."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from ..errors import UserError
from ..files import staged
from ..imaging.color import quantise, to_srgb
from ..imaging.parallel import parallel_map
from ..panorama.mesh.contact_shadows import light_left
from ..settings.exporting import Picture
from .reporter import JobReporter

JPEG_QUALITY = 93
# Contact shadows are soft, and gain nothing from more pixels than this across.
_SHADOW_SIDE = 2048


def encode_pictures(reporter: JobReporter, pictures: list[Picture]) -> None:
    # The pictures are the artist's own, and 16K is past the size at which Pillow objects.
    Image.MAX_IMAGE_PIXELS = None
    parallel_map(lambda picture: _encode(picture, reporter), pictures)


def _encode(wanted: Picture, reporter: JobReporter) -> None:
    reporter.progress("Encoding the panorama")
    try:
        with Image.open(wanted.source) as opened:
            picture = opened.convert("RGB")
    except OSError as error:
        raise UserError(f"A world's picture is damaged: {error}.", "Import or build it again.") from error
    picture = picture.resize(_fitted(picture, wanted.side), Image.Resampling.LANCZOS, reducing_gap=2)
    if wanted.shadows:
        picture = _shadowed(picture, wanted.shadows, reporter)
    with staged(wanted.target) as partial:
        picture.save(partial, "JPEG", quality=JPEG_QUALITY, subsampling=0)


def _fitted(picture: Image.Image, side: int) -> tuple[int, int]:
    shrink = min(side / max(picture.size), 1)
    return max(round(picture.width * shrink), 1), max(round(picture.height * shrink), 1)


def _shadowed(picture: Image.Image, shadows: Path, reporter: JobReporter) -> Image.Image:
    with np.load(shadows) as saved:
        props = np.split(saved["props"], saved["ends"][:-1])
        size = _fitted(picture, _SHADOW_SIDE)
        light = light_left(saved["corners"], saved["uv"], size, props, reporter, saved["toward"])
    # sRGB is near enough a power law for the product to be taken in it.
    shade = Image.fromarray(quantise(to_srgb(light))).filter(ImageFilter.GaussianBlur(0.7))
    return ImageChops.multiply(picture, shade.resize(picture.size, Image.Resampling.BILINEAR).convert("RGB"))
