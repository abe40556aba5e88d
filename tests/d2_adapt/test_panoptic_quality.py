import numpy as np
import pytest
from cityscapesscripts.evaluation.evalPanopticSemanticLabeling import pq_compute_single_core

from pixel_adapt.metrics.panoptic import match_segments, panoptic_scores


@pytest.mark.parametrize("seed", range(12))
def test_panoptic_quality_is_that_of_cityscapesscripts(seed, tmp_path, save):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(12).reshape(3, 4).repeat(8, 0).repeat(8, 1)  # 0 is void
    found = np.roll(truth, rng.integers(4, size=2), (0, 1)) + 1
    classes = {number: int(rng.integers(3)) for number in range(1, 12)}
    guesses = {number + 1: classes.get(number, 0) if rng.random() < 0.8 else 2 for number in range(12)}
    files = []
    for name, ids, own in (("truth", truth, classes), ("found", found, guesses)):
        save(tmp_path / f"{name}.png", np.dstack([ids, 0 * ids, 0 * ids]).astype(np.uint8))
        segments = [{"id": n, "category_id": own[n], "iscrowd": int(n == 1), "area": (ids == n).sum()} for n in own]
        files.append({"file_name": f"{name}.png", "image_id": 0, "segments_info": segments})
    categories = {number: {"isthing": 1} for number in range(3)}
    wanted = pq_compute_single_core(0, [files], tmp_path, tmp_path, categories).pq_average(categories, None)[0]
    scores = panoptic_scores([match_segments((truth, classes), (found, guesses), [1], 3)], "abc")
    assert [scores[key.upper()] for key in ("pq", "sq", "rq")] == pytest.approx(
        [100 * wanted[k] for k in ("pq", "sq", "rq")]
    )
