import numpy as np

from pixel_adapt import load
from pixel_adapt.adapters.parts import camera_parts, without_part


def test_leaving_a_part_out_keeps_the_draws_of_the_others(scene):
    adapter = load("gamma:0.5..2+noise:5..20+jpeg:20 | gamma:0.5..2+noise:5..20+webp:20")
    assert camera_parts(adapter) == ["light and colour", "noise", "codec"]
    for seed in range(4):
        assert np.array_equal(
            without_part(adapter, "codec")(scene, seed), load("gamma:0.5..2+noise:5..20")(scene, seed)
        )
        assert np.array_equal(
            without_part(load("gamma:2+noise:5..20"), "light and colour")(scene, seed),
            load("gamma:1+noise:5..20")(scene, seed),
        )
