"""COCO AP of masks, boxes and keypoints, through pycocotools."""

import contextlib
import io
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from detectron2.structures import Instances
from pycocotools import mask as mask_util
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from d2_adapt.datasets.rle import to_rle
from d2_adapt.evaluation.evaluator import MaskEvaluator
from d2_adapt.tasks import BOXES, KEYPOINTS, MASKS
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.record import Scores
from pixel_adapt.metrics.bootstrap import Detections, image_weights, mean_percent, stored

_AP50, _AP75 = 0, 5  # indices of pycocotools' IoU thresholds


class CocoMaskEvaluator(MaskEvaluator):
    """Scores masks by COCO's AP. It takes the truth from the dataset's records, so it needs no JSON file.

    Only the processed images count, with all their predictions. `evaluate()` returns AP, AP50, AP75 and each class's
    AP under "segm", from 0 to 100.

    Args:
        dataset_name: A registered dataset with `thing_classes`, such as `prepare` puts in DATASETS.TEST.

    Example:
        >>> import torch
        >>> from detectron2.data import DatasetCatalog, MetadataCatalog
        >>> square = {"category_id": 0, "segmentation": [[0, 0, 4, 0, 4, 4, 0, 4]]}
        >>> records = [{"image_id": 0, "height": 8, "width": 8, "annotations": [square]}]
        >>> DatasetCatalog.register("squares", lambda: records)
        >>> MetadataCatalog.get("squares").thing_classes = ["square"]
        >>> masks = torch.zeros(1, 8, 8, dtype=torch.bool)
        >>> masks[0, :4, :4] = True
        >>> found = Instances((8, 8), pred_masks=masks, pred_classes=torch.tensor([0]), scores=torch.tensor([0.9]))
        >>> evaluator = CocoMaskEvaluator("squares")
        >>> evaluator.process(records, [{"instances": found}])
        >>> round(evaluator.evaluate()["segm"]["AP"])
        100
    """

    task, metric = MASKS, "COCO mask AP"
    sigmas: Sequence[float] = ()
    """For keypoints; COCO's own by default."""

    def reduce(self, record: dict[str, Any], predicted: Instances) -> list[dict[str, Any]]:
        if self.task == MASKS and not predicted.has("pred_masks"):
            raise InputError("The model predicts no masks. Use CocoBoxEvaluator.")
        return coco_results(predicted, [self.task])

    def score(self, results: dict[Any, Any]) -> Scores:
        records = [self.records[image_id] for image_id in results]
        with contextlib.redirect_stdout(io.StringIO()):
            truth = self._index(records, [record["annotations"] for record in records])
            evaluation = COCOeval(truth, self._index(records, list(results.values())), self.task)
            if self.sigmas:
                evaluation.params.kpt_oks_sigmas = np.array(self.sigmas)
            # Every prediction counts. The model has its own limit, TEST.DETECTIONS_PER_IMAGE.
            most = max(1, *map(len, results.values()))
            evaluation.params.areaRng, evaluation.params.maxDets = evaluation.params.areaRng[:1], [most]
            evaluation.evaluate()
            evaluation.accumulate()
        # (IoU threshold, class); -1 marks a class with no object.
        precision = 100 * evaluation.eval["precision"][..., 0, 0].mean(axis=1)
        present = np.flatnonzero(precision[0] >= 0)

        def figures(numbers: Any) -> dict[str, float]:
            chosen = precision[:, numbers]
            return {
                "AP": float(chosen.mean()),
                "AP50": float(chosen[_AP50].mean()),
                "AP75": float(chosen[_AP75].mean()),
            }

        classes = {self.classes[number]: figures([number]) for number in present}
        resampled = stored(resampled_ap(evaluation, image_weights(len(records))))
        return {"metric": self.metric, "main": "AP", **figures(present), "classes": classes, "resampled": resampled}

    def _index(self, records: list[dict[str, Any]], items_by_image: list[list[dict[str, Any]]]) -> COCO:
        images, annotations = [], list[dict[str, Any]]()
        for image_id, (record, items) in enumerate(zip(records, items_by_image, strict=True)):
            images.append({"id": image_id, "height": record["height"], "width": record["width"]})
            for item in items:
                # pycocotools takes id 0 for "no match".
                own: dict[str, Any] = {"id": len(annotations) + 1, "image_id": image_id}
                if self.task == MASKS:
                    own["segmentation"] = to_rle(item["segmentation"], record["height"], record["width"])
                own["num_keypoints"] = np.count_nonzero(item.get("keypoints", [])[2::3])
                # An area decides only how far off a keypoint may be, since all sizes are scored together.
                annotations.append({"iscrowd": 0, "area": 1} | item | own)
        index = COCO()
        categories = [{"id": number} for number in range(len(self.classes))]
        index.dataset = {"images": images, "annotations": annotations, "categories": categories}
        index.createIndex()
        return index


