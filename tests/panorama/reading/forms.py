"""One room, in the forms that panoramas come in."""

import numpy as np

from tests.panorama import rooms

PLACE = rooms.room(3)
COLOR, DISTANCE = PLACE.render(256)
LIGHT = ((COLOR / 255 + 0.055) / 1.055) ** 2.4


def photograph(ahead, up):
    """What a camera with a 90° view sees: colour, and distance along each ray."""
    across = (np.arange(64) + 0.5) / 32 - 1
    rays = np.array(ahead) + across[:, None] * np.cross(ahead, up) - across[:, None, None] * np.array(up)
    return PLACE.trace((0, 0, 1.6), rays / np.linalg.norm(rays, axis=-1, keepdims=True))


SIDES = {"front": (0, 1, 0), "right": (1, 0, 0), "back": (0, -1, 0), "left": (-1, 0, 0)}
VIEWS = {name: photograph(ahead, (0, 0, 1)) for name, ahead in SIDES.items()}
VIEWS |= {"up": photograph((0, 0, 1), (0, -1, 0)), "down": photograph((0, 0, -1), (0, 1, 0))}


def gpano(left, top, width, height, as_elements=False):
    names = ["CroppedAreaLeft", "CroppedAreaTop", "CroppedAreaImageWidth", "CroppedAreaImageHeight"]
    tags = dict(zip(names, (left, top, width, height), strict=True)) | {
        "FullPanoWidth": 256,
        "FullPanoHeight": 128,
    }
    form = "<GPano:{0}Pixels>{1}</GPano:{0}Pixels>" if as_elements else 'GPano:{}Pixels="{}"'
    return " ".join(form.format(*each) for each in tags.items()).encode()
