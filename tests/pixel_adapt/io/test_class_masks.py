import numpy as np
import pytest
from PIL import Image

from pixel_adapt import InputError
from pixel_adapt.io.class_masks import infer_label_values, read_classes

TRUTH = [
    (np.hypot(*np.mgrid[-30:34, -21:43]) < 20).astype(np.uint8),
    np.ones((64, 64), np.uint8),
    np.zeros((64, 64), np.uint8),
]


def with_palette(indices, palette):
    image = Image.fromarray(indices).convert("P")
    image.putpalette(palette)
    return image


FORMS = {
    "0-1.png": lambda mask: mask,
    "0-255.png": lambda mask: mask * 255,
    "1-bit.png": lambda mask: mask > 0,
    "16-bit.png": lambda mask: mask.astype(np.uint16) * 65535,
    "three-channel.png": lambda mask: np.dstack([mask * 255] * 3),
    "red.png": lambda mask: np.dstack([mask * 200, mask * 0, mask * 0]),
    "transparent.png": lambda mask: np.dstack([mask * 0 + 255] * 3 + [mask * 255]),
    "palette.png": lambda mask: with_palette(mask, [0, 0, 200, 250, 250, 250]),
    "reordered-palette.png": lambda mask: with_palette(1 - mask, [255, 255, 255, 0, 0, 0]),
    "grey.jpg": lambda mask: mask * 255,
    "colour.jpg": lambda mask: np.dstack([mask * 255] * 3),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_labels(tmp_path, save, form):
    paths = [save(tmp_path / f"{number}-{form}", FORMS[form](mask)) for number, mask in enumerate(TRUTH)]
    values = infer_label_values(paths, 2)
    assert np.array_equal([read_classes(path, values) for path in paths], TRUTH)


def test_255_beside_class_numbers_is_ignored(tmp_path, save):
    path = save(tmp_path / "a.png", np.array([[0, 1, 255]], np.uint8))
    assert read_classes(path, infer_label_values([path], 2)).tolist() == [[0, 1, 255]]


@pytest.mark.parametrize(
    ("masks", "listed"),
    [([[0, 100, 255]], "0, 100, 255"), ([[1, 2]], "1, 2"), ([[0, 1], [0, 255]], "0, 1, 255"), ([[0, 0]], "values 0,")],
)
def test_ambiguous_values_are_listed(tmp_path, save, masks, listed):
    paths = [save(tmp_path / f"{number}.png", np.array([mask], np.uint8)) for number, mask in enumerate(masks)]
    with pytest.raises(InputError, match=listed):
        infer_label_values(paths, 2)


def test_a_jpeg_with_a_third_level_needs_to_be_told(tmp_path, save):
    path = save(tmp_path / "a.jpg", np.repeat([0, 126, 255], 16).astype(np.uint8)[None].repeat(16, 0))
    with pytest.raises(InputError, match="values 126"):
        infer_label_values([path], 2)
    assert read_classes(path, {0: 0, 126: 1, 255: 2})[0, ::16].tolist() == [0, 1, 2]
