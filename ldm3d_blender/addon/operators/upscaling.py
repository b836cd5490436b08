"""Upscaling a world, or the artist's own textures, found from whatever is selected."""

import json
import math
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, StringProperty
from bpy.types import Context, Event, Image, Object, PropertyGroup

from ...edits import UPSCALE
from ...errors import UserError
from ...settings import UpscaleSettings
from ...settings.generating import MODEL_OF_UPSCALER
from .. import lazy
from ..derived import derived
from ..preferences import machine
from ..properties import panel, values, with_settings
from ..widgets.basics import draw_text
from ..widgets.upscalers import draw_upscalers
from .base import DIALOG_WIDTH, NeedsWorld, Outcome, TaskAction

if TYPE_CHECKING:
    from ...jobs.runner import Steps
    from ...scene.textures.pairs import TexturePair


class Upscaling(TaskAction):
    def upscaling(self, context: Context) -> UpscaleSettings:
        given = values(self.properties, UpscaleSettings, only_set=True)
        return UpscaleSettings.from_values(
            values(panel(context).upscale, UpscaleSettings) | given | {"upscaler": self._upscaler(context)}
        )

    def needed_models(self, context: Context) -> tuple[str, ...]:
        # Not from the settings, which may be refused, and this is called while drawing.
        return (MODEL_OF_UPSCALER[self._upscaler(context)],)

    def _upscaler(self, context: Context) -> str:
        given = values(self.properties, UpscaleSettings, only_set=True)
        if "upscaler" in given:
            return str(given["upscaler"])
        if model := given.get("model", "").strip().lower():
            return "fast" if model.endswith(".pth") else "ldm3d"
        return "ldm3d" if given.get("reference") else str(derived(context).upscaler)


@with_settings(UpscaleSettings, as_arguments=True)
class Upscale(NeedsWorld, Upscaling):
    """Sharpen the world's colour and depth. It keeps its place, shape and settings"""

    bl_idname = "ldm3d.upscale"
    bl_label = "Upscale"

    def task_steps(self, context: Context) -> "Steps[Object]":
        world, settings = self.world(context), self.upscaling(context)
        record = lazy.embedded.record(world)
        settings.plan(record.width, record.height, record.facts.upscaler)
        return lazy.worlds.apply_edit(machine(), world, UPSCALE, settings)


class PairChoice(PropertyGroup):
    if not TYPE_CHECKING:
        pair: StringProperty()
        use: BoolProperty(name="Upscale", description="Upscale this texture")
        use_maps: BoolProperty(
            name="Other Maps", description="Upscale the material's other maps too", default=True
        )
        depth: StringProperty(
            name="Depth", description="The depth or height map that is upscaled with it, if any"
        )


@with_settings(UpscaleSettings, without={"size"}, as_arguments=True)
class UpscaleTextures(Upscaling):
    """Upscale the selected objects' or nodes' textures, or the open image, with their other maps"""

    bl_idname = "ldm3d.upscale_textures"
    bl_label = "Upscale Selected Textures"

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
            for pair in (each for each in pairs if each.images[0].name not in self.choices):
                choice = self.choices.add()
                choice.name, choice.pair, choice.use = (
                    pair.images[0].name,
                    json.dumps(pair.names()),
                    rank == 0,
                )
                choice.depth = pair.depth.name if pair.depth else ""
        if not self.choices:
            return self.execute(context)
        return self.ask(context, "Download and Upscale" if self.lacks_downloads(context) else "Upscale")

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        try:
            settings = self.upscaling(context)
            pixels = sum(_draw_choice(layout.box(), choice, settings) for choice in self.choices)
        except UserError as error:
            draw_text(layout, str(error), DIALOG_WIDTH, "ERROR")
            pixels = 0
        draw_upscalers(layout, context, pixels)
        super().draw(context)

    def task_steps(self, context: Context) -> "Steps[None]":
        return lazy.textures.upscale(machine(), self._pairs(context), self.upscaling(context))

    def _pairs(self, context: Context) -> "list[TexturePair]":
        if self.choices:
            return [_chosen_pair(choice) for choice in self.choices if choice.use]
        found = _pairs_of(_image(self.color)) if self.color else next(iter(_candidates(context)), [])
        return [pair.with_depth(_image(self.depth)) for pair in found] if self.depth else found


def _chosen_pair(choice: Any) -> "TexturePair":
    pair = lazy.pairs.TexturePair.from_names(json.loads(choice.pair))
    for image in () if choice.use_maps else pair.maps:
        pair = pair.without(image)
    return pair.with_depth(_image(choice.depth) if choice.depth else None)


def _draw_choice(layout: Any, choice: Any, settings: UpscaleSettings) -> int:
    """Each image with its new size, or the reason why it is skipped. Returns the colour's new pixels."""
    from ...scene.blender.pixels import size
    from ...scene.textures.texture_images import obstacle

    row = layout.split()
    row.prop(choice, "use", text=choice.name, translate=False)
    if not choice.use:
        return 0
    names = json.loads(choice.pair)
    if names["color"]:
        row.prop_search(choice, "depth", bpy.data, "images", text="", icon="MOD_DISPLACE")
        if names["maps"]:
            layout.prop(choice, "use_maps")
    pair, column, pixels = _chosen_pair(choice), layout.column(align=True), 0
    for image in pair.images:
        is_partner = image == pair.depth
        if error := obstacle(image, None if is_partner else settings):
            draw_text(column, f"Skipped: {error.message}", DIALOG_WIDTH - 20, "ERROR")
        elif is_partner and not pixels:
            draw_text(column, f"Skipped: {image.name} goes with its colour.", DIALOG_WIDTH - 20, "ERROR")
        else:
            old = size(image)
            new = settings.output_size(*size(pair.images[0] if is_partner else image))
            new = max(old, new, key=math.prod)
            pixels += math.prod(new) * (image == pair.color)
            line = column.split()
            line.label(text=image.name, translate=False)
            line.label(text="{}×{} → {}×{}".format(*old, *new))
    return pixels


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
