import numpy as np
import pytest

import pixel_adapt
from pixel_adapt import InputError, load
from pixel_adapt.adapters.mixture import Mixture, mix
from pixel_adapt.adapters.sequence import Sequence

GRAY = np.full((2, 2, 3), 128, np.uint8)


def test_each_image_gets_one_part_as_often_as_its_weight_says():
    mixture = mix([(load("gamma:2|identity"), 2), (load("identity"), 1), (load("gamma:0.5"), 1)])
    values, counts = np.unique([mixture(GRAY, seed)[0, 0, 0] for seed in range(2000)], return_counts=True)
    assert (values.tolist(), (counts / 2000).tolist()) == ([64, 128, 181], pytest.approx([0.25, 0.5, 0.25], abs=0.03))


def test_a_mixture_of_any_kinds_is_stored_whole(scenes, tmp_path):
    color = pixel_adapt.fit(scenes[:4], scenes[4:8], "color-plus")
    mixture = mix([(Sequence([color, load("camera:A")]), 1), (color, 1), (load("blind"), 1)])
    mixture.save(tmp_path / "a")
    assert all(np.array_equal(load(tmp_path / "a")(scenes[0], seed), mixture(scenes[0], seed)) for seed in range(8))


def test_a_file_cannot_nest_mixtures(tmp_path):
    Mixture([load("blur:1|blur:2")], [1]).save(tmp_path / "a")
    with pytest.raises(InputError, match="invalid parameters"):
        load(tmp_path / "a")
