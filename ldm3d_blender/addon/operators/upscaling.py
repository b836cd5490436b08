"""Upscaling a world, or the artist's own textures, found from whatever is selected."""

import json
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, StringProperty
from bpy.types import Context, Event, Image, Object, PropertyGroup

from ...errors import UserError
from ...settings import UpscaleSettings
from .. import lazy
from ..preferences import machine
from ..properties import panel, with_settings
from .base import NeedsWorld, Outcome, TaskAction

if TYPE_CHECKING:
    from ...jobs.runner import Steps
    from ...scene.textures.pairs import TexturePair


@with_settings(UpscaleSettings, as_arguments=True)
class Upscale(NeedsWorld, TaskAction):
    """Sharpen the world's colour and depth with LDM3D-SR. It keeps its place and settings"""

    bl_idname = "ldm3d.upscale"
    bl_label = "Upscale"
    models = ("sr",)

    def task_steps(self, context: Context) -> "Steps[Object]":
        world, settings = self.world(context), self.settings(UpscaleSettings, panel(context).upscale)
        record = lazy.embedded.record(world)
        settings.output_size(record.width, record.height)
        return lazy.worlds.edit(
            world, partial(lazy.panoramas.upscale, machine(), settings=settings), self.bl_label
        )


class PairChoice(PropertyGroup):
    if not TYPE_CHECKING:
        pair: StringProperty()
        use: BoolProperty(name="Upscale", description="Upscale this texture")
        depth: StringProperty(
            name="Depth", description="The depth or height map that is upscaled with it, if any"
        )


@with_settings(UpscaleSettings, as_arguments=True)
class UpscaleTextures(TaskAction):
    """Upscale the selected objects' or nodes' textures, or the open image, with their depth maps"""

    bl_idname = "ldm3d.upscale_textures"
    bl_label = "Upscale Selected Textures"
    models = ("sr",)

    if TYPE_CHECKING:
        choices: Any
        color: str
        depth: str
    else:
        choices: CollectionProperty(type=PairChoice, options={"HIDDEN", "SKIP_SAVE"})
        color: StringProperty(
            description="An image to upscale in place of the selection", options={"SKIP_SAVE"}
        )
        depth: StringProperty(description="Its depth map in place of the one found", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> Outcome:
        self.in_background = True
        for rank, pairs in enumerate(_candidates(context)):
            for pair in (each for each in pairs if each.color.name not in self.choices):
                choice = self.choices.add()
                choice.name, choice.pair, choice.use = pair.color.name, json.dumps(pair.names()), rank == 0
                choice.depth = pair.depth.name if pair.depth else ""
        if not self.choices:
            return self.execute(context)
        return self.ask(context, "Download and Upscale" if self.lacks_downloads(context) else "Upscale")

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        heading = layout.split()
        heading.label(text="Colour")
        heading.label(text="Depth or height")
        for choice in self.choices:
            row = layout.split()
            row.prop(choice, "use", text=choice.name, translate=False)
            row.prop_search(choice, "depth", bpy.data, "images", text="")
        layout.row().prop(panel(context).upscale, "scale", expand=True)
        super().draw(context)

    def task_steps(self, context: Context) -> "Steps[None]":
        settings = self.settings(UpscaleSettings, panel(context).upscale)
        return lazy.textures.upscale(machine(), self._pairs(context), settings)

    def _pairs(self, context: Context) -> "list[TexturePair]":
        if self.choices:
            return [_chosen_pair(choice) for choice in self.choices if choice.use]
        found = _pairs_of(_image(self.color)) if self.color else next(iter(_candidates(context)), [])
        return [replace(pair, depth=_image(self.depth)) for pair in found] if self.depth else found


def _chosen_pair(choice: Any) -> "TexturePair":
    pair = lazy.pairs.TexturePair.from_names(json.loads(choice.pair))
    return replace(pair, depth=_image(choice.depth) if choice.depth else None)


def _image(name: str) -> Image:
    if (image := bpy.data.images.get(name)) is None:
        raise UserError(f"There is no image called {name}.", "Check its name in the Image Editor.")
    return image


def _pairs_of(image: Image | None) -> "list[TexturePair]":
    return [pair] if image and (pair := lazy.pairs.pair_of_image(image)) else []


def _candidates(context: Context) -> "list[list[TexturePair]]":
    """What each editor on screen has selected, starting with the one that the artist is in."""
    areas = context.screen.areas if context.screen else ()
    spaces: list[Any] = [area.spaces.active for area in areas]
    trees = [each.edit_tree for each in spaces if getattr(each, "tree_type", "") == "ShaderNodeTree"]
    nodes = [node for tree in filter(None, trees) for node in tree.nodes if node.select]
    shown = [each.image for each in spaces if getattr(each, "type", "") == "IMAGE_EDITOR"]
    by_editor = {
        "VIEW_3D": lazy.pairs.pairs_of_objects(context.selected_objects or ()),
        "NODE_EDITOR": lazy.pairs.pairs_of_nodes(nodes),
        "IMAGE_EDITOR": [pair for image in shown for pair in _pairs_of(image)],
    }
    here = context.area.type if context.area else ""
    return [
        by_editor[editor] for editor in sorted(by_editor, key=lambda each: each != here) if by_editor[editor]
    ]


CLASSES = (Upscale, PairChoice, UpscaleTextures)
