"""The preview's address as a QR code."""

from pathlib import Path

import segno

from ..files import staged


def write_qr(url: str, png_path: Path) -> None:
    """Black on white with its quiet border, 8 pixels to a module."""
    with staged(png_path) as partial:
        segno.make_qr(url).save(str(partial), kind="png", scale=8)
