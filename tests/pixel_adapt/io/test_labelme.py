import base64
import json

import numpy as np
import pytest

from pixel_adapt import InputError
from pixel_adapt.io.labelme import check_labels, read_labelme, write_labelme

NUMBERS = {"sky": 0, "cloud": 1, "__ignore__": 255}


@pytest.fixture
def labeled(tmp_path, save):
    image = save(tmp_path / "frames/a.png", np.zeros((20, 30, 3), np.uint8))

    def labeled(shapes, name="a.json", **fields):
        shapes = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
        fields = {"imagePath": "frames\\a.png", "shapes": shapes} | fields
        (tmp_path / name).write_text(json.dumps(fields), encoding="utf-8-sig")
        return tmp_path / name

    labeled.embedded = base64.b64encode(image.read_bytes()).decode()
    return labeled


def test_later_shapes_cover_earlier_ones_and_the_rest_is_ignored(labeled):
    shapes = [(" Sky", "rectangle", [[9, 9], [0, 0]]), ("CLOUD", None, [[5, 0], [14, 0], [14, 9], [5, 9]])]
    shapes += [("cloud", "line", [[0, 0], [29, 19]])]
    for path in (labeled(shapes), labeled(shapes, "b.json", imagePath="gone.png", imageData=labeled.embedded)):
        image, mask, without_area = read_labelme(path, NUMBERS)
        assert (image.shape, without_area) == ((20, 30, 3), 1)
        assert [(mask == value).sum() for value in (0, 1, 255)] == [50, 100, 450]


def test_all_unknown_labels_are_named_at_once(labeled):
    paths = [labeled([(label, "circle", [[5, 5], [5, 8]])], f"{label}.json") for label in ("sky", "clod", "skie")]
    with pytest.raises(InputError, match=r"'clod' in .*clod.json, 'skie' in"):
        check_labels(paths, NUMBERS)


@pytest.mark.parametrize(
    "fields", [{"imageWidth": 60}, {"imagePath": "gone.png"}, {"imageData": "abcd"}, {"imagePath": 3}]
)
def test_a_file_that_does_not_fit_its_image_is_refused(labeled, fields):
    with pytest.raises(InputError):
        read_labelme(labeled([], **fields), NUMBERS)


def test_written_outlines_keep_holes_and_islands(labeled):
    labels = np.zeros((20, 30), np.uint8)
    labels[2:18, 4:26], labels[7:13, 10:20], labels[:, 28:] = 1, 0, 255
    write_labelme(path := labeled([]), "frames/a.png", labels, ["sky", "cloud"])
    assert (read_labelme(path, NUMBERS)[1] == labels).mean() > 0.97


def test_a_point_that_is_no_number_is_refused(labeled):
    with pytest.raises(InputError, match="finite"):
        read_labelme(labeled([("sky", "polygon", [[float("nan"), 0], [9, 0], [9, 9]])]), NUMBERS)
