import numpy as np
import pytest

from pixel_adapt.experiments.runs.forecast import at_strength
from pixel_adapt.models.reactions import Strength


def forecast(value, *strength):
    scores = {"main": "AP", "AP": value, "resampled": np.linspace(value - 4, value + 4, 201).clip(0).tolist()}
    return at_strength(scores, 48, Strength(*strength))


def test_an_exact_adapter_gives_the_scores_through_it():
    assert forecast(24) == (24, 20.2, 27.8)


def test_a_stronger_camera_costs_more_and_one_with_no_effect_costs_nothing():
    assert forecast(24, 2 ** (1 / 3))[0] == pytest.approx(12)
    assert forecast(24, 0)[0] == pytest.approx(48)


def test_doubt_about_the_strength_widens_the_interval():
    value, low, high = forecast(24, 1, 0.1)
    assert value == 24 and low < 16 and high > 31


@pytest.mark.parametrize("value", [0, 50])
def test_a_score_of_zero_or_above_the_clean_one_stays(value):
    assert forecast(value, 0.8, 0.1)[0] == value
