"""Reading GLBs apart from the code that writes them, and checking them with Khronos's validator."""

import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

VALIDATOR = Path(__file__).parents[1] / "node_modules" / "gltf-validator"
_SCRIPT = """
const [, validator, file] = process.argv;
require(validator)
  .validateBytes(new Uint8Array(require("fs").readFileSync(file)))
  .then((report) => console.log(JSON.stringify(report)));
"""
_TYPES = {5121: np.uint8, 5123: np.uint16, 5125: np.uint32, 5126: np.float32}


def validate(path):
    """Fail on any error or warning; returns the validator's report."""
    if not shutil.which("node") or not VALIDATOR.is_dir():
        pytest.skip("Khronos's glTF validator needs node and `npm install`")
    done = subprocess.run(["node", "-e", _SCRIPT, VALIDATOR, path], check=True, stdout=subprocess.PIPE)
    report = json.loads(done.stdout)
    assert [each for each in report["issues"]["messages"] if each["severity"] <= 1] == []
    return report


class Gltf(dict):
    """A GLB's JSON, with access to its binary data."""

    binary = b""

    def view(self, index):
        view = self["bufferViews"][index]
        return self.binary[view.get("byteOffset", 0) :][: view["byteLength"]]

    def array(self, index):
        accessor = self["accessors"][index]
        values = np.frombuffer(self.view(accessor["bufferView"]), _TYPES[accessor["componentType"]])
        return values.reshape(accessor["count"], -1)

    def node(self, name):
        (node,) = (each for each in self["nodes"] if each["name"] == name)
        return node

    def primitives(self, name):
        return self["meshes"][self.node(name)["mesh"]]["primitives"]

    def positions(self, name):
        """The named node's vertices in its own space, with +Y up."""
        return np.vstack([self.array(each["attributes"]["POSITION"]) for each in self.primitives(name)])

    def texture(self, primitive):
        material = self["materials"][primitive["material"]]
        return self["textures"][material["pbrMetallicRoughness"]["baseColorTexture"]["index"]]

    def picture(self, primitive):
        image = self["images"][self.texture(primitive)["source"]]
        return Image.open(io.BytesIO(self.view(image["bufferView"])))


def read_gltf(path):
    data = Path(path).read_bytes()
    end = 20 + int.from_bytes(data[12:16], "little")
    gltf = Gltf(json.loads(data[20:end]))
    gltf.binary = data[end + 8 :]
    return gltf
