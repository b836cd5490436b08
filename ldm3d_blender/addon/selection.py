"""Which world the buttons work on."""

from bpy.types import Context, Object

from . import lazy


def active_world(context: Context) -> Object | None:
    """The active object if it is a world; else the scene's only visible world, or that of the active stop."""
    assert context.scene and context.view_layer
    shown = lazy.destination.shown_worlds(context.scene)
    active = context.view_layer.objects.active
    if active and active.get("ldm3d_guide"):
        active = active.parent
    if active in shown or len(shown) <= 1:
        return active if active in shown else next(iter(shown), None)
    stop = lazy.stops.stop_of(context.scene, active) if active else None
    return next((world for world in shown if stop and lazy.stops.world_of(stop) == world), None)
