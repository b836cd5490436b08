import numpy as np
from PIL import Image

from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.pipelines.upscale.pictures import upscale
from ldm3d_blender.panorama.rgbd import Rgbd
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MachineSettings, UpscaleSettings


def test_the_reference_path_matches_the_published_pipeline(shared):
    folder = shared / "reference"
    color, levels = (np.asarray(Image.open(folder / f"sr_{name}.png")) for name in ("color", "depth"))
    source = Rgbd(color, levels / np.float32(65535), projection="flat")
    settings = UpscaleSettings(seed=11, steps=4, model=str(folder / "tiny-sr"), reference=True)
    result = upscale(source, settings, ModelCache(MachineSettings(device="cpu")), SILENT)
    found = np.dstack([result.color / 255, result.depth])[::2, ::2]
    assert np.abs(found - np.load(folder / "sr_expected.npy")).mean() < 0.002
