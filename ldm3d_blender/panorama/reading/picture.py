"""A file's own values, and the sRGB bytes that they stand for."""

import io
import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageCms

from ...imaging.arrays import Bytes
from ...imaging.color import quantise, to_srgb
from ...imaging.resample import subsample

# Highlights above this linear level are eased toward white, not clipped.
SHOULDER = 0.8
# Large pictures are converted this many rows at a time, to spare memory.
STRIP = 64
_SWATCHES = np.array([list(itertools.product((32, 128, 224), repeat=3))], np.uint8)


@dataclass(frozen=True, eq=False)
class Picture:
    """A file's own values, (height, width, channels): grey or RGB, then alpha if it has any.

    gamma       levels are light to this power, where a PNG says that it is not sRGB
    covered     the left, top, width and height of a partial panorama, as shares of the whole
    pose        the pitch and the roll of a panorama's camera, in degrees
    depth_pass  the depth that a render holds beside its colour
    is_mist     whether it is a render's Mist pass
    """

    name: str
    values: np.ndarray
    is_linear: bool = False
    icc_profile: bytes | None = None
    gamma: float | None = None
    covered: tuple[float, ...] | None = None
    pose: tuple[float, float] = (0, 0)
    depth_pass: "Picture | None" = None
    is_mist: bool = False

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


def srgb(picture: Picture, keep_alpha: bool = False) -> Bytes:
    """The picture as it is meant to look, (height, width, 3), or 4 if alpha is kept and there is any."""
    if picture.is_linear:
        color = _light_to_bytes(picture.channels)
    elif picture.gamma:
        light = np.linspace(0, 1, 256**picture.values.itemsize, dtype=np.float32) ** (1 / picture.gamma)
        color = _by_strips(quantise(to_srgb(light)).take, picture.channels)
    else:
        color = to_bytes(picture.channels)
    if picture.icc_profile:
        image = Image.fromarray(color[..., 0] if color.shape[2] == 1 else color)
        color = np.asarray(in_srgb(image, picture.icc_profile))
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
    return _by_strips(lambda strip: quantise(np.nan_to_num(strip) / np.float32(white)), values)


def _by_strips(convert: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> Bytes:
    result = np.empty(values.shape, np.uint8)
    for top in range(0, len(values), STRIP):
        result[top : top + STRIP] = convert(values[top : top + STRIP])
    return result


def _light_to_bytes(light: np.ndarray) -> Bytes:
    """Linear light as Blender's Standard view shows it, with highlights eased if any pass white."""
    sample = np.nan_to_num(subsample(light).astype(np.float32), posinf=0)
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

    def looked_up(strip: np.ndarray) -> np.ndarray:
        # fmax turns NaN into 0.
        clipped = np.fmax(strip, 0, dtype=np.float32).clip(max=top / exposure)
        return np.asarray(table.take((clipped * (65535 * exposure / top) + 0.5).astype(np.uint16)))

    return _by_strips(looked_up, light)


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """The image converted from its ICC profile."""
    try:
        embedded = ImageCms.ImageCmsProfile(io.BytesIO(profile or b""))
        transform = ImageCms.buildTransform(embedded, ImageCms.createProfile("sRGB"), image.mode, "RGB")
        # Converting from sRGB to itself would take seconds and change only the rounding. A profile's name
        # does not tell: Krita's linear one begins with "sRGB".
        swatches = Image.fromarray(_SWATCHES).convert(image.mode)
        if abs(np.asarray(transform.apply(swatches), int) - np.asarray(swatches.convert("RGB"))).max() > 1:
            return transform.apply(image)
    except (OSError, ImageCms.PyCMSError):
        pass  # Like every viewer, take a picture with a broken profile, or none, for sRGB.
    return image.convert("RGB")


def as_opencv(values: np.ndarray) -> np.ndarray:
    """In a type that OpenCV resamples: 8 or 16 unsigned bits as they are, and anything else as float32."""
    return np.ascontiguousarray(values, values.dtype if values.dtype in (np.uint8, np.uint16) else np.float32)
