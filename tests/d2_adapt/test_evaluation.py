import copy
import os

import numpy as np
import pytest
import torch
from cityscapesscripts.evaluation import evalInstanceLevelSemanticLabeling as official
from cityscapesscripts.helpers.labels import name2label
from detectron2.evaluation import COCOEvaluator
from detectron2.structures import BitMasks, Instances
from pycocotools import mask as mask_util

from d2_adapt import CityscapesMaskEvaluator, CocoMaskEvaluator
from d2_adapt.datasets.cityscapes import load_cityscapes
from d2_adapt.evaluation.scoring import in_batches
from pixel_adapt.metrics.bootstrap import image_weights
from pixel_adapt.synthetic.streets.render import render_street


@pytest.fixture
def streets(tmp_path, save):
    """Scenes with all that the metric treats specially: void, crowds and instances under 100 pixels."""
    images = []
    for index in range(8):
        image, ids = render_street(index, 96, 192)
        ids[80:, :60], ids[40:60, 150:], ids[:6, :6] = 1, 26, 24900
        images.append(save(tmp_path / f"images/x_{index}_0_leftImg8bit.png", image))
        save(tmp_path / f"gt/x_{index}_0_gtFine_instanceIds.png", ids)
    return load_cityscapes(images, tmp_path / "images", tmp_path / "gt")


def instances(masks, classes, scores):
    masks = torch.from_numpy(np.array(masks, bool).reshape(-1, 96, 192))
    boxes = BitMasks(masks).get_bounding_boxes()
    fields = {"pred_classes": torch.tensor(classes, dtype=torch.int64), "scores": torch.tensor(scores)}
    return {"instances": Instances((96, 192), pred_masks=masks, pred_boxes=boxes, **fields)}


def imperfect(record, rng):
    """Shifted, doubled, missed and mislabelled copies of the truth, and one on the void."""
    masks, classes = [np.pad(np.ones((16, 50)), ((80, 0), (0, 142)))], [2]
    for item in record["annotations"]:
        for _ in range(rng.integers(3)):
            masks.append(np.roll(mask_util.decode(item["segmentation"]), rng.integers(-2, 3, 2), (0, 1)))
            classes.append(item["category_id"] if rng.random() < 0.85 else int(rng.integers(8)))
    return instances(masks, classes, rng.random(len(masks)).tolist())


def evaluate(evaluator, records, outputs):
    evaluator.reset()
    evaluator.process(records, outputs)
    return evaluator.evaluate()["segm"]


@pytest.mark.parametrize("seed", range(3))
def test_cityscapes_map_equals_the_official_script_on_a_subset(streets, tmp_path, monkeypatch, save, seed):
    rng, records = np.random.default_rng(seed), streets.records[seed : seed + 6]
    outputs = [imperfect(record, rng) for record in records]
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    evaluator = CityscapesMaskEvaluator(streets.register())
    ours = evaluate(evaluator, records, outputs)
    assert os.listdir() == []

    for index, output in enumerate(outputs):
        found, lines = output["instances"], []
        for number in range(len(found)):
            save(tmp_path / f"work/{index}_{number}.png", found.pred_masks[number].numpy())
            label = name2label[streets.classes[found.pred_classes[number]]].id
            lines.append(f"{index}_{number}.png {label} {found.scores[number].item()}\n")
        (tmp_path / f"work/{index}.txt").write_text("".join(lines))
    settings = copy.copy(official.args)
    vars(settings).update(predictionPath=os.getcwd(), gtInstancesFile="gt.json", JSONOutput=False, quiet=True)
    truth = [record["instance_ids_file"] for record in records]
    expected = official.evaluateImgLists([f"{index}.txt" for index in range(6)], truth, settings)["averages"]

    assert 5 < ours["AP"] < 80
    assert [ours["AP"], ours["AP50"]] == pytest.approx([100 * expected["allAp"], 100 * expected["allAp50%"]], abs=1e-9)
    assert evaluator.scores["classes"] == {
        name: pytest.approx({"AP": 100 * figures["ap"], "AP50": 100 * figures["ap50%"]}, abs=1e-9)
        for name, figures in expected["classes"].items()
        if not np.isnan(figures["ap"])
    }


def test_coco_ap_equals_detectron2s_evaluator(streets, tmp_path):
    rng, name = np.random.default_rng(0), streets.register()
    outputs = [imperfect(record, rng) for record in streets.records]
    ours = evaluate(CocoMaskEvaluator(name), streets.records, outputs)
    stock = COCOEvaluator(name, ["segm"], output_dir=str(tmp_path), use_fast_impl=False)
    expected = evaluate(stock, streets.records, outputs)
    assert 5 < ours["AP"] < 80
    assert ours == pytest.approx({key: expected[key] for key in ours})


@pytest.mark.parametrize("evaluator", [CityscapesMaskEvaluator, CocoMaskEvaluator])
def test_no_useful_prediction_scores_zero(streets, evaluator):
    on_void = instances([np.pad(np.ones((16, 50)), ((80, 0), (0, 142)))], [2], [0.9])
    for output in (instances([], [], []), on_void):
        assert evaluate(evaluator(streets.register()), streets.records, [output] * 8)["AP"] == 0


@pytest.mark.parametrize("evaluator", [CityscapesMaskEvaluator, CocoMaskEvaluator])
def test_a_resampled_score_is_the_metrics_own_on_the_redrawn_images(streets, evaluator):
    rng, scorer = np.random.default_rng(1), evaluator(streets.register())
    outputs = [imperfect(record, rng) for record in streets.records]
    evaluate(scorer, streets.records, outputs)
    resampled = scorer.scores["resampled"]
    assert np.std(resampled) > 1
    for draw, weights in enumerate(image_weights(8)[:3]):
        drawn = np.repeat(range(8), weights)
        records = [streets.records[index] | {"image_id": number} for number, index in enumerate(drawn)]
        scorer.records = {record["image_id"]: record for record in records}
        expected = evaluate(scorer, records, [outputs[index] for index in drawn])["AP"]
        assert resampled[draw] == pytest.approx(expected, abs=1e-3)


def test_a_batch_holds_small_images_that_are_padded_alike():
    sizes = [(250, 300), (256, 321), (800, 1333), (225, 320), *[(256, 256)] * 8]
    singles = [[{"image": torch.empty(3, *size), "image_id": number}] for number, size in enumerate(sizes)]
    batches = [[sample["image_id"] for sample in batch] for batch in in_batches(singles, 32)]
    assert sorted(batches) == [[0, 3], [1], [2], [4, 5, 6, 7, 8, 9, 10], [11]]
