import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, stats

from pixel_adapt import load
from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.stages.registry import STAGES

GRAY = np.full((300, 600, 3), 128, np.uint8)


@pytest.mark.parametrize("sigma", [0.7, 1, 3, 5])
def test_blur_equals_scipys_gaussian(scene, sigma):
    expected = ndimage.gaussian_filter(scene.astype(float), (sigma, sigma, 0), mode="mirror")
    assert np.abs(load(f"blur:{sigma}")(scene) - expected).mean() < 0.4


def test_noise_is_normal_with_the_stated_sigma():
    noise = (load("noise:10")(GRAY, 0) - 128.0).ravel()
    assert noise.mean() == pytest.approx(0, abs=0.05)
    assert noise.std() == pytest.approx(10, abs=0.05)
    assert stats.kurtosis(noise) == pytest.approx(0, abs=0.03)


def test_noise_is_uncorrelated_at_every_shift_and_between_channels():
    noise = load("noise:10")(GRAY, 0) - 128.0
    correlation = np.fft.ifftn(np.abs(np.fft.fftn(noise)) ** 2).real.ravel()
    assert np.abs(correlation[1:]).max() < 0.01 * correlation[0]


def test_noise_saturates_instead_of_wrapping():
    assert load("noise:10")(np.full_like(GRAY, 255), 0).min() > 200


def test_a_pixels_noise_does_not_depend_on_the_frames_size():
    assert np.array_equal(load("noise:10")(GRAY[:131, :301], 5), load("noise:10")(GRAY, 5)[:131, :301])


def test_two_noise_stages_add_their_variances():
    assert (load("noise:6+noise:8")(GRAY, 0) - 128.0).std() == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize("quality", [5, 18, 90])
def test_jpeg_equals_pillows(scene, quality):
    coded = io.BytesIO()
    Image.fromarray(scene).save(coded, "JPEG", quality=quality)
    assert np.array_equal(load(f"jpeg:{quality}")(scene), Image.open(coded))


@pytest.mark.parametrize("psnr", [27, 33, 36])
def test_jpeg2000_lands_near_its_psnr(scene, psnr):
    assert cv2.PSNR(scene, load(f"jpeg2000:{psnr}")(scene)) == pytest.approx(psnr, abs=0.7)


def test_heif_errs_by_hevcs_quantiser_step():
    # In HEVC the step is 2^((QP - 4) / 6). On noise far above it, the error is about step / sqrt(12).
    noise = np.random.default_rng(0).integers(40, 216, (128, 128, 1), np.uint8).repeat(3, axis=2)
    for qp in (22, 28):
        error = (load(f"heif:{qp}")(noise) - noise.astype(float)).std()
        assert 1 < error / (2 ** ((qp - 4) / 6) / 12**0.5) < 1.35


@pytest.mark.parametrize(
    ("spec", "expected"),
    [("warmth:0.6", [69, 102, 113]), ("gamma:2", [10, 41, 92]), ("saturation:-1", [76.5, 102, 127.5])],
)
def test_colour_stages_by_hand(spec, expected):
    assert load(spec)(np.array([[[51, 102, 153]]], np.uint8))[0, 0] == pytest.approx(expected, abs=0.5)


def test_shot_noise_has_a_variance_linear_in_the_signal():
    for value, sigma in ((64, 62.5**0.5), (128, 10), (192, (100 + 125 * 64 / 127) ** 0.5)):
        noisy = load("noise:10,dark=0.5,bright=1.5")(np.full_like(GRAY, value), 0)
        assert noisy.std() == pytest.approx(sigma, rel=0.01)


def test_grain_correlates_neighbours_as_a_gaussian_does_and_keeps_sigma():
    noise = load("noise:10,grain=1.5,chroma_grain=1.5")(GRAY, 0) - 128.0
    assert noise.std() == pytest.approx(10, rel=0.03)
    for near, far in ((noise[:, 2:], noise[:, :-2]), (noise[2:], noise[:-2])):
        assert (near * far).mean() / noise.var() == pytest.approx(np.exp(-(2**2) / (4 * 1.5**2)), abs=0.02)


