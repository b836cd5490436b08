"""A small room as the files that a user would bring."""

from PIL import Image

from tests.panorama import rooms


def write_room(folder, width=256):
    """Returns the paths of its colour and of its depth in millimetres."""
    color, distance = rooms.room().render(width)
    paths = folder / "my röom.png", folder / "my röom depth.png"
    Image.fromarray(color).save(paths[0])
    Image.fromarray(rooms.millimetres(distance)).save(paths[1])
    return paths
