"""Reading the pictures that people bring, and working out what they hold. See docs/importing.md."""

from .decoding import Source
from .headers import check_size, needs_blender
from .readers import Reading, read_pair, read_panorama

__all__ = ["Reading", "Source", "check_size", "needs_blender", "read_pair", "read_panorama"]
