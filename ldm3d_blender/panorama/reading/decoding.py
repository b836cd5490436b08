"""From a file to an upright array of its own values, and from that to sRGB bytes."""

import io
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
from PIL import Image, ImageCms, ImageOps

from ...errors import UserError
from ...imaging.arrays import Bytes
from ...imaging.color import quantise, to_srgb
from ...imaging.resample import subsample
from .headers import NPY, check_size, needs_blender, open_array, open_picture, refusing_damage, signature

# Highlights above this linear level are eased toward white, not clipped.
SHOULDER = 0.8
# Large pictures are converted this many rows at a time, to spare memory.
STRIP = 256


@dataclass(frozen=True)
class Source:
    """A file to read. Where `needs_blender(path)`, `pixels` is what Blender decoded from it:
    a float32 .npy, (height, width, channels), linear, with row 0 at the top."""

    path: Path
    pixels: Path | None = None


@dataclass(frozen=True, eq=False)
class Picture:
    """A file's own values, (height, width, channels): grey or RGB, then alpha if it has any."""

    name: str
    values: np.ndarray
    is_linear: bool = False
    icc_profile: bytes | None = None

    @property
    def size(self) -> str:
        return f"{self.values.shape[1]}×{self.values.shape[0]}"

    @property
    def aspect(self) -> float:
        return float(self.values.shape[1] / self.values.shape[0])

    @property
    def channels(self) -> np.ndarray:
        """The grey or RGB values, without alpha."""
        return self.values[..., : 3 if self.values.shape[2] >= 3 else 1]

    @property
    def alpha(self) -> np.ndarray | None:
        return self.values[..., -1] if self.values.shape[2] in (2, 4) else None

    def with_values(self, values: np.ndarray) -> "Picture":
        return replace(self, values=values)


def decode(source: Source) -> Picture:
    path = source.path
    if source.pixels:
        return Picture(path.name, open_array(source.pixels), is_linear=True)
    check_size(path)
    if needs_blender(path):
        raise UserError(f"Only Blender can decode {path.name}.", "Import it in Blender, or save it as a PNG.")
    with refusing_damage(path):
        if signature(path).startswith(NPY):
            return Picture(path.name, np.array(open_array(path)))
        with open_picture(path) as image:
            profile = image.info.get("icc_profile")
            # Of 16-bit colour, Pillow keeps only the high bytes.
            if image.mode in ("RGB", "RGBA") and ";16" in str(image.tile):
                return Picture(path.name, _sixteen_bits(path), icc_profile=profile)
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode == "CMYK":
                return Picture(path.name, np.asarray(_in_srgb(image, profile)))
            values = np.atleast_3d(np.asarray(_plain(image)))
    return Picture(path.name, values.astype(values.dtype.newbyteorder("="), copy=False), icc_profile=profile)


def _sixteen_bits(path: Path) -> np.ndarray:
    as_stored = oiio.ImageSpec()
    as_stored.attribute("oiio:UnassociatedAlpha", 1)
    stored = oiio.ImageBuf(str(path), 0, 0, as_stored)
    if not stored.read(force=True):
        raise OSError(stored.geterror())
    return np.asarray(oiio.ImageBufAlgo.reorient(stored).get_pixels(oiio.UINT16))


def srgb(picture: Picture, keep_alpha: bool = False) -> Bytes:
    """The picture as it is meant to look, (height, width, 3), or 4 if alpha is kept and there is any."""
    color = _light_to_bytes(picture.channels) if picture.is_linear else to_bytes(picture.channels)
    if picture.icc_profile:
        image = Image.fromarray(color[..., 0] if color.shape[2] == 1 else color)
        color = np.asarray(_in_srgb(image, picture.icc_profile))
    if color.shape[2] == 1:
        color = color.repeat(3, axis=2)
    if keep_alpha and picture.alpha is not None and (alpha := to_bytes(picture.alpha)).min() < 255:
        return np.dstack([color, alpha])
    return np.ascontiguousarray(color)


def to_bytes(values: np.ndarray) -> Bytes:
    """Levels of any type scaled to 8 bits. Types with no natural white run to 1, 255 or 65535."""
    if values.dtype == np.uint8:
        return values
    white = 65535
    if values.dtype != np.uint16:
        brightest = np.percentile(np.nan_to_num(subsample(values), posinf=0), 99)
        white = 1 if brightest < 2 else 255 if brightest < 256 else 65535
    return np.vstack([quantise(np.nan_to_num(strip) / np.float32(white)) for strip in _strips(values)])


def _strips(values: np.ndarray) -> list[np.ndarray]:
    return [values[top : top + STRIP] for top in range(0, len(values), STRIP)]


def _light_to_bytes(light: np.ndarray) -> Bytes:
    """Linear light as Blender's Standard view shows it, with highlights eased if any pass white."""
    sample = np.nan_to_num(subsample(light), posinf=0)
    is_hdr = sample.max() > 1
    # Some HDR files hold physical units, in which an ordinary wall is thousands of times white.
    middle = float(np.median(sample))
    exposure = 0.25 / middle if middle > 1 else 1
    # A table over 16 bits of light, up to where the shoulder has reached white.
    top = 2 if is_hdr else 1
    level = np.linspace(0, top, 65536)
    if is_hdr:
        eased = SHOULDER + (1 - SHOULDER) * np.tanh((level - SHOULDER) / (1 - SHOULDER))
        level = np.minimum(level, np.maximum(eased, SHOULDER))
    table = quantise(to_srgb(level.astype(np.float32)))
    strips = (
        np.nan_to_num(strip.clip(0, top / exposure)) * (65535 * exposure / top) for strip in _strips(light)
    )
    return np.vstack([table[strip.round().astype(np.uint16)] for strip in strips])


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    try:
        embedded = ImageCms.ImageCmsProfile(io.BytesIO(profile or b""))
        # Converting from sRGB to itself would take seconds and change only the rounding.
        if not ImageCms.getProfileDescription(embedded).startswith("sRGB"):
            converted = ImageCms.profileToProfile(
                image, embedded, ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
            return converted or image
    except (OSError, ImageCms.PyCMSError):
        pass  # Like every viewer, take a picture with a broken profile, or none, for sRGB.
    return image.convert("RGB")


def _plain(image: Image.Image) -> Image.Image:
    """The image in a mode whose array holds grey or RGB values, not palette indices or other channels."""
    if image.mode in ("L", "LA", "RGB", "RGBA", "I", "F") or image.mode.startswith("I;16"):
        return image
    return image.convert("RGBA" if image.has_transparency_data else "RGB")
