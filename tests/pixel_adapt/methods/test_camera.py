from collections.abc import Sequence

import numpy as np
import pytest

import pixel_adapt
from pixel_adapt import InputError, load
from pixel_adapt.methods.camera.crops import sample_crops
from pixel_adapt.methods.camera.lattice import jpeg_quality
from pixel_adapt.scores.fidelity import fidelity


def through(spec, images, seed=0):
    return [load(spec)(image, 1000 * seed + index) for index, image in enumerate(images)]


def levels(adapter):
    return {stage["name"]: stage["level"] for stage in adapter.parameters()["stages"]}


@pytest.mark.parametrize("spec", ["camera:C", "camera:F", "blur:2", "noise:25", "jpeg:40", "blur:1.5+noise:7"])
def test_a_fit_finds_the_stages_that_the_target_has_and_no_others(scenes, spec):
    adapter = pixel_adapt.fit(scenes[:16], through(spec, scenes[16:32]))
    assert levels(adapter) == pytest.approx(levels(load(spec)), rel=0.15)
    unseen = scenes[32:]
    assert fidelity(unseen, through(adapter, unseen, 1), through(spec, unseen, 2), through(spec, unseen, 3)) > 0.95


@pytest.mark.parametrize("shared", ["identity", "jpeg:70"])
def test_two_sets_from_one_camera_need_no_change(scenes, shared):
    assert pixel_adapt.fit(through(shared, scenes[:16]), through(shared, scenes[16:])).describe() == "no change"


def test_a_lattice_that_the_source_already_has_is_not_added_again(scenes):
    adapter = pixel_adapt.fit(through("jpeg:50", scenes[:16]), through("jpeg:50+noise:3", scenes[16:]))
    assert levels(adapter) == pytest.approx({"noise": 3}, rel=0.15)


@pytest.mark.parametrize("quality", [None, 3, 18, 50, 77, 95])
@pytest.mark.parametrize("before", ["identity", "noise:40"])
def test_jpeg_quality_is_read_exactly_from_pixels(scenes, before, quality):
    coded = through(f"{before}+jpeg:{quality}" if quality else before, scenes[:6])
    assert jpeg_quality(sample_crops(coded, "target", 0)) == quality


def test_a_seed_repeats_a_fit(scenes):
    fits = [pixel_adapt.fit(scenes[:4], through("noise:9", scenes[4:8]), seed=7) for _ in range(2)]
    assert fits[0].fingerprint() == fits[1].fingerprint()


def test_one_image_on_each_side_is_enough(scenes):
    assert levels(pixel_adapt.fit(scenes[:1], through("noise:20", scenes[1:2])))["noise"] == pytest.approx(20, rel=0.15)


def test_a_huge_set_is_sampled_not_read(scenes):
    class Huge(Sequence):
        reads = 0

        def __len__(self):
            return 1_000_000

        def __getitem__(self, index):
            Huge.reads += 1
            return scenes[index % len(scenes)]

    sample_crops(Huge(), "source", 0)
    assert 0 < Huge.reads <= 48


def test_bad_input_is_named(tmp_path, scenes):
    with pytest.raises(InputError, match=r"target folder .* holds no images"):
        pixel_adapt.fit(scenes, tmp_path)
    with pytest.raises(InputError, match="target images are too small"):
        pixel_adapt.fit(scenes, [np.zeros((20, 20, 3), np.uint8)])
    with pytest.raises(InputError, match="uint8"):
        pixel_adapt.fit(scenes, [np.zeros((99, 99, 3))])
    with pytest.raises(InputError, match="Did you mean camera"):
        pixel_adapt.fit(scenes, scenes, "camra")
