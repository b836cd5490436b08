"""Which edges of a picture join, and the padding that makes a convolution see across them."""

from typing import Literal

from torch import Tensor

Wrap = Literal["none", "x", "xy"]


def fill_border(padded: Tensor, wrap: Wrap) -> Tensor:
    """Set the one-pixel border of (batch, channels, height + 2, width + 2) from its inside, in place."""
    if wrap == "xy":
        padded[:, :, 0], padded[:, :, -1] = padded[:, :, -2], padded[:, :, 1]
    else:
        padded[:, :, 0] = padded[:, :, -1] = 0
    if wrap == "none":
        padded[..., 0] = padded[..., -1] = 0
    else:
        padded[..., 0], padded[..., -1] = padded[..., -2], padded[..., 1]
    return padded


def pad(picture: Tensor, wrap: Wrap) -> Tensor:
    """A channels-last copy of (batch, channels, height, width) with a one-pixel border."""
    batch, channels, height, width = picture.shape
    padded = picture.new_empty(batch, height + 2, width + 2, channels).permute(0, 3, 1, 2)
    padded[:, :, 1:-1, 1:-1] = picture
    return fill_border(padded, wrap)
