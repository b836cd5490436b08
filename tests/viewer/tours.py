"""Small tours, written without the product's exporter. Places are in glTF's axes, in metres."""

import io
import json
import math
import struct
import wave

import numpy as np
from PIL import Image

EYE = 1.6
RED, GREEN, BLUE = (200, 40, 40), (40, 200, 40), (40, 40, 200)
_CORNERS = np.array([(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)])
_OUTWARD = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


class TourFile:
    def __init__(self, start):
        scene = {"nodes": [], "extras": {"ldm3d_tour": {"start": start}}}
        self.document = {"asset": {"version": "2.0"}, "scene": 0, "scenes": [scene]}
        self.document["extensionsUsed"] = ["KHR_materials_unlit", "EXT_mesh_gpu_instancing"]
        self.binary = b""
        # Whether the next props are lit. Light takes seconds to capture without a graphics card.
        self.lit = False

    def add(self, kind, **item):
        self.document.setdefault(kind, []).append(item)
        return len(self.document[kind]) - 1

    def node(self, parent, **item):
        index = self.add("nodes", **item)
        if parent is None:
            self.document["scenes"][0]["nodes"].append(index)
        else:
            self.document["nodes"][parent].setdefault("children", []).append(index)
        return index

    def view(self, data):
        index = self.add("bufferViews", buffer=0, byteOffset=len(self.binary), byteLength=len(data))
        self.binary += data + bytes(-len(data) % 4)
        return index

    def accessor(self, rows, dtype=np.float32):
        rows = np.array(rows, dtype).reshape(len(rows), -1)
        return self.add(
            "accessors",
            bufferView=self.view(rows.tobytes()),
            componentType={np.float32: 5126, np.uint16: 5123}[dtype],
            count=len(rows),
            type={1: "SCALAR", 16: "MAT4"}.get(rows.shape[1], f"VEC{rows.shape[1]}"),
            min=rows.min(0).tolist(),
            max=rows.max(0).tolist(),
        )

    def box(self, low, high, color, inward=False, **attributes):
        picture = io.BytesIO()
        Image.new("RGB", (4, 2), color).save(picture, "PNG")
        image = self.add("images", bufferView=self.view(picture.getvalue()), mimeType="image/png")
        texture = self.add("textures", source=image, sampler=self.add("samplers", wrapT=33071))
        look = {"pbrMetallicRoughness": {"baseColorTexture": {"index": texture}, "metallicFactor": 0}}
        look |= {"extensions": {"KHR_materials_unlit": {}}} if inward or not self.lit else {}
        faces = np.array(_OUTWARD)[:, [0, 1, 2, 0, 2, 3]].ravel()
        primitive = {
            "attributes": attributes
            | {
                "POSITION": self.accessor(np.where(_CORNERS, high, low)),
                "TEXCOORD_0": self.accessor(_CORNERS[:, :2]),
            },
            "indices": self.accessor(faces[::-1] if inward else faces, np.uint16),
            "material": self.add("materials", **look),
        }
        return self.add("meshes", primitives=[primitive])

    def stop(self, id, name, color, at=(0, 0, 0), turn=0, half=(3, 3), travel=1, **extras):
        """A room whose walls are `half` away along its X and Z, turned left by `turn` degrees."""
        root = self.node(None, name=name, extras={"ldm3d_stop": {"id": id, "name": name}})
        self.node(
            root,
            name=f"{id} world",
            mesh=self.box((-half[0], 0, -half[1]), (half[0], 2.4, half[1]), color, inward=True),
            translation=list(at),
            rotation=[0, math.sin(math.radians(turn) / 2), 0, math.cos(math.radians(turn) / 2)],
            extras={"ldm3d": {"title": f"{id} world", "eye_height": EYE, "head_travel": travel} | extras},
        )
        return root

    def link(self, stop, to, at, glide=False, **more):
        about = {"to": to, "glide": glide} | more
        self.node(stop, name="Link", translation=list(at), extras={"ldm3d_link": about})

    def note(self, stop, at, **about):
        self.node(stop, name="Note", translation=list(at), extras={"ldm3d_note": about})

    def brand(self, **about):
        self.document["scenes"][0]["extras"]["ldm3d_tour"] |= about

    def surveyed(self):
        """Names the rooms' materials as the exporter does, which gives them posters and floor plans."""
        for node in self.document["nodes"]:
            if "ldm3d" in node.get("extras", {}):
                (primitive,) = self.document["meshes"][node["mesh"]]["primitives"]
                self.document["materials"][primitive["material"]]["name"] = "LDM3D Panorama"
        return self

    def sound(self, parent, hertz, at=None):
        """Ambient unless it has a place. With no pitch, its bytes are no sound at all."""
        data = io.BytesIO()
        with wave.open(data, "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            tone = 16000 * np.sin(2 * np.pi * (hertz or 0) * np.arange(4000) / 8000)
            file.writeframes(tone.astype("<i2").tobytes())
        view = self.view(data.getvalue() if hertz else b"not a sound")
        sound = {"bufferView": view, "mimeType": "audio/wav", "volume": 0.8, "ambient": not at, "distance": 2}
        self.node(parent, name="Sound", translation=list(at or (0, 0, 0)), extras={"ldm3d_sound": sound})

    def prop(self, parent, name, at, **item):
        mesh = item.pop("mesh", None) or self.box((-0.1,) * 3, (0.1,) * 3, (255, 255, 255))
        return self.node(parent, name=name, mesh=mesh, translation=list(at), **item)

    def animate(self, *tracks):
        """Each track is (node, path, first value, last value), over half a second."""
        self.add(
            "animations",
            samplers=[
                {"input": self.accessor([0, 0.5]), "output": self.accessor(values)}
                for _, _, *values in tracks
            ],
            channels=[
                {"sampler": number, "target": {"node": node, "path": path}}
                for number, (node, path, *_) in enumerate(tracks)
            ],
        )

    def skinned(self, parent, name, bone):
        weights = {
            "JOINTS_0": self.accessor([(0, 0, 0, 0)] * 8, np.uint16),
            "WEIGHTS_0": self.accessor([(1, 0, 0, 0)] * 8),
        }
        skin = self.add("skins", joints=[bone], inverseBindMatrices=self.accessor([np.eye(4)]))
        mesh = self.box((-0.1,) * 3, (0.1,) * 3, (255, 255, 0), **weights)
        return self.node(parent, name=name, mesh=mesh, skin=skin)

    def scattered(self, parent, name, places):
        instancing = {"attributes": {"TRANSLATION": self.accessor(places)}}
        return self.prop(parent, name, (0, 0, 0), extensions={"EXT_mesh_gpu_instancing": instancing})

    def write(self, path):
        text = json.dumps(self.document | {"buffers": [{"byteLength": len(self.binary)}]}).encode()
        text += b" " * (-len(text) % 4)
        body = struct.pack("<I4s", len(text), b"JSON") + text
        body += struct.pack("<I4s", len(self.binary), b"BIN\0") + self.binary
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
        return path


TO_KITCHEN, TO_GARDEN, TO_HALL = (1, 1.4, -2.5), (17.5, 1.5, 0.5), (18, 1.4, -2.5)
KITCHEN, GARDEN = (20, 0, 0), (18.5, 0, 0.5)


def three_stops():
    """Hall, kitchen, garden and round again. The kitchen faces -X, overlaps the garden and glides to it."""
    tour = TourFile(start="hall")
    kitchen = tour.stop("kitchen", "Küche <b>", GREEN, KITCHEN, turn=90)
    hall = tour.stop("hall", "Hall", RED)
    garden = tour.stop("garden", "Garden", BLUE, GARDEN)
    tour.link(hall, "kitchen", TO_KITCHEN)
    tour.link(hall, "demolished", (-1, 1.4, -2.5))
    tour.link(kitchen, "garden", TO_GARDEN, glide=True)
    tour.link(garden, "hall", TO_HALL)
    return tour, hall, kitchen, garden
