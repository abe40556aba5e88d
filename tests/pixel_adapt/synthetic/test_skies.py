import numpy as np
import pytest

from pixel_adapt import InputError
from pixel_adapt.io.masks import read_mask
from pixel_adapt.synthetic.skies.render import cloud_classes, render_sky, write_skies


def test_a_seed_repeats_a_sky_and_another_does_not():
    first, again, other = (render_sky(seed, 40, 64)[0] for seed in (1, 1, 2))
    assert first.shape == (40, 64, 3)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_classes_follow_optical_depth():
    depth = np.array([0, 0.09, 0.1, 2.9, 3, np.nan])
    assert cloud_classes(depth, False).tolist() == [0, 0, 1, 1, 1, 255]
    assert cloud_classes(depth, True).tolist() == [0, 0, 1, 1, 2, 255]


@pytest.mark.parametrize("view", ["perspective", "all-sky"])
def test_sky_is_blue_and_cloud_greyer_the_thicker_it_is(view):
    images, depths = map(np.array, zip(*(render_sky(seed, 64, 64, view) for seed in range(40)), strict=True))
    blueness, classes = (images[..., 2] + 1.0) / (images[..., 0] + 1.0), cloud_classes(depths, True)
    sky, thin, thick = (np.median(blueness[classes == number]) for number in range(3))
    assert sky > thin > thick > 0.9
    assert sky > 1.3


def test_a_fisheyes_border_is_black_and_ignored():
    for seed in range(10):
        image, depth = render_sky(seed, 128, 160, "all-sky", night=0.5)
        assert np.isnan(depth[image.max(axis=2) == 0]).all() and not image[:, :16].any()


def test_the_two_written_masks_agree(tmp_path):
    write_skies(tmp_path, 4, 48, 48, "mixed", 0)
    for path in (tmp_path / "masks").iterdir():
        graded = read_mask(tmp_path / "masks_thin_thick" / path.name)[0]
        assert np.array_equal(read_mask(path)[0], np.where(graded == 2, 1, graded))
    assert len(list((tmp_path / "images").iterdir())) == 4
    with pytest.raises(InputError, match="sides of 32 to 4096"):
        write_skies(tmp_path, 1, 10**6, 10**6, "mixed", 0)
