import numpy as np
import pytest

from ldm3d_blender.imaging.color import quantise, to_srgb
from ldm3d_blender.panorama.repairs.light import follow_color

SUN = np.s_[40:44, 100:104]


def day(unit):
    """Light in some unit, and how it is shown."""
    light = np.random.default_rng(0).uniform(0, 0.9, (128, 256, 3)).astype(np.float32)
    light[SUN] = 5000
    return light * unit, quantise(to_srgb(light))


@pytest.mark.parametrize("unit", [1, 3000])
def test_new_colour_gets_the_light_of_its_level_and_the_rest_keeps_its_own(unit):
    light, old = day(unit)
    before, new = light.copy(), old.copy()
    new[100:] = 128
    follow_color(light, old, new)
    assert np.array_equal(light[:100], before[:100])
    assert light[100:] == pytest.approx(0.216 * unit, abs=0.012 * unit)


@pytest.mark.parametrize(("level", "is_kept"), [(240, True), (120, False)])
def test_the_sun_outlasts_a_blend_but_not_being_painted_out(level, is_kept):
    light, old = day(1)
    new = old.copy()
    new[SUN] = level
    lost = follow_color(light, old, new)
    assert (light[SUN].min() > 4900, light[SUN].max() < 1, lost > 0.5) == (is_kept, not is_kept, not is_kept)
