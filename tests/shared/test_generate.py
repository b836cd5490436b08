import numpy as np

from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.pipelines.text_to_panorama import generate
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import GenerateSettings, MachineSettings


def test_reference_matches_the_published_pipelines_output(shared):
    model = str(shared / "reference" / "tiny-pano")
    settings = GenerateSettings(
        prompt="360 view of a large bedroom", seed=11, steps=4, model=model, reference=True
    )
    made = generate(settings, ModelCache(MachineSettings(device="cpu")), SILENT)
    expected = np.load(shared / "reference" / "pano_expected.npy")
    assert np.abs(np.dstack([made.color / 255, made.depth])[::8, ::8] - expected).mean() < 0.001
