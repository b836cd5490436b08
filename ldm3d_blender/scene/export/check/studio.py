"""A new scene that renders one prop small, so that none of the artist's render settings play a part."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
import PIL.Image
from mathutils import Matrix, Vector
from numpy.typing import NDArray

from ....gltf.geometry import moved
from ....gltf.glb import Glb, Json
from ...blender.nodes import Graph, tree_of
from .. import cycles, usdz

SIDE, _SAMPLES = 96, 8
# From opposite sides.
_VIEWS = (Vector((0.55, -0.65, 0.52)), Vector((-0.7, 0.55, -0.45)))


class Studio:
    """A `source` scene lends its frame rate and its rigid bodies' simulation. It must hold no objects."""

    def __init__(self, folder: Path, source: Any = None) -> None:
        self.scene = scene = cycles.new_scene()
        scene.background_set, self._folder, render = source, folder, scene.render
        if source:
            render.fps, render.fps_base = source.render.fps, source.render.fps_base
        scene.camera = bpy.data.objects.new("LDM3D", bpy.data.cameras.new("LDM3D"))
        scene.collection.objects.link(scene.camera)
        # The sky is brighter above, so that wrong normals show.
        scene.world = bpy.data.worlds.new("LDM3D")
        graph = Graph(tree_of(scene.world))
        rise = graph.vector("DOT_PRODUCT", graph.add("ShaderNodeTexCoord").outputs[0], (0.1, -0.1, 0.25))
        sky = graph.add("ShaderNodeBackground", {"Color": graph.math("ADD", rise, 0.75)})
        graph.add("ShaderNodeOutputWorld", {"Surface": sky.outputs[0]})
        scene.world.cycles.sampling_method, scene.cycles.samples = "NONE", _SAMPLES
        scene.view_settings.view_transform = "Standard"
        render.film_transparent = render.use_persistent_data = True
        render.resolution_x = render.resolution_y = SIDE
        render.image_settings.file_format, render.filepath = "TARGA_RAW", str(folder / "view.tga")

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
            if (
                each.object.type not in ("EMPTY", "CAMERA", "ARMATURE", "LIGHT")
                and not each.object.hide_render
            ):
                boxes.append(moved(np.array(each.object.bound_box), np.array(each.matrix_world)))
        return np.vstack(boxes)

    def render(self, middle: NDArray[Any], radius: float) -> list[NDArray[Any]]:
        """RGBA of the ball around `middle`, from each side."""
        camera, pictures = cycles.show(self.scene).camera, []
        camera.data.clip_start, camera.data.clip_end = radius / 10, 10 * radius
        for view in _VIEWS:
            place = Vector(middle.tolist()) + 3 * radius * view
            camera.matrix_world = Matrix.LocRotScale(place[:], view.to_track_quat("Z", "Y"), None)
            bpy.ops.render.render(write_still=True)
            with PIL.Image.open(self.scene.render.filepath) as picture:
                pictures.append(np.asarray(picture.convert("RGBA")))
        return pictures

    def _clear(self) -> None:
        bpy.data.batch_remove([obj for obj in cycles.show(self.scene).objects if obj != self.scene.camera])
