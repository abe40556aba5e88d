import os

import numpy as np
import pytest
from PIL import Image

from pixel_adapt import InputError
from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.image_sets import find_images
from pixel_adapt.io.images import image_size, read_image
from pixel_adapt.io.masks import pair_with_masks, read_mask


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_16_bit_grey_is_scaled(tmp_path, save, suffix):
    path = save(tmp_path / f"a{suffix}", np.array([[0, 257 * 100, 65535]], np.uint16))
    assert read_image(path).tolist() == [[[0] * 3, [100] * 3, [255] * 3]]


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK"])
def test_every_mode_gives_rgb(tmp_path, save, mode):
    path = save(tmp_path / "a.tif", Image.new("RGB", (3, 2), (51, 51, 51)).convert(mode))
    assert np.array_equal(read_image(path), np.full((2, 3, 3), 51))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".heic"])
def test_exif_orientation_6_turns_clockwise(tmp_path, save, scene, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = save(tmp_path / f"a{suffix}", scene, exif=exif.tobytes(), **{} if suffix == ".tif" else {"quality": 95})
    assert image_size(path) == (256, 192)
    assert np.abs(read_image(path) - np.rot90(scene, -1).astype(int)).mean() < 4


def test_a_cut_off_file_is_named(tmp_path, save, scene):
    path = save(tmp_path / "cut.png", scene)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match=r"cut\.png cannot be read"):
        read_image(path)


def test_an_image_past_the_pixel_limit_is_refused(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 20000 20000 255 ")
    with pytest.raises(InputError, match="too large"):
        read_image(tmp_path / "huge.pgm")


def test_finding_images_follows_links_and_skips_clutter(tmp_path):
    for name in ("in/B.JPG", "in/sub/é x.1.png", "in/._B.JPG", "in/Thumbs.db", "in/__MACOSX/c.png", "other/d.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    os.mkfifo(tmp_path / "in/pipe.png")
    (tmp_path / "in/link").symlink_to(tmp_path / "other")
    (tmp_path / "in/sub/loop").symlink_to(tmp_path / "in")
    found = [path.relative_to(tmp_path / "in").as_posix() for path in find_images(tmp_path / "in", "It")]
    assert found == ["B.JPG", "link/d.png", "sub/é x.1.png"]


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(tmp_path / "a") as partial:
        partial.write_text("ha")
        raise OSError("full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_masks_give_their_stored_values(tmp_path, save):
    values = np.array([[0, 1, 2]], np.uint8)
    palette = Image.fromarray(values).convert("P")
    palette.putpalette([9, 9, 9, 200, 0, 0, 0, 200, 0])
    for number, mask in enumerate([values, palette, np.stack([values] * 3, -1), values.astype(np.uint16)]):
        assert read_mask(save(tmp_path / f"{number}.png", mask))[0].tolist() == [[0, 1, 2]]


def test_masks_pair_by_stem_even_among_the_images(tmp_path):
    for name in ("a.jpg", "a_mask.png", "b.jpg", "b.png"):
        (tmp_path / name).touch()
    pairs = pair_with_masks([tmp_path / name for name in ("a.jpg", "a_mask.png", "b.jpg")], tmp_path, tmp_path)
    assert [(image.name, mask.name) for image, mask in pairs] == [("a.jpg", "a_mask.png"), ("b.jpg", "b.png")]


def test_an_accent_pairs_however_the_system_stored_it(tmp_path, save, scene):
    image, mask = save(tmp_path / "images/caf\u00e9.png", scene), save(tmp_path / "masks/cafe\u0301.png", scene)
    assert pair_with_masks([image], image.parent, mask.parent) == [(image, mask)]


@pytest.mark.parametrize("value", [-1, 70000])
def test_pixels_beyond_16_bits_are_refused_and_not_clipped(tmp_path, save, value):
    with pytest.raises(InputError, match="unknown range"):
        read_image(save(tmp_path / "a.tif", np.full((2, 2), value, np.int32)))


def test_a_progressive_jpeg_reads_as_the_baseline_one(tmp_path, save, scene):
    paths = (save(tmp_path / f"{flag}.jpg", scene, progressive=flag) for flag in (False, True))
    assert np.array_equal(*map(read_image, paths))