def test_a_fine_share_lowers_the_correlation_and_keeps_sigma():
    noises = [load(f"noise:10,grain=1,chroma_grain=1,fine={fine}")(GRAY, 0) - 128.0 for fine in (0, 0.3, 1)]
    assert [noise.std() for noise in noises] == pytest.approx([10] * 3, rel=0.02)
    coarse, mixed, white = ((noise[1:] * noise[:-1]).mean() / 100 for noise in noises)
    assert coarse - 0.05 > mixed > 0.3 > 0.01 > abs(white)


def test_noise_without_chroma_is_grey():
    noisy = load("noise:10,chroma=0")(GRAY, 0)
    assert noisy.std() > 6
    assert not np.ptp(noisy, axis=2).any()


def test_auto_exposure_brings_dark_and_bright_frames_to_middle_grey():
    means = [load("exposure:0,auto=1")(np.full_like(GRAY, value)).mean() for value in (60, 200)]
    assert means == pytest.approx([118, 118], abs=1)


def test_blur_grows_towards_the_corners(scenes):
    frame = np.tile(load("noise:30")(scenes[0], 0), (3, 3, 1))
    varying = load("blur:1,corner=2")(frame).astype(float)
    for window, sigma in ((np.s_[276:300, 372:396], 1), (np.s_[:24, :24], 2.85)):
        assert (
            np.abs(varying - ndimage.gaussian_filter(1.0 * frame, (sigma, sigma, 0), mode="mirror"))[window].mean()
            < 0.4
        )


def test_vignetting_by_hand():
    dimmed = load("vignette:0.5")(np.full((301, 401, 3), 200, np.uint8))
    assert dimmed[[150, 0, 150], [200, 0, 0], 0].tolist() == pytest.approx([200, 100, 200 * (1 - 0.5 * 0.8**2)], abs=1)


def test_fringes_move_red_and_blue_and_leave_green():
    image = np.zeros((301, 401, 3), np.uint8)
    image[60, 80] = 255  # 0.6 of the way to a corner, along (-0.6, -0.8)
    moved = load("fringe:5")(image)
    assert np.array_equal(moved[..., 1], image[..., 1])
    assert ndimage.center_of_mass(moved[..., 0]) == pytest.approx((60 - 1.8, 80 - 2.4), abs=0.1)
    assert ndimage.center_of_mass(moved[..., 2]) == pytest.approx((60 + 1.8, 80 + 2.4), abs=0.1)


def test_sharpening_is_an_unsharp_mask(scene):
    expected = (scene + 0.8 * (scene - ndimage.gaussian_filter(1.0 * scene, (2, 2, 0), mode="mirror"))).clip(0, 255)
    assert np.abs(load("sharpen:0.8,radius=2")(scene) - expected).max() < 1.2


@pytest.mark.parametrize(
    ("spec", "codec", "options"),
    [
        ("webp:40", "WEBP", {"quality": 40}),
        ("jpeg:40,subsampling=444", "JPEG", {"quality": 40, "subsampling": 0}),
        ("jpeg:50,tables=" + ":".join(["30"] * 128), "JPEG", {"qtables": [[30] * 64] * 2}),
    ],
)
def test_codec_options_reach_the_encoder(scene, spec, codec, options):
    coded = io.BytesIO()
    Image.fromarray(scene).save(coded, codec, **options)
    assert np.array_equal(load(spec)(scene), Image.open(coded))


def test_a_range_draws_a_level_for_each_seed():
    sigmas = [load("noise:5..25")(GRAY[:60, :60], seed).std() for seed in range(200)]
    assert stats.kstest(sigmas, stats.uniform(5, 20).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    "spec",
    [
        "camera:F",
        "fringe:3+blur:1..2,corner=2+vignette:0.4+noise:9,dark=0.5,grain=0.8,chroma_grain=2+sharpen:1+gamma:1.2+jpeg:40",
        "scale:0.5+noise:9+webp:50",
        "motion:5..15,wobble=90+veil:1,slope=0.5+gradient:1+exposure:-1,auto=1+denoise:30+chroma:0.5",
        "blind|camera:A",
    ],
)
@given(top=st.integers(0, 190), left=st.integers(0, 250), height=st.integers(1, 200), width=st.integers(1, 200))
def test_a_window_equals_that_crop_of_the_whole(scenes, spec, top, left, height, width):
    frame, window = scenes[0][:191, :251], np.s_[top : top + height, left : left + width]
    assert np.array_equal(load(spec)(frame, 3, window), load(spec)(frame, 3)[window])


