import colorsys
import pickle
import subprocess
import sys

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import pixel_adapt
from pixel_adapt import InputError, load
from pixel_adapt.methods.color.color_gan import PRESETS
from pixel_adapt.synthetic.skies.render import cloud_classes, render_sky

METHODS = ["hsv", "color", "color-plus"]


@pytest.fixture(scope="module")
def skies():
    rendered = [render_sky(seed, 64, 64) for seed in range(120)]
    return [image for image, _ in rendered], [cloud_classes(depth, False) for _, depth in rendered]


@pytest.fixture(scope="module")
def dull(skies):
    return [load("saturation:-0.6+gamma:1.5")(image) for image in skies[0][60:]]


@pytest.fixture(scope="module", params=METHODS)
def adapter(request, skies, dull):
    return pixel_adapt.fit(
        skies[0][:60], dull, request.param, preset="style" if request.param == "color" else "default"
    )


def mean_color(images):
    return np.mean(images, axis=(0, 1, 2))


def test_mean_colour_moves_at_least_half_way_to_the_target(adapter, skies, dull):
    source = skies[0][:60]
    adapted = [adapter(image, seed) for seed, image in enumerate(source)]
    before, after = (np.abs(mean_color(images) - mean_color(dull)).mean() for images in (source, adapted))
    assert after < before / 2


@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (65, 33)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_flat_and_tiny_images_keep_their_shape(adapter, shape, level):
    with np.errstate(all="raise", under="ignore"):
        assert adapter(np.full((*shape, 3), level, np.uint8), 0).shape == (*shape, 3)


def test_a_saved_or_pickled_adapter_gives_the_same_pixels_without_torch(adapter, tmp_path, scene):
    adapter.save(tmp_path / "a")
    for copy in (load(tmp_path / "a"), pickle.loads(pickle.dumps(adapter))):
        assert np.array_equal(copy(scene, 4), adapter(scene, 4))
        assert copy.summary() == adapter.summary()
    apply = "pixel_adapt.load('./a')(numpy.ones((9, 9, 3), 'uint8'))"
    program = f"import sys, numpy, pixel_adapt; {apply}; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


@pytest.mark.parametrize("spoil", [lambda value: value * np.nan, lambda value: value[None]])
def test_a_file_with_impossible_tensors_is_refused(adapter, tmp_path, spoil):
    adapter.save(tmp_path / "a")
    with safe_open(tmp_path / "a", "numpy") as file:
        save_file(
            {name: spoil(value) for name, value in load_file(tmp_path / "a").items()}, tmp_path / "b", file.metadata()
        )
    with pytest.raises(InputError, match="invalid parameters"):
        load(tmp_path / "b")


@pytest.mark.parametrize("method", ["hsv", "color-plus", "camera"])
def test_masked_target_pixels_have_no_effect(method, scenes):
    valid = np.ones((192, 256), bool)
    valid[:50, :120] = False
    stamped = [np.where(valid[..., None], image, np.uint8([255, 0, 0])) for image in scenes[3:6]]
    fits = [pixel_adapt.fit(scenes[:3], target, method, target_mask=valid) for target in (scenes[3:6], stamped)]
    assert fits[0].fingerprint() == fits[1].fingerprint()
    with pytest.raises(InputError, match="valid-region mask is 256×100"):
        pixel_adapt.fit(scenes[:3], stamped, method, target_mask=valid[:100])


def test_hsv_lands_on_the_targets_saturation_and_value_and_keeps_hue():
    def flat(*hsv):
        """With two levels, since an even frame is skipped as blank."""
        color = np.rint(np.array(colorsys.hsv_to_rgb(*hsv)) * 255)
        return np.vstack([np.full((4, 8, 3), color + step, np.uint8) for step in (-1, 1)])

    adapter = pixel_adapt.fit([flat(0.6, 0.3, 0.9)], [flat(0.1, 0.6, 0.5)], "hsv")
    assert np.abs(adapter(flat(0.6, 0.3, 0.9), 0) - flat(0.6, 0.6, 0.5).astype(int)).max() <= 2


def test_the_paper_preset_is_appendix_c_and_a_seed_repeats_it(skies, dull):
    assert (PRESETS["paper"].batch, PRESETS["paper"].learning_rate, PRESETS["paper"].epochs) == (8, 2e-4, 100)
    fits = [pixel_adapt.fit(skies[0][:8], dull, "color", preset="paper", seed=seed).fingerprint() for seed in (0, 0, 1)]
    assert fits[0] == fits[1] != fits[2]


def test_the_default_generator_stays_near_the_identity_when_nothing_differs(skies):
    adapter = pixel_adapt.fit(skies[0][:60], skies[0][60:], "color")
    assert np.abs(adapter.typical).max() < 0.1


def test_color_plus_learns_white_balance_and_draws_a_new_look_each_time(skies):
    warm = [load("warmth:0.4")(image) for image in skies[0][60:]]
    adapter = pixel_adapt.fit(skies[0][:60], warm, "color-plus", source_labels=skies[1][:60], preset="style")
    red, _, blue = mean_color([adapter(np.full((4, 4, 3), 120, np.uint8), seed) for seed in range(20)])
    assert np.log(red / blue) == pytest.approx(0.4, abs=0.1)
    adapter = pixel_adapt.fit(skies[0][:60], warm, "color-plus")
    assert len({adapter(skies[0][0], seed).tobytes() for seed in range(10)}) == 10


@pytest.mark.parametrize("with_labels", [False, True])
@pytest.mark.parametrize(
    "hostile",
    [lambda x: x[..., ::-1], lambda x: 255 - x, lambda x: x[..., :1].repeat(3, 2), lambda x: 90 + x // 24],
    ids=["swapped", "negative", "grey", "nearly flat"],
)
def test_color_plus_keeps_sky_bluer_than_cloud_whatever_the_target(skies, hostile, with_labels):
    images, labels = skies
    target = [np.ascontiguousarray(hostile(image)) for image in images[60:]]
    adapter = pixel_adapt.fit(images[:60], target, "color-plus", source_labels=labels[:60] if with_labels else None)
    sky_and_cloud = np.array([[[70, 110, 170], [150, 150, 150]] * 8] * 16, np.uint8)
    for seed in range(30):
        red, _, blue = np.log(adapter(sky_and_cloud, seed)[8, 8:10].T + 5.0)
        assert (blue - red)[0] > (blue - red)[1] + 0.15
