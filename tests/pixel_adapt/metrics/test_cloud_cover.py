import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixel_adapt.metrics.cloud_cover import cloud_numbers, oktas, solid_angle_cover, zenith_angles
from pixel_adapt.metrics.fisheye import fisheye_disc
from pixel_adapt.metrics.sky_frames import BURNT_OUT, TOO_DARK, KnownFrames, SkyFrame
from pixel_adapt.models.color_refinement import refined_by_color
from pixel_adapt.synthetic.skies.render import render_sky


@given(st.integers(10, 60), st.integers(65, 90), st.integers(160, 240))
def test_a_cap_of_cloud_covers_its_solid_angle_also_where_the_frame_cuts_the_disc(cap, limit, height):
    radius = np.hypot(*np.ogrid[-height / 2 : height / 2, -130:110]) / 100
    zenith, cloud = (
        zenith_angles(fisheye_disc(np.uint8(99) * (radius <= 1)[..., None].repeat(3, 2)), 180),
        (90 * radius <= cap).astype(np.uint8),
    )
    assert np.abs(zenith - 90 * radius)[radius <= 1].max() < 2.5
    if height > 200:
        expected = (1 - np.cos(np.radians(cap))) / (1 - np.cos(np.radians(limit)))
        assert solid_angle_cover(cloud, radius <= 1, zenith, limit) == pytest.approx(expected, rel=0.04)


def test_oktas_0_and_8_are_for_clear_and_overcast_skies_alone():
    assert [oktas(cover) for cover in (0, 0.04, 0.06, 0.25, 0.5, 0.94, 0.96, 1)] == [0, 0, 1, 2, 4, 7, 8, 8]


@given(st.integers(0, 20), st.floats(0.15, 1), st.integers(0, 40))
def test_a_fisheyes_disc_is_found_at_any_exposure_and_black_level(seed, gain, black):
    image, depth = render_sky(seed, 128, 160, "all-sky")
    disc = fisheye_disc((gain * (black + image * (1 - black / 255))).astype(np.uint8))
    assert (disc == np.isnan(depth)).mean() < 0.07
    assert fisheye_disc((gain * render_sky(seed, 64, 80)[0]).astype(np.uint8)) is None


def test_a_bright_cloud_on_a_black_sky_is_no_fisheye():
    image = np.zeros((128, 128, 3), np.uint8)
    image[40:90, 20:110] = 200
    assert fisheye_disc(image) is None


def test_only_frames_without_information_have_an_exposure_fault():
    image = render_sky(0, 96, 96, "all-sky")[0]
    frames = [image * 0, image // 32, image // 6, image, (image > 0) * np.uint8(255), image[:1, :1] + 99]
    assert [SkyFrame(one).exposure_fault() for one in frames] == [TOO_DARK, TOO_DARK, None, None, BURNT_OUT, None]


def test_new_day_skies_are_known_at_any_exposure_and_stars_are_not():
    skies = [render_sky(seed, 96, 96, "all-sky")[0] for seed in range(70)]
    known = KnownFrames(np.array([SkyFrame(sky).descriptor for sky in skies[:60]]))
    assert all(known.are_like(SkyFrame(sky // step)) for sky in skies[60:] for step in (1, 4))
    stars = 15 + np.uint8(200) * (np.random.default_rng(0).random((300, 300, 1)) < 0.005).repeat(3, 2)
    assert not known.are_like(SkyFrame(stars))
    assert not known.are_like(SkyFrame(skies[0] // np.uint8([1, 2, 2])))


@pytest.mark.parametrize("gain", [1, 0.3])
def test_colour_moves_a_coarse_masks_edges_to_the_clouds_and_leaves_a_clear_sky_clear(gain):
    is_cloud = (np.hypot(*np.ogrid[-32:32, -32:32]) < 20) ^ (np.arange(64) % 16 < 2)
    noise = np.random.default_rng(0).normal(0, 3, (64, 64, 3))
    image, valid = (
        gain * (np.where(is_cloud[..., None], (180, 180, 190), (80, 120, 190)) + noise),
        np.ones((64, 64), bool),
    )
    coarse = np.where(np.hypot(*np.ogrid[-34:30, -32:32]) < 20, 1.0, -1.0)
    assert ((coarse > 0) != is_cloud).mean() > 0.1
    assert ((refined_by_color(image, coarse, valid) > 0) != is_cloud).mean() < 0.01
    assert refined_by_color(image, np.full((64, 64), -1.0), valid).max() < 0


def test_a_mask_over_a_clock_does_not_make_a_fisheyes_corners_count():
    image, region = render_sky(0, 128, 128, "all-sky")[0], np.indices((128, 128))[0] > 20
    assert np.array_equal(SkyFrame(image, region).valid, SkyFrame(image).valid & region)
    assert not SkyFrame(image, region).valid[-1, -1]


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        ("sky cloud", [1]),
        ("clear thin thick", [1, 2]),
        ("sky Cloud contamination", [1]),
        ("background cloud sky cloud_shadow", [1]),
        ("sky road other", []),
        ("vessel thin thick", []),
    ],
)
def test_only_classes_that_name_a_cloud_count_as_cloud(names, numbers):
    assert cloud_numbers(names.split()) == numbers
