"""Which world the buttons work on."""

from bpy.types import Context, Object

from . import lazy


def active_world(context: Context) -> Object | None:
    """The active object if it is a world; else the scene's only visible world."""
    assert context.scene and context.view_layer
    shown = lazy.arrival.shown_worlds(context.scene)
    active = context.view_layer.objects.active
    return active if active in shown else shown[0] if len(shown) == 1 else None