@pytest.mark.parametrize(
    "spec",
    [
        "fringe:9",
        "blur:9,corner=3",
        "vignette:1",
        "noise:9,grain=8",
        "sharpen:1",
        "scale:0.1",
        "webp:9",
        "motion:30+denoise:9+h264:30",
    ],
)
@given(height=st.integers(1, 9), width=st.integers(1, 9))
def test_tiny_images_keep_their_size(scenes, spec, height, width):
    assert load(spec)(scenes[0][:height, :width]).shape == (height, width, 3)


@pytest.mark.parametrize(("angle", "step"), [(0, (0, 1)), (90, (1, 0)), (45, (-(0.5**0.5), 0.5**0.5))])
def test_motion_is_the_mean_light_along_a_line(scene, angle, step):
    shifts = np.linspace(-4.5, 4.5, 37)[:, None] * step
    expected = np.mean([ndimage.shift(scene**2.0, (*shift, 0), order=1, mode="mirror") for shift in shifts], axis=0)
    assert np.abs(load(f"motion:9,angle={angle}")(scene) - expected**0.5).mean() < 0.4


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("exposure:-1", [34.5, 73, 111]),  # sRGB 51, 102 and 153 are 3.31%, 13.3% and 31.9% of white's light
        ("chroma:0", [92.6] * 3),
        ("chroma:0.5", [71.8, 97.3, 122.8]),
        (f"veil:{np.log(2):.4f},light=1", [183.9, 194.2, 210.3]),
    ],
)
def test_tone_stages_by_hand(spec, expected):
    assert load(spec)(np.array([[[51, 102, 153]]], np.uint8))[0, 0] == pytest.approx(expected, abs=0.7)


def test_a_gradient_and_a_sloped_veil_change_from_top_to_bottom():
    assert load("gradient:1")(GRAY)[[0, 150, -1], 0, 0].tolist() == pytest.approx([181, 128, 90.5], abs=1)
    assert load("veil:1,light=1,slope=1")(0 * GRAY)[[0, 150], 0, 0].tolist() == pytest.approx([237, 203], abs=1)


def test_denoising_removes_noise_and_keeps_an_edge():
    edge = np.where(np.arange(600)[:, None] < 300, 60, 200).astype(np.uint8) + 0 * GRAY
    cleaned = load("noise:5+denoise:30")(edge, 0)
    assert (cleaned - edge.astype(float)).std() < 2.5


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_a_video_codecs_error_doubles_every_six_levels(codec):
    """At a contrast that x264's adaptive quantization leaves alone."""
    noise = np.random.default_rng(0).integers(110, 146, (127, 129, 1), np.uint8).repeat(3, axis=2)
    for qp in (19, 25):
        error = (load(f"{codec}:{qp}")(noise) - noise.astype(float)).std()
        assert 1 < error / (2 ** ((qp - 4) / 6) / 12**0.5) < 1.6


@pytest.mark.parametrize("quality", [10, 50, 80])
def test_jpeg_scales_its_own_tables_as_libjpeg_scales_the_standard_ones(scene, quality):
    coded = io.BytesIO()
    Image.fromarray(scene).save(coded, "JPEG", quality=50)
    steps = ":".join(str(step) for table in Image.open(coded).quantization.values() for step in table)
    assert np.array_equal(load(f"jpeg:{quality},tables={steps}")(scene), load(f"jpeg:{quality}")(scene))


def test_a_stage_with_a_probability_applies_to_that_share_of_the_seeds():
    changed = [load("gamma:2,p=0.3")(GRAY[:2, :2], seed)[0, 0, 0] != 128 for seed in range(1000)]
    assert np.mean(changed) == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize("kind", [kind for kind in STAGES.values() if kind.terms], ids=lambda kind: kind.name)
@given(data=st.data())
def test_any_point_of_a_stages_search_is_a_stage_that_is_as_random_as_it_says(scenes, kind, data):
    values = {one.name: data.draw(st.floats(one.low, one.high)) for term in kind.terms for one in term.parameters}
    chain, image = Chain([kind.from_search(values, [])]), scenes[0][:24, :40]
    assert Chain.restore(chain.parameters(), {}).stages == chain.stages
    assert np.array_equal(chain(image, 1), chain(image, 2)) or not chain.stages[0].is_deterministic
