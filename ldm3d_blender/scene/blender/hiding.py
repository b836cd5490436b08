"""Hiding objects and collections from viewports and renders at once, so that one click undoes both.

Blender's eye icon does not reach renders. What is hidden here is marked, and renders again once it is seen.
"""

from collections.abc import Iterator
from typing import Any

from bpy.types import Collection, LayerCollection, Object, Scene

from .context import view_layer

_FOLLOWS_EYE, _WITH_PARENT = "ldm3d_render_follows_eye", "ldm3d_hidden_with_parent"


def set_hidden(scene: Scene, item: Object | Collection, hidden: bool) -> None:
    """An object takes its children along, as they would float without it. What the artist hid stays so."""
    if isinstance(item, Object):
        for child in item.children:
            if hidden:
                child[_WITH_PARENT] = goes_along = child.visible_get(view_layer=view_layer(scene))
            else:
                # 0.2.0 hid a world's guides with it, and left no mark on them.
                goes_along = bool(
                    child.pop(_WITH_PARENT, item.get(_FOLLOWS_EYE) and child.get("ldm3d_guide"))
                )
            if goes_along:
                set_hidden(scene, child, hidden)
        # Blender refuses even to show an object whose collection is excluded.
        if item.hide_get(view_layer=view_layer(scene)) != hidden:
            item.hide_set(hidden, view_layer=view_layer(scene))
    for layer in layers_of(scene, item):
        layer.hide_viewport = hidden
    if not hidden:
        _render_again(item)
    elif not (item.hide_render or item.library):
        item[_FOLLOWS_EYE] = item.hide_render = True


def is_render_disabled(item: Object | Collection) -> bool:
    """By the artist's own choice."""
    return item.hide_render and not item.get(_FOLLOWS_EYE)


def let_render_follow_eye(scene: Scene, obj: Object) -> None:
    """For an object that was hidden from both before there was a mark."""
    if obj.hide_render and obj.hide_get(view_layer=view_layer(scene)) and not obj.library:
        obj[_FOLLOWS_EYE] = True


def render_what_is_unhidden(scene: Scene) -> None:
    for obj in scene.objects:
        # A linked object keeps its mark, and unhiding it again would ask for updates without end.
        is_marked = obj.hide_render and obj.get(_FOLLOWS_EYE) and not obj.library
        if is_marked and obj.visible_get(view_layer=view_layer(scene)):
            set_hidden(scene, obj, False)
    for layer in _layers(view_layer(scene).layer_collection):
        if not layer.hide_viewport:
            _render_again(layer.collection)


def layers_of(scene: Scene, item: Object | Collection) -> list[LayerCollection]:
    """The places of a collection in the scene's view layer."""
    return [layer for layer in _layers(view_layer(scene).layer_collection) if layer.collection == item]


def _render_again(item: Object | Collection) -> None:
    if item.get(_FOLLOWS_EYE) and not item.library:
        del item[_FOLLOWS_EYE]
        item.hide_render = False


def _layers(layer: Any) -> Iterator[Any]:
    for child in layer.children:
        yield child
        yield from _layers(child)
