import numpy as np

from pixel_adapt.io.images import read_image
from pixel_adapt.synthetic.streets.render import render_street, write_streets


def test_a_seed_repeats_a_scene():
    assert all(np.array_equal(a, b) for a, b in zip(render_street(1, 64, 128), render_street(1, 64, 128), strict=True))


def test_instances_are_persons_cars_and_buses_in_cityscapes_numbering():
    ids = np.unique([render_street(seed, 64, 128)[1] for seed in range(10)])
    assert set(ids[ids >= 1000] // 1000) == {24, 26, 28}


def test_splits_share_no_scene(tmp_path):
    for split in ("train", "val"):
        write_streets(tmp_path, split, 3, 64, 128)
    assert len({read_image(path).tobytes() for path in tmp_path.rglob("*_leftImg8bit.png")}) == 6
