import numpy as np
import torch

from ldm3d_blender.engine.pipelines.upscale import polar_discs
from ldm3d_blender.engine.sampling.tiling import Grid
from ldm3d_blender.imaging.arrays import PANORAMA
from ldm3d_blender.panorama.sphere import pixel_directions
from tests.engine.rig import noise


def test_the_parts_join_into_the_panorama_that_they_were_cut_from():
    waves = 0.5 + 0.4 * np.sin(pixel_directions(256, 512) @ np.float32([[9, 4, 2], [-3, 8, 5]]).T)
    panorama = torch.from_numpy(waves).permute(2, 0, 1)[None]
    assert (polar_discs.join(*polar_discs.split(panorama)) - panorama).abs().max() < 0.01


def test_unrelated_grain_keeps_its_strength_where_the_parts_meet():
    def grain(part, seed):
        height, width = part.shape[2:]
        rough = noise(1, 4, height // 2, width // 2, seed=seed)
        return torch.nn.functional.interpolate(rough, scale_factor=2, mode="bicubic")

    parts = polar_discs.split(torch.zeros(1, 4, 512, 1024))
    strength = polar_discs.join(*map(grain, parts, range(3)))[0, :, 64:-64].std(dim=(0, 2))
    assert strength.min() > 0.9 * strength.median()
    assert strength.max() < 1.1 * strength.median()


def test_the_parts_take_a_quarter_less_work_than_the_whole():
    def work(picture, joins):
        grid = Grid.covering((picture.shape[2] // 8, picture.shape[3] // 8), joins)
        return len(grid) * grid.rows.side * grid.columns.side

    whole = torch.zeros(1, 1, 1024, 2048)
    top, band, bottom = polar_discs.split(whole)
    assert work(top, "none") + work(band, PANORAMA) + work(bottom, "none") <= 0.75 * work(whole, PANORAMA)
