import pytest

from pixel_adapt import load
from pixel_adapt.metrics.fidelity import fidelity


def test_doing_nothing_scores_0_the_camera_1_and_another_camera_less(scenes):
    def through(spec, seed):
        return [load(spec)(image, seed) for image in scenes[:4]]

    def score(spec):
        return fidelity(scenes[:4], through(spec, 0), through("camera:F", 1), through("camera:F", 2))

    assert score("identity") == pytest.approx(0)
    assert score("camera:F") == pytest.approx(1, abs=0.02)
    assert score("camera:A") < 0.8
