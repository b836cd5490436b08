"""Writing small files in the forms that people bring, and reading them back."""

import struct
import zlib

import numpy as np
import OpenImageIO as oiio
from PIL import Image

from ldm3d_blender.panorama.reading.readers import read_panorama
from ldm3d_blender.settings import ImportSettings


def write(path, values, **options):
    if path.suffix == ".npy":
        np.save(path, values)
    elif path.suffix == ".npz":
        np.savez_compressed(path, values)
    else:
        image = values if isinstance(values, Image.Image) else Image.fromarray(values)
        image.save(path, **{"quality": 92} | options if path.suffix == ".jpg" else options)
    return path


def write_deep_png(path, levels):
    """16 bits with two to four channels, which Pillow cannot write."""
    height, width, channels = levels.shape
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in levels)
    header = struct.pack(">IIBBBBB", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    path.write_bytes(png(header, zlib.compress(rows)))
    return path


def png(header, data):
    chunks = [b"IHDR" + header, b"IDAT" + data, b"IEND"]
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def write_rgb_tiff(path, values, order="<", deflate=False):
    """Three channels of uint16 or float32, which Pillow cannot write."""
    height, width, _ = values.shape
    data = values.astype(values.dtype.newbyteorder(order)).tobytes()
    data = zlib.compress(data) if deflate else data
    tags = {256: width, 257: height, 258: 8 * values.itemsize, 259: 8 if deflate else 1, 262: 2, 273: 8}
    tags |= {277: 3, 278: height, 279: len(data), 339: 3 if values.dtype.kind == "f" else 1}
    entries = b"".join(struct.pack(f"{order}HHII", tag, 4, 1, value) for tag, value in tags.items())
    start = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(f"{order}I", 8 + len(data))
    path.write_bytes(start + data + struct.pack(f"{order}H", len(tags)) + entries + bytes(4))
    return path


def write_light(path, light, channels=None, kind=oiio.FLOAT, **header):
    """An EXR, Radiance or float TIFF file."""
    height, width, count = light.shape
    spec = oiio.ImageSpec(width, height, count, kind)
    if channels:
        spec.channelnames = tuple(channels)
    for name, value in header.items():
        spec.attribute(name, value)
    file = oiio.ImageOutput.create(str(path))
    assert file.open(str(path), spec)
    assert file.write_image(np.ascontiguousarray(light, np.float32))
    file.close()
    return path


def read(color, depth=None, reader=read_panorama, **settings):
    return reader(color, depth, ImportSettings(**settings))


def byte(values):
    return (values * 255).round().astype(np.uint8)


def word(values):
    return (values * 65535).round().astype(np.uint16)


def photo(color):
    """A rendered picture with the grain of a photograph."""
    return (
        (color + np.random.default_rng(0).normal(0, 4, (*color.shape[:2], 1))).clip(0, 255).astype(np.uint8)
    )
