"""Stops: a marked collection that holds a world and its props. Functions take a stop by its world."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any

import bpy
from bpy.types import Collection, Object, Scene
from mathutils import Vector

from ...errors import UserError
from ..blender import hiding
from ..blender.context import is_linked, view_layer
from ..lighting import environment_light, staging
from ..world import children
from ..world.naming import base_name
from ..world.state import is_world, worlds

STOP, _START, _LIGHT, _ORDER = "ldm3d_stop", "ldm3d_start", "ldm3d_light", "ldm3d_order"


def collections(scene: Scene) -> list[Collection]:
    """The scene's stops, in the Outliner's order."""
    root: Any = scene.collection
    return list(dict.fromkeys(each for each in root.children_recursive if STOP in each))


def stop_of(scene: Scene, obj: Object) -> Collection | None:
    """The innermost stop that holds `obj`."""
    return next((each for each in reversed(collections(scene)) if obj in each.all_objects[:]), None)


def world_of(stop: Collection) -> Object | None:
    return next(filter(is_world, stop.all_objects), None)


def name_holder(stop: Collection | None, world: Object) -> Collection | Object:
    """A stop goes by its world's name, until its collection is renamed. Numbering does not count."""
    return stop if stop and base_name(stop.name) != base_name(stop[STOP]) else world


def name_of(stop: Collection) -> str:
    world = world_of(stop)
    return (name_holder(stop, world) if world else stop).name


def follow_name(stop: Collection) -> None:
    """Rename the collection after its world, unless the artist has given it a name of their own."""
    if not is_linked(stop) and base_name(name := name_of(stop)) != base_name(stop.name):
        stop.name = name
        stop[STOP] = stop.name


def make_stop(scene: Scene, world: Object, props: Iterable[Object] = ()) -> Collection:
    """The stop of `world`, made if need be. The world, `props` and their children move into it."""
    stop = stop_of(scene, world)
    if stop is None or world_of(stop) != world:
        _keep_turns(scene, takewhile(lambda each: each != world, in_order(scene)))
        stop = _add_stop(scene, world)
    _move(scene, [obj for obj in props if not is_world(obj)], stop)
    return stop


def _keep_turns(scene: Scene, found: Iterable[Object]) -> None:
    """Make stops of the visible worlds. They are in the tour already, but only a stop holds its turn."""
    for world in found:
        if world.visible_get(view_layer=view_layer(scene)) and not stop_of(scene, world):
            _add_stop(scene, world)


def _add_stop(scene: Scene, world: Object) -> Collection:
    root: Any = scene.collection
    earlier, was_hidden = _ordered(scene), not world.visible_get(view_layer=view_layer(scene))
    stop = bpy.data.collections.new(world.name)
    stop[STOP] = stop.name
    # Inside a collection that other scenes show, the world stays in those scenes.
    shared = (_used_elsewhere(scene) & _editable(scene)).intersection(world.users_collection)
    for home in shared - _with_children(earlier) or [root]:
        home.children.link(stop)
    _set_order(scene, [*earlier, stop])
    _move(scene, [world], stop)
    # A hidden world is left out of the tour, but a hidden stop is not.
    hiding.set_hidden(scene, world, False)
    world.hide_render = False
    hiding.set_hidden(scene, stop, was_hidden)
    return stop


def pin(scene: Scene, obj: Object, world: Object, place: Vector) -> None:
    """Put a new object at `place` in world space, to stay with the world and in its stop."""
    home = stop_of(scene, world) or scene.collection
    assert home
    obj.location = place
    home.objects.link(obj)
    children.attach(obj, world)


def in_order(scene: Scene) -> list[Object]:
    """The scene's worlds as the panel and the page list them: by their stops, and the rest as they came."""
    turns = {stop: turn for turn, stop in enumerate(_ordered(scene))}
    # An inner stop comes later, and so counts.
    places = {obj: turns[stop] for stop in collections(scene) for obj in stop.all_objects}
    return sorted(worlds(scene), key=lambda world: places.get(world, len(turns)))


def move(scene: Scene, world: Object, steps: int) -> None:
    """Later in the order by `steps`, or earlier."""
    stop = make_stop(scene, world)
    _keep_turns(scene, in_order(scene))
    ordered = list(filter(world_of, _ordered(scene)))
    place = ordered.index(stop)
    ordered.insert(max(place + steps, 0), ordered.pop(place))
    _set_order(scene, ordered)


def _ordered(scene: Scene) -> list[Collection]:
    """The stops in the scene's own order, and then in the Outliner's."""
    found = collections(scene)
    return [each for each in dict.fromkeys([*scene.get(_ORDER, {}).values(), *found]) if each in found]


def _set_order(scene: Scene, ordered: list[Collection]) -> None:
    if ordered != _ordered(scene):
        scene[_ORDER] = {str(turn): stop for turn, stop in enumerate(ordered)}


def set_start(scene: Scene, world: Object) -> None:
    scene[_START] = make_stop(scene, world)


def start(scene: Scene) -> Collection | None:
    """The stop that the artist chose, else the first."""
    found = list(filter(world_of, _ordered(scene)))
    return scene[_START] if scene.get(_START) in found else next(iter(found), None)


def show_alone(scene: Scene, world: Object) -> None:
    """Hide the other stops, light the scene from this one if it was lit by another, and add objects here."""
    layer, stop = view_layer(scene), make_stop(scene, world)
    if all(each.exclude for each in hiding.layers_of(scene, stop)):
        raise UserError(f"{stop.name} is excluded from the view layer.", "Tick its box in the Outliner.")
    _keep_turns(scene, in_order(scene))
    for each in collections(scene):
        hiding.set_hidden(scene, each, each != stop and stop not in each.children_recursive)
    hiding.set_hidden(scene, world, False)
    layer.active_layer_collection = hiding.layers_of(scene, stop)[0]
    if (lit := environment_light.source(scene.world)) and not world.library:
        # The artist may have edited that World, so its stop keeps it.
        if (left := stop_of(scene, lit)) and not is_linked(left):
            left[_LIGHT] = scene.world
        staging.light_from_world(scene, world, stop.get(_LIGHT))


def show_all(scene: Scene) -> None:
    for each in collections(scene):
        hiding.set_hidden(scene, each, False)


def refuse_linked(stop: Collection | None) -> None:
    if stop and is_linked(stop):
        raise UserError(
            f"The stop {stop.name} is linked from another file, so changes to it would not be saved.",
            "Change it in that file, or append it instead.",
        )


def _move(scene: Scene, objects: list[Object], stop: Collection) -> None:
    below = [child for obj in objects for child in obj.children_recursive if not is_world(child)]
    elsewhere, layer = _used_elsewhere(scene), view_layer(scene)
    homes = _editable(scene) - {stop} - (set() if stop in elsewhere else elsewhere)
    for obj in dict.fromkeys([*objects, *below]):
        refuse_linked(stop)
        if obj not in stop.objects[:]:
            stop.objects.link(obj)
        for home in homes.intersection(obj.users_collection):
            home.objects.unlink(obj)
    layer.update()


def _editable(scene: Any) -> set[Collection]:
    return {each for each in _with_children([scene.collection]) if not is_linked(each)}


def _used_elsewhere(scene: Scene) -> set[Collection]:
    """The collections that other scenes or collection instances show."""
    roots: list[Any] = [each.collection for each in bpy.data.scenes if each != scene]
    roots += {obj.instance_collection for obj in bpy.data.objects if obj.instance_collection}
    return _with_children(roots)


def _with_children(roots: list[Any]) -> set[Collection]:
    return {each for root in roots for each in (root, *root.children_recursive)}
