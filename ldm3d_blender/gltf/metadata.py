"""Removing what a picture's file says about itself, such as the path of the .blend that rendered it.

Pillow would encode the pixels anew, so the chunks are copied.
"""

# The pixels, and their colour profile.
_PNG_KEPT = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP")
_JPEG_KEPT = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")
_START_OF_SCAN, _FIRST_NOTE, _FILLER = 0xDA, 0xE0, 0xFF


def without_metadata(data: bytes) -> bytes:
    """`data` is a PNG or a JPEG."""
    if data.startswith(b"\x89PNG"):
        kept, at = [data[:8]], 8
        while at < len(data):
            end = at + 12 + int.from_bytes(data[at : at + 4], "big")
            kept += [data[at:end]] if data[at + 4 : at + 8] in _PNG_KEPT else []
            at = end
        return b"".join(kept)
    kept, at = [data[:2]], 2
    while at + 4 < len(data) and (marker := data[at + 1]) != _START_OF_SCAN:
        end = at + (1 if marker == _FILLER else 2 + int.from_bytes(data[at + 2 : at + 4], "big"))
        kept += [data[at:end]] if marker < _FIRST_NOTE or data.startswith(_JPEG_KEPT, at + 4) else []
        at = end
    return b"".join([*kept, data[at:]])
