"""Changing the selected world's depth and mesh."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bpy.types import Context, Object

from ...edits import ESTIMATE_DEPTH
from ...settings.building import EstimateSettings, MeshSettings, ShapeSettings
from .. import lazy
from ..preferences import machine
from ..properties import panel, with_settings
from .base import NeedsWorld, TaskAction

if TYPE_CHECKING:
    from ...jobs.runner import Steps


@with_settings(MeshSettings, as_arguments=True)
class Rebuild(NeedsWorld, TaskAction):
    """Build the world's mesh again with these settings. A mesh that you edited is kept"""

    bl_idname = "ldm3d.rebuild"
    bl_label = "Rebuild Mesh"

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        forms = dict(MeshSettings.options())["mesh"].choices or {}
        return forms[properties.mesh][1] if properties.is_property_set("mesh") else ""

    def task_steps(self, context: Context) -> "Steps[None]":
        world, settings = self.world(context), self.settings(MeshSettings, panel(context).mesh)
        if not self.properties.is_property_set("mesh"):
            settings = replace(settings, mesh=lazy.lifecycle.mesh_settings(world).mesh)
        return lazy.worlds.rebuild(world, settings)


@with_settings(ShapeSettings, as_arguments=True)
class SolveShape(NeedsWorld, TaskAction):
    """Solve the world's shape again from its colour and depth. Walls may move; your corrections are kept"""

    bl_idname = "ldm3d.solve_shape"
    bl_label = "Solve Again"

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        places = dict(ShapeSettings.options())["place"].choices or {}
        return (
            f"{places[properties.place][1]}. Solves the shape again"
            if properties.is_property_set("place")
            else ""
        )

    def task_steps(self, context: Context) -> "Steps[None]":
        world, settings = self.world(context), self.settings(ShapeSettings)
        if not self.properties.is_property_set("place"):
            settings = ShapeSettings(lazy.embedded.place(world))
        return lazy.worlds.rebuild(world, lazy.lifecycle.mesh_settings(world), settings)


@with_settings(EstimateSettings, as_arguments=True)
class EstimateDepth(NeedsWorld, TaskAction):
    """Estimate depth from the colour with Depth Anything. A generated world combines it with its own"""

    bl_idname = "ldm3d.estimate_depth"
    bl_label = "Estimate Depth"
    models = ("depth",)

    def task_steps(self, context: Context) -> "Steps[Object]":
        settings = self.settings(EstimateSettings)
        return lazy.worlds.apply_edit(machine(), self.world(context), ESTIMATE_DEPTH, settings)


CLASSES = (
    Rebuild,
    SolveShape,
    EstimateDepth,
)
