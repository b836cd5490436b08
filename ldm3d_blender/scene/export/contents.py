"""What goes into an export, at which stop, and why the rest does not."""

import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bpy.types import Collection, Object, Scene, ViewLayer
from mathutils import Matrix

from ...errors import UserError
from ...panorama.library import slug
from ...settings import ExportSettings
from ..blender import hiding
from ..blender.context import view_layer
from ..guides.objects import is_guide
from ..tour import links, sounds, stops
from ..world import naming
from ..world.state import is_world

# Nobody expects these in the file, so they are named in the report but not counted.
NEVER_EXPORTED = "as cameras, lamps, shadow catchers and holdouts always are"
HIDDEN, _NO_RENDER = "as hidden", "as disabled for renders (the camera icon in the Outliner)"
_UNSEEN = "as the camera cannot see it (Ray Visibility, or its collection's Indirect Only)"
FOREIGN, FOG = "as a kind of object that glTF cannot hold", "as fog, which glTF cannot hold"
# These show only in what they deform.
_DEFORMERS = ("ARMATURE", "LATTICE")


@dataclass(frozen=True)
class Placed:
    """A world, at `matrix` in the scene. `owner` is the collection instance that shows it, or else itself."""

    world: Object
    owner: Object
    matrix: Matrix


@dataclass
class Stop:
    name: str
    collection: Collection | None = None
    worlds: list[Placed] = field(default_factory=list)
    props: list[Object] = field(default_factory=list)
    id: str = ""


@dataclass
class Contents:
    """There is always a stop; the first is the start. A lone stop has all the props, and maybe no world."""

    scene: Scene
    stops: list[Stop] = field(default_factory=list)
    shared: list[Object] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def id_of(self, collection: Collection | None) -> str | None:
        return next((stop.id for stop in self.stops if collection and stop.collection == collection), None)

    def leave_out(self, obj: Object, reason: str) -> None:
        shows = obj.type not in ("EMPTY", *_DEFORMERS) or obj.instance_collection or links.is_link(obj)
        if shows and not is_guide(obj) and obj.name not in self.left_out[reason]:
            self.left_out[reason].append(obj.name)


def gather(scene: Scene, settings: ExportSettings, alone: str | None = None) -> Contents:
    """Every world is a stop, also one that was never made one; a stop's eye icon does not count.

    `alone` names the only stop to take, by its own name or its world's; "" is the start.
    """
    contents = Contents(scene)
    homes: dict[Object, list[Collection | None]] = {}
    reasons: dict[Object, str] = {}
    for shown in _with_backgrounds(scene):
        (layer := view_layer(shown)).update()
        for obj, stop, hidden in _walk(layer.layer_collection):
            is_chosen = not settings.selected_only or (shown == scene and obj.select_get(view_layer=layer))
            reason = _lasting_reason(obj) or hidden or _layer_reason(obj, layer)
            if reason or not is_chosen:
                reasons[obj] = reason or "as not selected"
            elif obj.type not in _DEFORMERS:
                homes.setdefault(obj, []).append(stop if shown == scene else None)
    for obj in reasons.keys() - homes.keys():
        contents.leave_out(obj, reasons[obj])
    _sort_into_stops(contents, homes, settings)
    # Before the start goes first, so that a stop's address does not depend on which one that is.
    _identify(contents.stops)
    start, turns = stops.start(scene), {world: turn for turn, world in enumerate(stops.in_order(scene))}
    contents.stops.sort(key=lambda stop: turns.get(stop.worlds[0].world, len(turns)))
    contents.stops.sort(key=lambda stop: stop.collection != start)
    if alone is not None and contents.stops:
        _keep_alone(contents, alone)
    if len(contents.stops) <= 1:
        contents.stops = contents.stops or [Stop("")]
        contents.stops[0].props += contents.shared
        contents.shared = []
    _drop_dead_links(contents)
    first = contents.stops[0]
    if not (first.worlds or any(is_drawn(obj) for obj in first.props)):
        remedy = "Select the objects to export." if settings.selected_only else "Add or unhide a world."
        raise UserError("There is nothing to export.", remedy)
    return contents


def is_drawn(obj: Object) -> bool:
    return obj.type not in ("EMPTY", "SPEAKER") or obj.instance_collection is not None


def public_name(world: Object, settings: ExportSettings) -> str:
    is_secret = naming.is_named_after_prompt(world) and not settings.include_prompt
    return naming.UNNAMED if is_secret else world.name


def instanced(obj: Object, frame: Matrix | None = None) -> Iterator[tuple[Object, Matrix, str | None]]:
    """Each object that `obj` shows as a collection instance, its matrix, and why it is left out, if it is."""
    if obj.instance_type != "COLLECTION" or not (collection := obj.instance_collection):
        return
    offset = Matrix.Translation((-collection.instance_offset)[:])
    frame = (obj.matrix_world if frame is None else frame) @ offset
    shown = set(_shown_members(collection))
    for member in collection.all_objects:
        matrix, reason = frame @ member.matrix_world, _lasting_reason(member)
        reason = reason or (None if member in shown else HIDDEN)
        yield member, matrix, reason
        for inner, place, own in instanced(member, matrix):
            yield inner, place, reason or own


def _shown_members(collection: Any) -> Iterator[Object]:
    yield from collection.objects
    for child in collection.children:
        if not (child.hide_viewport or hiding.is_render_disabled(child)):
            yield from _shown_members(child)


def _with_backgrounds(scene: Scene | None) -> list[Scene]:
    return [scene, *_with_backgrounds(scene.background_set)] if scene else []


