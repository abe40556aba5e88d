import numpy as np
import pytest
import torch
from mmseg.evaluation import IoUMetric
from mmseg.registry import DATASETS

from mmseg_adapt import ClassScoresMetric
from pixel_adapt import InputError

STOCK_PIPELINE = [{"type": "LoadImageFromFile"}, {"type": "LoadAnnotations"}]


@pytest.mark.parametrize(
    ("settings", "mask", "stored", "expected"),
    [
        ({"type": "HYTADataset"}, "2GT/a_GT.jpg", [0, 255, 0], [0, 1, 0]),
        ({"type": "HYTADataset", "thin_thick": True}, "3GT/a_3GT.png", [0, 126, 255], [0, 1, 2]),
        ({"type": "WSISEGDataset"}, "annotation/a.png", [0, 100, 255], [255, 0, 1]),
        ({"type": "SWIMSEGDataset"}, "GTmaps/a_GT.png", [0, 255, 0], [0, 1, 0]),
        ({"type": "MaskFolderDataset", "images": "images", "masks": "m"}, "m/a.png", [0, 255, 0], [0, 1, 0]),
    ],
)
def test_each_layout_gives_its_labels_even_through_the_stock_readers(tmp_path, save, settings, mask, stored, expected):
    save(tmp_path / "images/a.JPG", np.full((16, 48, 3), (200, 100, 0), np.uint8))
    save(tmp_path / mask, np.repeat(stored, 16).astype(np.uint8)[None].repeat(16, 0))
    sample = DATASETS.build(settings | {"data_root": str(tmp_path), "pipeline": STOCK_PIPELINE})[0]
    assert sample["gt_seg_map"][0, ::16].tolist() == expected
    assert sample["img"][0, 0].tolist() == pytest.approx([0, 100, 200], abs=2)


def test_a_missing_mask_is_named(tmp_path, save, scene):
    for name in ("images/a.png", "images/b.png", "GTmaps/a_GT.png"):
        save(tmp_path / name, scene)
    with pytest.raises(InputError, match=r"no mask for b\.png"):
        DATASETS.build({"type": "SWIMSEGDataset", "data_root": str(tmp_path)})


def test_synthetic_all_sky_views_ignore_their_border():
    settings = {"count": 8, "size": 48, "view": "all-sky", "thin_thick": True, "pipeline": STOCK_PIPELINE}
    dataset = DATASETS.build({"type": "SyntheticSkyDataset", **settings})
    assert np.unique([dataset[index]["gt_seg_map"] for index in range(8)]).tolist() == [0, 1, 2, 255]


def test_scores_equal_the_stock_metrics():
    rng = np.random.default_rng(0)
    truth = torch.from_numpy(rng.choice([0, 1, 2, 255], (4, 1, 20, 20), p=[0.5, 0.3, 0.1, 0.1]))
    predicted = torch.where(torch.from_numpy(rng.random(truth.shape) < 0.6), truth % 3, truth.flip(3) % 3)
    samples = [{"gt_sem_seg": {"data": t}, "pred_sem_seg": {"data": p}} for t, p in zip(truth, predicted, strict=True)]
    results = []
    for metric in (ClassScoresMetric(), IoUMetric(iou_metrics=["mIoU", "mFscore"])):
        metric.dataset_meta = {"classes": ["a", "b", "c"]}
        metric.process(None, samples)
        results.append(metric.evaluate(4))
    ours, stock = results
    names = {"mIoU": "mIoU", "mean precision": "mPrecision", "mean recall": "mRecall", "mean F-score": "mFscore"}
    assert [ours[name] for name in names] == pytest.approx([stock[name] for name in names.values()], abs=0.01)
    assert ours["recall/c"] == pytest.approx(100 * (predicted[truth == 2] == 2).float().mean())
