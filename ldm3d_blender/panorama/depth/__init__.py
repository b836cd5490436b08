"""From depth values to a place in metres. See docs/depth.md."""

from .metres import to_metres

__all__ = ["to_metres"]