def _walk(
    layer: Any, stop: Collection | None = None, reason: str | None = None
) -> Iterator[tuple[Object, Collection | None, str | None]]:
    """Each object of each collection, with its stop, and why that collection keeps it out, if it does."""
    own = "as part of an excluded collection" if layer.exclude else reason
    yield from ((obj, stop, own) for obj in layer.collection.objects)
    for child in layer.children:
        is_stop = stops.STOP in child.collection
        is_hidden = child.collection.hide_viewport or (child.hide_viewport and not is_stop)
        why = HIDDEN if is_hidden else _NO_RENDER if hiding.is_render_disabled(child.collection) else None
        yield from _walk(child, child.collection if is_stop else stop, reason or why)


def reason_to_leave_out(obj: Object) -> str | None:
    """At this frame."""
    if obj.type in ("CAMERA", "LIGHT", "LIGHT_PROBE") or obj.is_shadow_catcher or obj.is_holdout:
        return NEVER_EXPORTED
    if obj.hide_viewport:
        return HIDDEN
    if hiding.is_render_disabled(obj):
        return _NO_RENDER
    if obj.type == "SPEAKER":
        return (fault := sounds.fault(obj)) and f"as {fault}"
    return None if obj.visible_camera or is_world(obj) else _UNSEEN


def _lasting_reason(obj: Object) -> str | None:
    """Whether an animated prop is ever shown is found by playing the scene."""
    reason, may_appear = reason_to_leave_out(obj), obj.animation_data and is_drawn(obj) and not is_world(obj)
    return None if may_appear and reason in (HIDDEN, _NO_RENDER, _UNSEEN) else reason


def _layer_reason(obj: Object, layer: ViewLayer) -> str | None:
    if obj.hide_get(view_layer=layer):
        return HIDDEN
    if obj.holdout_get(view_layer=layer):
        return NEVER_EXPORTED
    return _UNSEEN if obj.indirect_only_get(view_layer=layer) and not is_world(obj) else None


def _sort_into_stops(
    contents: Contents, homes: dict[Object, list[Collection | None]], settings: ExportSettings
) -> None:
    made = {each: Stop(each.name, each) for each in stops.collections(contents.scene)}
    loose: dict[Object, list[Stop]] = defaultdict(list)
    shown = {obj: _worlds_of(contents, obj) for obj in homes}
    for obj, collections in homes.items():
        if not any(collections):
            loose[obj] = [Stop("", worlds=[placed]) for placed in shown[obj]]
    for obj, collections in homes.items():
        at = [made[each] for each in dict.fromkeys(collections) if each]
        for stop in at:
            stop.worlds += shown[obj]
        # A loose prop belongs to the world that it is parented to, or that it instances.
        owner = next((each for each in (obj, *_ancestors(obj)) if len(loose[each]) == 1), None)
        at = at or (loose[owner] if owner else [])
        for props in () if is_world(obj) else [stop.props for stop in at] or [contents.shared]:
            props.append(obj)
    contents.stops = [*made.values(), *(stop for each in loose.values() for stop in each)]
    has_worlds = any(stop.worlds for stop in contents.stops)
    for stop in list(contents.stops):
        if stop.worlds:
            world = stop.worlds[0].world
            holder = stops.name_holder(stop.collection, world)
            stop.name = public_name(world, settings) if holder == world else holder.name
        elif has_worlds:
            _drop(contents, stop, "as part of a stop whose world is left out")
        else:
            contents.shared += [obj for obj in stop.props if obj not in contents.shared]
            contents.stops.remove(stop)


def _ancestors(obj: Object) -> Iterator[Object]:
    if obj.parent:
        yield obj.parent
        yield from _ancestors(obj.parent)


def _worlds_of(contents: Contents, obj: Object) -> list[Placed]:
    found = [Placed(obj, obj, obj.matrix_world.copy())] if is_world(obj) else []
    for member, matrix, reason in instanced(obj):
        if reason or links.is_link(member):
            contents.leave_out(member, reason or "as a link inside a collection instance")
        elif is_world(member):
            found.append(Placed(member, obj, matrix))
    return found


def _keep_alone(contents: Contents, name: str) -> None:
    found = [s for s in contents.stops if name in ("", s.id, s.name, *(each.world.name for each in s.worlds))]
    if not found:
        names = ", ".join(stop.name for stop in contents.stops)
        raise UserError(f"There is no stop {name}.", f"Use one of: {names}.")
    for stop in [each for each in contents.stops if each is not found[0]]:
        _drop(contents, stop, "as this kind of file shows only one stop")


def _drop(contents: Contents, stop: Stop, reason: str) -> None:
    contents.stops = [each for each in contents.stops if each is not stop]
    for obj in (*(each.world for each in stop.worlds), *stop.props):
        if not any(obj in other.props for other in contents.stops):
            contents.leave_out(obj, reason)


def _identify(all_stops: list[Stop]) -> None:
    """Give each stop a name and an id of its own."""
    for index, stop in enumerate(all_stops):
        earlier, name, count = all_stops[:index], stop.name, 1
        while stop.name in {each.name for each in earlier}:
            count += 1
            stop.name = f"{name} {count}"
        letters = unicodedata.normalize("NFKD", slug(stop.name))
        plain = letters.encode("ascii", "ignore").decode().strip("-")
        stop.id = plain or f"stop-{zlib.crc32(stop.name.encode()):08x}"
        while stop.id in {each.id for each in earlier}:
            stop.id += f"-{index + 1}"


def _drop_dead_links(contents: Contents) -> None:
    for props in (contents.shared, *(stop.props for stop in contents.stops)):
        for link in filter(links.is_link, list(props)):
            if len(contents.stops) == 1 or not contents.id_of(links.target_of(link)):
                props.remove(link)
                contents.leave_out(link, "as leading to a stop that is not in the file")
