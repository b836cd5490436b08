"""A new scene that renders one prop small, so that none of the artist's render settings play a part."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector
from numpy.typing import NDArray

from ....gltf.geometry import moved
from ....gltf.glb import Glb, Json
from ...blender.nodes import Graph
from .. import cycles, usdz

SIDE, _SAMPLES = 96, 8
# From opposite sides.
_VIEWS = (Vector((0.55, -0.65, 0.52)), Vector((-0.7, 0.55, -0.45)))
_UNDRAWN = ("EMPTY", "CAMERA", "ARMATURE", "LIGHT")
_LENT = ("fps", "fps_base", "use_simplify", "simplify_subdivision_render", "simplify_child_particles_render")


class Studio:
    """A `source` scene is emptied. It lends its rigid bodies, and the settings that change its objects."""

    def __init__(self, folder: Path, source: Any = None, layer: Any = None) -> None:
        self.scene = scene = cycles.new_scene()
        scene.background_set, self._folder, render = source, folder, scene.render
        if source:
            source.background_set, scene.view_layers[0].material_override = None, layer.material_override
            for members in (source.collection.objects, source.collection.children):
                for each in list(members):
                    members.unlink(each)
            for name in _LENT:
                setattr(render, name, getattr(source.render, name))
        cycles.add_camera(scene)
        cycles.set_sky(scene, _brighter_above)
        render.film_transparent = render.use_persistent_data = True
        render.resolution_x, render.resolution_y, scene.cycles.samples = SIDE, SIDE, _SAMPLES

    def put_on(self, objects: list[Any]) -> None:
        cycles.show_only([self.scene.camera, *objects], self.scene)

    def load(self, glb: Glb, as_usd: bool) -> None:
        # The importer plays only the first clip, so all become one.
        channels, samplers = list[Json](), list[Json]()
        for clip in glb.document.pop("animations", []):
            channels += [each | {"sampler": each["sampler"] + len(samplers)} for each in clip["channels"]]
            samplers += clip["samplers"]
        if channels:
            glb.add("animations", {"channels": channels, "samplers": samplers})
        glb.write(path := self._folder / "prop.glb")
        self._clear()
        if glb.all("nodes"):
            bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
            if as_usd:
                layer = usdz.write_layer(self._folder)
                self._clear()
                bpy.ops.wm.usd_import(filepath=str(layer))

    def go_to(self, frame: float) -> NDArray[Any]:
        """Returns the corners of the boxes of all that is shown then."""
        if self.scene.background_set:
            # A driver may read it.
            self.scene.background_set.frame_current = int(frame)
        self.scene.frame_set(int(frame), subframe=frame % 1)
        boxes = [np.empty((0, 3))]
        for each in self.scene.view_layers[0].depsgraph.object_instances:
            if each.object.type not in _UNDRAWN and not each.object.hide_render:
                boxes.append(moved(np.array(each.object.bound_box), np.array(each.matrix_world)))
        return np.vstack(boxes)

    def render(self, middle: NDArray[Any], radius: float) -> list[NDArray[Any]]:
        """RGBA of the ball around `middle`, from each side."""
        camera, pictures = self.scene.camera, list[NDArray[Any]]()
        camera.data.clip_start, camera.data.clip_end = radius / 10, 10 * radius
        for view in _VIEWS:
            place = Vector(middle.tolist()) + 3 * radius * view
            camera.matrix_world = Matrix.LocRotScale(place[:], view.to_track_quat("Z", "Y"), None)
            pictures += map(np.asarray, cycles.photograph(self.scene))
        return pictures

    def _clear(self) -> None:
        bpy.data.batch_remove([obj for obj in cycles.show(self.scene).objects if obj != self.scene.camera])


def _brighter_above(graph: Graph) -> Any:
    """So that wrong normals show."""
    rise = graph.vector("DOT_PRODUCT", graph.add("ShaderNodeTexCoord").outputs[0], (0.1, -0.1, 0.25))
    return graph.math("ADD", rise, 0.75)