class CocoBoxEvaluator(CocoMaskEvaluator):
    """Scores boxes as `CocoMaskEvaluator` scores masks. `evaluate()` returns the figures under "bbox".

    Args:
        dataset_name: A registered dataset with `thing_classes`, such as `prepare` puts in DATASETS.TEST.

    Example:
        >>> import torch
        >>> from detectron2.data import DatasetCatalog, MetadataCatalog
        >>> from detectron2.structures import Boxes, BoxMode
        >>> square = {"category_id": 0, "bbox": [0, 0, 4, 4], "bbox_mode": BoxMode.XYWH_ABS}
        >>> records = [{"image_id": 0, "height": 8, "width": 8, "annotations": [square]}]
        >>> DatasetCatalog.register("boxes", lambda: records)
        >>> MetadataCatalog.get("boxes").thing_classes = ["square"]
        >>> found = Instances((8, 8), pred_classes=torch.tensor([0]), scores=torch.tensor([0.9]))
        >>> found.pred_boxes = Boxes(torch.tensor([[0, 0, 4, 4]]))
        >>> evaluator = CocoBoxEvaluator("boxes")
        >>> evaluator.process(records, [{"instances": found}])
        >>> round(evaluator.evaluate()["bbox"]["AP"])
        100
    """

    task, metric = BOXES, "COCO box AP"


class CocoKeypointEvaluator(CocoMaskEvaluator):
    task, metric = KEYPOINTS, "COCO keypoint AP"

    def __init__(self, dataset_name: str, sigmas: Sequence[float]) -> None:
        super().__init__(dataset_name)
        self.sigmas = sigmas


def coco_results(predicted: Instances, tasks: Collection[str]) -> list[dict[str, Any]]:
    """In COCO's format for results, but with the model's class numbers, and keypoints in Detectron2's coordinates."""
    fields: dict[str, Any] = {"category_id": predicted.pred_classes.tolist(), "score": predicted.scores.tolist()}
    if BOXES in tasks:
        boxes = predicted.pred_boxes.tensor.numpy()
        fields["bbox"] = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
    if MASKS in tasks:
        masks = (mask_util.encode(np.asfortranarray(mask, np.uint8)) for mask in predicted.pred_masks.numpy())
        fields["segmentation"] = [mask | {"counts": mask["counts"].decode()} for mask in masks]
    if KEYPOINTS in tasks:
        fields["keypoints"] = predicted.pred_keypoints.flatten(1).tolist()
    return [dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True)]


def resampled_ap(evaluation: COCOeval, weights: np.ndarray) -> np.ndarray:
    """From pycocotools' matches, for each row of weights on the images."""
    rows = []
    for number in evaluation.params.catIds:
        matches = [one for one in evaluation.evalImgs[number * weights.shape[1] :][: weights.shape[1]] if one]
        objects = np.zeros(weights.shape[1], int)
        objects[[one["image_id"] for one in matches]] = [np.sum(one["gtIgnore"] == 0) for one in matches]
        if not objects.any():
            continue
        image = np.concatenate([np.full(len(one["dtScores"]), one["image_id"]) for one in matches])
        score, found, ignored = (
            np.hstack([one[key] for one in matches]) for key in ("dtScores", "dtMatches", "dtIgnore")
        )
        for is_true, counts in zip(found > 0, ignored == 0, strict=True):
            rows.append(Detections(image[counts], score[counts], is_true[counts], objects).coco_ap(weights))
    return mean_percent(rows)
