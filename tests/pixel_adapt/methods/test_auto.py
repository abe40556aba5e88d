import re

import numpy as np
import pytest

import pixel_adapt
from pixel_adapt import load
from pixel_adapt.synthetic.skies.render import render_sky


def through(spec, images):
    return [load(spec)(image, seed) for seed, image in enumerate(images)]


@pytest.fixture(scope="module")
def skies():
    return [render_sky(seed, 128, 128)[0] for seed in range(64)]


@pytest.mark.parametrize("spec", ["identity", "camera:C"])
def test_one_camera_changes_nothing_and_says_so(scenes, spec):
    images = through(spec, scenes)
    adapter = pixel_adapt.fit(images[:18], images[18:])
    assert np.array_equal(adapter(images[0]), images[0])
    assert "one camera" in adapter.fitting["note"]


@pytest.mark.parametrize("spec", ["camera:F", "blur:2"])
def test_a_cleaner_target_is_named(scenes, spec):
    adapter = pixel_adapt.fit(through(spec, scenes[:18]), scenes[18:])
    assert adapter.describe() == "no change"
    assert "cleaner than the source" in adapter.fitting["note"]


def test_the_verdict_says_how_much_of_the_gap_is_closed(scenes):
    fitting = pixel_adapt.fit(scenes[:16], through("camera:F", scenes[16:])).fitting
    assert int(re.search(r"closes (\d+)%", fitting["note"])[1]) > 90
    assert fitting["gap_left"] == 0


def test_a_gap_that_no_stage_models_is_reported(scenes):
    lines = [
        scene // np.where(np.arange(len(scene)) % 4, 1, 3).astype(np.uint8)[:, None, None] for scene in scenes[18:]
    ]
    fitting = pixel_adapt.fit(scenes[:18], lines).fitting
    assert fitting["gap_left"] > 0.3 and "blind augmentation" in fitting["note"]


@pytest.mark.parametrize(("camera", "kind"), [("identity", "color-plus"), ("noise:5", "sequence")])
def test_skies_get_color_plus(skies, tmp_path, camera, kind):
    adapter = pixel_adapt.fit(skies[:32], through(f"saturation:-0.9+{camera}", skies[32:]))
    assert adapter.kind == kind
    adapter.save(tmp_path / "a.safetensors")
    assert np.array_equal(load(tmp_path / "a.safetensors")(skies[0], 1), adapter(skies[0], 1))


def test_several_targets_give_one_camera_for_each_image(scenes, tmp_path, save):
    for folder, spec in (("a", "jpeg:20"), ("b", "jpeg:60")):
        for number, image in enumerate(through(spec, scenes[8:14])):
            save(tmp_path / f"{folder}/{number}.png", image)
    adapter = pixel_adapt.fit(scenes[:8], [tmp_path / "a", str(tmp_path / "b")])
    assert adapter.fingerprint() == load("jpeg:20|jpeg:60").fingerprint()
