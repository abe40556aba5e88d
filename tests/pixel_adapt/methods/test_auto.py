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


def test_a_camera_is_chosen_on_held_out_images(scenes):
    adapter = pixel_adapt.fit(scenes[:16], through("camera:F", scenes[16:]))
    assert (adapter.method, adapter.fitting["chosen"], adapter.fitting["target_images_held_out"]) == (
        "auto",
        "camera",
        5,
    )
    assert adapter.fitting["target_images_read"] == 15
    assert adapter.fitting["gaps"]["camera"] < adapter.fitting["gaps"]["none"] / 3


@pytest.mark.parametrize("spec", ["identity", "camera:C"])
def test_one_camera_changes_nothing_and_says_so(scenes, spec):
    images = through(spec, scenes)
    adapter = pixel_adapt.fit(images[:18], images[18:])
    assert np.array_equal(adapter(images[0]), images[0])
    assert "one camera" in adapter.fitting["note"]


@pytest.mark.parametrize("spec", ["camera:F", "blur:2", "noise:20"])
def test_a_cleaner_target_is_named(scenes, spec):
    adapter = pixel_adapt.fit(through(spec, scenes[:18]), scenes[18:])
    assert adapter.describe() == "no change"
    assert "cleaner than the source" in adapter.fitting["note"]


@pytest.mark.parametrize(("camera", "chosen"), [("identity", "colour"), ("noise:5", "both")])
def test_colour_is_adapted_between_scenes_of_one_kind(skies, tmp_path, camera, chosen):
    adapter = pixel_adapt.fit(skies[:32], through(f"saturation:-0.9+{camera}", skies[32:]))
    assert adapter.fitting["chosen"] == chosen
    adapter.save(tmp_path / "a.safetensors")
    assert np.array_equal(load(tmp_path / "a.safetensors")(skies[0], 1), adapter(skies[0], 1))


def test_colour_is_left_alone_between_scenes_of_other_kinds(scenes, skies):
    adapter = pixel_adapt.fit([scene[64:, :128] for scene in scenes], through("noise:12", skies))
    assert adapter.fitting["chosen"] == "camera"
    assert "scenery" in adapter.fitting["note"]
