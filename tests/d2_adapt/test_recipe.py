import itertools

import numpy as np
import pytest

from d2_adapt import prepare
from d2_adapt.loader import TrainLoader
from pixel_adapt import InputError

BLACK = ["ADAPT.ADAPTER", "exposure:-9", "ADAPT.TARGET.DISTORTION", "exposure:-9"]


def unadapted(cfg, count):
    """Among this many training samples."""
    np.random.seed(0)
    batches = itertools.islice(TrainLoader(prepare(cfg)), count // 2)
    return [sample for batch in batches for sample in batch if sample["image"].max() > 50]


def test_about_one_image_in_seven_stays_clean(config):
    assert 15 < len(unadapted(config(*BLACK, scenario="adapted"), 200)) < 45


@pytest.mark.parametrize("pairs", ["ADAPT.SCENARIO oracle", "ADAPT.RECIPE plain", "ADAPT.KEEP_CLEAN False"])
def test_plain_training_adapts_every_image(config, pairs):
    assert not unadapted(config(*BLACK, *pairs.split(), scenario="adapted"), 40)


def test_a_few_target_images_join_the_training_as_they_are(config):
    pairs = [*BLACK, "ADAPT.KEEP_CLEAN", False, "ADAPT.TARGET.FEW_SHOT.IMAGES"]
    few = unadapted(config(*pairs, "sample:test", scenario="adapted"), 24)
    assert 6 <= len(few) <= 10 and all("/test/" in one["file_name"] for one in few)
    with pytest.raises(InputError, match="also a test image"):
        prepare(config(*pairs, "sample:val", scenario="adapted"))
