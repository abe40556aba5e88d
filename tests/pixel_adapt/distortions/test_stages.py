import io

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, stats

from pixel_adapt import load

GREY = np.full((300, 600, 3), 128, np.uint8)


@pytest.mark.parametrize("sigma", [0.7, 1, 3, 5])
def test_blur_equals_scipys_gaussian(scene, sigma):
    expected = ndimage.gaussian_filter(scene.astype(float), (sigma, sigma, 0), mode="mirror")
    assert np.abs(load(f"blur:{sigma}")(scene) - expected).mean() < 0.4


def test_noise_is_normal_with_the_stated_sigma():
    noise = (load("noise:10")(GREY, 0) - 128.0).ravel()
    assert noise.mean() == pytest.approx(0, abs=0.05)
    assert noise.std() == pytest.approx(10, abs=0.05)
    assert stats.kurtosis(noise) == pytest.approx(0, abs=0.03)


def test_noise_is_uncorrelated_at_every_shift_and_between_channels():
    noise = load("noise:10")(GREY, 0) - 128.0
    correlation = np.fft.ifftn(np.abs(np.fft.fftn(noise)) ** 2).real.ravel()
    assert np.abs(correlation[1:]).max() < 0.01 * correlation[0]


def test_noise_saturates_instead_of_wrapping():
    assert load("noise:10")(np.full_like(GREY, 255), 0).min() > 200


def test_a_pixels_noise_does_not_depend_on_the_frames_size():
    assert np.array_equal(load("noise:10")(GREY[:131, :301], 5), load("noise:10")(GREY, 5)[:131, :301])


def test_two_noise_stages_add_their_variances():
    assert (load("noise:6+noise:8")(GREY, 0) - 128.0).std() == pytest.approx(10, abs=0.1)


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
